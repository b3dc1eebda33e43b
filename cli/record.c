#include "capture/units.h"
#include "cli/message.h"
#include "cli/stream.h"
#include "common/clock.h"

#include <poll.h>

enum {
    PROGRESS_INTERVAL_MS = 100
};

static void announce(const Ctl__Reply *started, const Ctl__Start *request)
{
    const char *how_long = request->duration_ns || request->steps ? "" : "; Ctrl-C stops";
    if (started->n_processes == 1)
        say("recording %s (%d)%s", started->processes[0]->name, started->processes[0]->pid,
            how_long);
    else
        say("recording %zu processes%s", started->n_processes, how_long);
}

static void follow(stream *recording, int signals)
{
    struct pollfd watched[] = {{signals, POLLIN}, {recording->daemon.fd, POLLIN}};
    int64_t start = tl_now();

    while (!watched[0].revents && stream_receive(recording)) {
        show_progress("recording: %s, %s", duration_text(tl_now() - start).text,
                      size_text(recording->file.size).text);
        poll(watched, G_N_ELEMENTS(watched), PROGRESS_INTERVAL_MS);
    }
    stream_stop(recording, "interrupted");
}

static int record(int argc, char **argv)
{
    const options *given =
        parse_options(&record_command, argc, argv,
                      WITH_TARGET | WITH_LIMITS | WITH_OUTPUT | WITH_RECORDING | WITH_ARMNN, NULL);
    expect_arguments(&record_command, given, 0, 0);

    g_auto(stream) recording = {0};
    signal(SIGXFSZ, SIG_IGN);
    if (!stream_open_file(&recording, given))
        return EXIT_FAILURE;
    bool is_under_nohup = signal(SIGHUP, SIG_IGN) == SIG_IGN;
    int signals = catch_signals((int[]){SIGINT, SIGTERM, is_under_nohup ? 0 : SIGHUP, 0});
    if (!stream_start(&recording, given))
        return EXIT_FAILURE;

    announce(recording.started, &given->start);
    follow(&recording, signals);
    bool is_whole = stream_conclude(&recording, given);
    if (is_whole && recording.finished->n_processes == 0)
        say("no process connected in that time");
    if (!given->json && recording.file.has_begun)
        output_print_path(&recording.file);
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}

const command record_command = {
    "record",
    "TARGET [-d DUR | --steps N] [-o FILE]",
    "Attach to running processes, record them, and detach",
    "It records until the limit, Ctrl-C or the target's end. Other recordings may overlap it.",
    "  tapline record --pid 4182 -d 10s -o server.tap\n"
    "  tapline record --job 771 --steps 5 -o '%h.tap'\n"
    "  tapline record --all --counters 'gpu/*' --period 1ms\n",
    record,
};
