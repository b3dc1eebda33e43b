#include "cli/connection.h"
#include "cli/rows.h"
#include "common/message.h"

static const column columns[] = {
    {"pid", "PID", CELL_ID},
    {"category", "CATEGORY", CELL_TEXT},
    {"name", "NAME", CELL_TEXT},
    {"device", "DEVICE", CELL_TEXT},
    {"core", "CORE", CELL_ID},
    {"counter_set", "SET", CELL_TEXT},
    {"class", "CLASS", CELL_TEXT},
    {"units", "UNITS", CELL_TEXT},
    {"description", "DESCRIPTION", CELL_TEXT},
    {0},
};

static void add_rows(json_t *rows, const Ctl__Process *process)
{
    for (size_t i = 0; i < process->n_counters; i++) {
        tl_counter *counter = tl_message_unpack(&tl__counter__descriptor, process->counters[i].data,
                                                process->counters[i].len);
        if (counter)
            json_array_append_new(rows, counter_row(counter, process->pid));
        tl_message_free(counter);
    }
}

static int counters(int argc, char **argv)
{
    options *given = parse_options(&counters_command, argc, argv, WITH_TARGET | WITH_ARMNN, NULL);
    expect_arguments(&counters_command, given, 0, 0);

    g_autoptr(Ctl__Reply) reply =
        ask_daemon(given, REQUEST(LIST_COUNTERS, list_counters, &given->target), NULL);
    if (!reply)
        return EXIT_FAILURE;

    g_autoptr(json_t) rows = json_array();
    for (size_t i = 0; i < reply->n_processes; i++)
        add_rows(rows, reply->processes[i]);
    print_rows(columns, rows, given->json, "no process that matches has declared a counter");
    return EXIT_SUCCESS;
}

const command counters_command = {
    "counters",
    "TARGET",
    "List the counters that processes offer",
    "Recordings sample all of them, unless given --counters.",
    "  tapline counters --pid 4182\n"
    "  tapline counters --all --json\n",
    counters,
};
