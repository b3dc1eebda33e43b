#include "cli/connection.h"
#include "cli/rows.h"

#include <limits.h>

static int rm(int argc, char **argv)
{
    const options *given = parse_options(&rm_command, argc, argv, 0, NULL);
    expect_arguments(&rm_command, given, 1, INT_MAX);

    g_autoptr(json_t) removed = json_array();
    for (char **name = given->arguments; *name; name++) {
        g_autoptr(Ctl__Reply) reply = ask_daemon(given, REQUEST(REMOVE, remove, *name), NULL);
        if (reply && reply->n_captures == 1)
            json_array_append_new(removed, capture_row(reply->captures[0]));
    }

    if (given->json)
        print_json(removed);
    return json_array_size(removed) == (size_t)given->n_arguments ? EXIT_SUCCESS : EXIT_FAILURE;
}

const command rm_command = {
    "rm",
    "CAPTURE...",
    "Delete captures from the daemon's store",
    "CAPTURE is a path that ls prints, or its last part.",
    "  tapline rm 20270102-101500-server-4182.tap\n",
    rm,
};
