#include "capture/units.h"
#include "cli/connection.h"
#include "cli/message.h"
#include "cli/output.h"
#include "cli/rows.h"

/* Returns the last reply. */
static Ctl__Reply *download(connection *daemon, output *file)
{
    for (Ctl__Reply *reply; (reply = connection_await_reply(daemon)); reply_free(reply)) {
        if (reply->done)
            return reply;
        if (!output_write(file, reply->data.data, reply->data.len)) {
            reply_free(reply);
            break;
        }
        show_progress("copying: %s", size_text(file->size).text);
    }
    return NULL;
}

/* The stored capture that `name` means, or NULL. */
static const Ctl__Capture *find(const Ctl__Reply *listing, const char *name)
{
    for (size_t i = 0; i < listing->n_captures; i++) {
        const char *path = listing->captures[i]->path, *slash = strrchr(path, '/');
        if (strcmp(path, name) == 0 || (slash && strcmp(slash + 1, name) == 0))
            return listing->captures[i];
    }
    return NULL;
}

static int get(int argc, char **argv)
{
    const options *given = parse_options(&get_command, argc, argv, WITH_OUTPUT, NULL);
    expect_arguments(&get_command, given, 1, 1);

    char *name = given->arguments[0];
    g_autoptr(Ctl__Reply) listing =
        ask_daemon(given, REQUEST(LIST_CAPTURES, list_captures, true), NULL);
    if (!listing)
        return EXIT_FAILURE;

    const Ctl__Capture *stored = find(listing, name);
    g_autofree char *default_name = g_path_get_basename(name);
    g_auto(output) file;
    if (!output_open(&file, given, default_name,
                     (output_subject){.pid = stored ? stored->pid : 0}) ||
        (stored && !output_differs_from(&file, stored->path)) || !output_begin_whole(&file))
        return EXIT_FAILURE;

    g_auto(connection) daemon;
    g_autoptr(Ctl__Reply) reply =
        connection_open(&daemon, given, REQUEST(GET, get, name)) ? download(&daemon, &file) : NULL;
    if (!reply || reply->n_captures != 1 || !output_close(&file))
        return EXIT_FAILURE;

    g_autoptr(json_t) result = capture_row(reply->captures[0]);
    output_print_result(&file, given, result);
    return EXIT_SUCCESS;
}

const command get_command = {
    "get",
    "CAPTURE [-o FILE]",
    "Copy a capture out of the daemon's store",
    "CAPTURE is a path that ls prints, or its last part.",
    "  tapline get 20270102-101500-server-4182.tap\n"
    "  tapline get \"$(tapline timeline off --name server)\" -o server.tap\n",
    get,
};
