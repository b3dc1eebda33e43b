#include "capture/formats/export.h"
#include "capture/formats/xspace.h"
#include "cli/input.h"
#include "cli/message.h"
#include "cli/output.h"
#include "cli/rows.h"

#include <signal.h>

typedef struct {
    const char *name, *suffix;
    tl_export *write;
    bool needs_index; /* for the steps and launches of spans */
} format;

/* The first is the default. */
static const format formats[] = {
    {"perfetto", ".pftrace", tl_export_perfetto},
    {"chrome", ".json", tl_export_chrome},
    {"csv", ".csv", tl_export_csv, .needs_index = true},
    {"tap", ".tap", tl_export_tap},
    {"xspace", ".xplane.pb", tl_export_xspace, .needs_index = true},
};

static char *format_name;

static const GOptionEntry own_options[] = {
    {"format", 0, 0, G_OPTION_ARG_STRING, &format_name,
     "By default the one that OUT's suffix names, or else perfetto", "FORMAT"},
    {0},
};

static const format *choose_format(const char *out)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (format_name ? strcmp(format_name, formats[i].name) == 0
                        : out && g_str_has_suffix(out, formats[i].suffix))
            return &formats[i];
        g_string_append_printf(known, "%s%s", i ? ", " : "", formats[i].name);
    }
    if (format_name)
        exit_with_usage(&export_command, "there is no format '%s', only %s", format_name,
                        known->str);
    return &formats[0];
}

static char *default_name(const char *path, const format *chosen)
{
    g_autofree char *base = g_path_get_basename(path);
    GString *name = g_string_new_len(base, (gssize)strcspn(base + 1, ".") + 1);
    g_string_replace(name, "%", "%%", 0);
    return g_string_free(g_string_append(name, chosen->suffix), false);
}

static int export(int argc, char **argv)
{
    const options *given =
        parse_options(&export_command, argc, argv, WITH_OUTPUT | WITH_FILTER, own_options);
    expect_arguments(&export_command, given, 1, 1);

    const format *chosen = choose_format(given->output);
    const char *path = given->arguments[0];
    g_autoptr(input) capture = input_open(path, given);
    if (!capture)
        return EXIT_FAILURE;
    tl_source *source = capture->source;

    g_autofree char *fallback = default_name(path, chosen);
    g_auto(output) file;
    signal(SIGXFSZ, SIG_IGN);
    if (!output_open(&file, given, fallback, (output_subject){.pid = source->header->pid}) ||
        !output_differs_from(&file, path) || !output_begin_whole(&file))
        return EXIT_FAILURE;

    if (chosen->needs_index)
        input_need_index(capture);

    tl_totals totals;
    g_autoptr(GError) error = NULL;
    if (!chosen->write(source, file.file, &totals, &error)) {
        fail_with(error);
        return EXIT_FAILURE;
    }
    if (!input_has_matched(capture, given, &totals) || !output_close(&file))
        return EXIT_FAILURE;

    say_caveats(source, &totals);

    g_autoptr(json_t) result = totals_row(source, &totals);
    output_print_result(&file, given, result);
    return EXIT_SUCCESS;
}

const command export_command = {
    "export",
    "FILE [--format FORMAT] [-o OUT]",
    "Convert a capture for another tool",
    "FORMAT is perfetto (.pftrace, for ui.perfetto.dev), chrome (.json), csv, tap, or xspace\n"
    "(.xplane.pb, for XProf).",
    "  tapline export server.tap --format perfetto -o server.pftrace\n"
    "  tapline export server.tap --step 40-42 -o slow.tap\n",
    export,
};
