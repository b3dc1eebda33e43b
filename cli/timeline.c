#include "capture/units.h"
#include "cli/connection.h"
#include "cli/message.h"
#include "cli/rows.h"

#include <stdio.h>

static int switch_on(options *given)
{
    given->start.in_store = true;
    g_autoptr(Ctl__Reply) reply = ask_daemon(given, REQUEST(START, start, &given->start), NULL);
    if (!reply || reply->n_captures != 1)
        return EXIT_FAILURE;

    if (given->json) {
        g_autoptr(json_t) result = recording_row(reply);
        print_json(result);
    } else {
        say("the timeline %s on for %zu %s", reply->started ? "is" : "was already",
            reply->n_processes, plural(reply->n_processes, "process", "processes"));
        if (given->start.keep_ns)
            say("the daemon keeps the last %s; tapline snapshot saves it",
                duration_text(given->start.keep_ns).text);
        else
            puts(reply->captures[0]->path);
    }
    return EXIT_SUCCESS;
}

/* False if the capture could not be finished. */
static bool tell_of(const Ctl__Capture *capture)
{
    if (capture->complete && !*capture->path)
        say("nothing had been kept");
    else if (capture->complete)
        say("saved %s in %s", duration_text(capture->duration_ns).text,
            size_text(capture->size).text);
    else if (capture->goes_on && !*capture->path)
        say("keeping goes on for other processes; tapline ls shows what was kept of these");
    else if (capture->goes_on)
        say("the capture goes on for other processes");
    else
        fail("the capture is incomplete", capture->reason, NULL);
    warn_about_capture(capture);
    return capture->complete || capture->goes_on;
}

static int switch_off(options *given)
{
    if (given->start.duration_ns || given->start.steps || given->start.keep_ns)
        exit_with_usage(&timeline_command, "a limit goes with 'on', not 'off'");
    g_autoptr(Ctl__Reply) reply =
        ask_daemon(given, REQUEST(TIMELINE_OFF, timeline_off, &given->target), NULL);
    if (!reply)
        return EXIT_FAILURE;

    bool are_whole = true;
    if (reply->n_captures == 0)
        say("nothing that matches was switched on with 'timeline on'");
    for (size_t i = 0; i < reply->n_captures; i++) {
        are_whole &= tell_of(reply->captures[i]);
        if (!given->json && *reply->captures[i]->path)
            puts(reply->captures[i]->path);
    }

    g_autoptr(json_t) rows = capture_rows(reply);
    if (given->json)
        print_json(rows);
    return are_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int timeline(int argc, char **argv)
{
    options *given =
        parse_options(&timeline_command, argc, argv,
                      WITH_TARGET | WITH_LIMITS | WITH_RECORDING | WITH_KEEP | WITH_ARMNN, NULL);
    expect_arguments(&timeline_command, given, 1, 1);

    if (strcmp(given->arguments[0], "on") == 0)
        return switch_on(given);
    if (strcmp(given->arguments[0], "off") == 0)
        return switch_off(given);
    exit_with_usage(&timeline_command, "expected 'on' or 'off', not '%s'", given->arguments[0]);
}

const command timeline_command = {
    "timeline",
    "on|off TARGET [-d DUR] [--keep DUR]",
    "Switch capture on or off; it goes on after this command, into the daemon's store",
    "Both return once the change has taken effect, and print the path of the capture.\n"
    "With --keep there is none until 'off', which stores the last DUR.",
    "  tapline timeline on --name server\n"
    "  tapline timeline off --name server\n"
    "  tapline timeline on --all -d 5m\n"
    "  tapline timeline on --job 771 --keep 30s\n",
    timeline,
};
