#include "cli/connection.h"
#include "cli/rows.h"

static const column columns[] = {
    {"start_wall_ns", "STARTED", CELL_DATE},
    {"dur_ns", "LENGTH", CELL_DURATION},
    {"bytes", "SIZE", CELL_SIZE},
    {"pid", "PID", CELL_ID},
    {"reason", "REASON", CELL_TEXT},
    {"path", "PATH", CELL_TEXT},
    {0},
};

static int ls(int argc, char **argv)
{
    const options *given = parse_options(&ls_command, argc, argv, 0, NULL);
    expect_arguments(&ls_command, given, 0, 0);

    g_autoptr(Ctl__Reply) reply =
        ask_daemon(given, REQUEST(LIST_CAPTURES, list_captures, true), NULL);
    if (!reply)
        return EXIT_FAILURE;

    g_autoptr(json_t) rows = capture_rows(reply);
    print_rows(columns, rows, given->json, "the store has no finished capture");
    return EXIT_SUCCESS;
}

const command ls_command = {
    "ls",
    "",
    "List the finished captures in the daemon's store",
    NULL,
    "  tapline ls\n"
    "  tapline ls --json\n",
    ls,
};
