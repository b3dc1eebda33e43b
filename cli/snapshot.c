#include "cli/stream.h"

static int snapshot(int argc, char **argv)
{
    const options *given =
        parse_options(&snapshot_command, argc, argv, WITH_TARGET | WITH_OUTPUT, NULL);
    expect_arguments(&snapshot_command, given, 0, 0);

    g_auto(stream) taken = {0};
    signal(SIGXFSZ, SIG_IGN);
    if (!stream_open_file(&taken, given))
        return EXIT_FAILURE;

    stream_take_snapshot(&taken, given);
    bool is_whole = stream_conclude(&taken, given);
    if (!given->json && taken.file.has_begun)
        output_print_path(&taken.file);
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}

const command snapshot_command = {
    "snapshot",
    "TARGET [-o FILE]",
    "Save the recent past that --keep or a trigger holds",
    "Start keeping it with timeline on --keep, or run --keep. The processes are not paused.",
    "  tapline snapshot --name server -o now.tap\n"
    "  tapline snapshot --job 771 -o '%h.tap'\n",
    snapshot,
};
