#include "cli/connection.h"
#include "cli/message.h"
#include "cli/rows.h"

static const column columns[] = {
    {"pid", "PID", CELL_ID},
    {"inner_pid", "INNER PID", CELL_ID},
    {"name", "NAME", CELL_TEXT},
    {"timeline", "TIMELINE", CELL_SWITCH},
    {"keep_ns", "KEEPS", CELL_DURATION},
    {"job", "JOB", CELL_TEXT},
    {"rank", "RANK", CELL_ID},
    {"transport", "VIA", CELL_TEXT},
    {"agent", "AGENT", CELL_TEXT},
    {"problem", "NOT DECODED, BECAUSE", CELL_TEXT},
    {0},
};

static int ps(int argc, char **argv)
{
    options *given =
        parse_options(&ps_command, argc, argv, WITH_TARGET | OPTIONAL_TARGET | WITH_ARMNN, NULL);
    expect_arguments(&ps_command, given, 0, 0);

    tl_runtime_dir dir;
    g_autoptr(Ctl__Reply) reply =
        ask_daemon(given, REQUEST(LIST_PROCESSES, list_processes, &given->target), &dir);
    if (!reply)
        return EXIT_FAILURE;

    g_autoptr(json_t) rows = process_rows(reply);
    if (!given->json)
        say("daemon %d in %s", reply->daemon_pid, dir.path);
    print_rows(columns, rows, given->json, "no process is connected");
    return EXIT_SUCCESS;
}

const command ps_command = {
    "ps",
    "[TARGET]",
    "List the processes that can be recorded",
    NULL,
    "  tapline ps\n"
    "  tapline ps --name 'worker*' --json\n",
    ps,
};
