#include "cli/input.h"
#include "cli/message.h"
#include "cli/output.h"
#include "cli/report_html.h"
#include "cli/report_rows.h"
#include "cli/report_text.h"

#include <math.h>
#include <signal.h>

static int limit = 20;
static char *html_path;
static gboolean as_tensorflow, force;
static tl_analysis_options wanted;

static const GOptionEntry own_options[] = {
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &html_path, "Write the report as one web page", "OUT"},
    {"force", 'f', 0, G_OPTION_ARG_NONE, &force, "Replace OUT if it exists"},
    {"limit", 'n', 0, G_OPTION_ARG_INT, &limit,
     "Rows in each table; 0 is all (default: 20). JSON has all", "N"},
    {"peak-tflops", 0, 0, G_OPTION_ARG_DOUBLE, &wanted.peak_tflops,
     "The roofline's peak, for a file that does not tell it", "X"},
    {"peak-gbs", 0, 0, G_OPTION_ARG_DOUBLE, &wanted.peak_gb_per_s,
     "Likewise its bandwidth, in GB/s", "X"},
    {"as-tensorflow", 0, 0, G_OPTION_ARG_NONE, &as_tensorflow,
     "Class copies and 16-bit work as TensorFlow does, to compare with it"},
    {0},
};

static void print_as_json(const tl_analysis *analysis)
{
    g_autoptr(json_t) overview = report_overview(analysis, SIZE_MAX);
    json_printer printer = {0};

    for (void *at = json_object_iter(overview); at; at = json_object_iter_next(overview, at))
        json_print_member(&printer, json_object_iter_key(at),
                          json_incref(json_object_iter_value(at)));

    for (report_list_id id = 0; id < LIST_COUNT; id++) {
        report_list list = report_list_of(analysis, id);
        json_print_array(&printer, list.key);
        for (guint i = 0; i < list.count; i++) {
            json_t *row = list.make(analysis, i);
            if (row)
                json_print_row(&printer, row);
        }
    }
    json_print_end(&printer);
}

static bool claim_page(output *page, const options *given)
{
    if (given->json)
        exit_with_usage(&report_command, "--html and --json do not go together");
    signal(SIGXFSZ, SIG_IGN);
    return output_open(page, &(options){.force = force}, html_path, (output_subject){0}) &&
           output_differs_from(page, given->arguments[0]);
}

static int write_page(output *page, const tl_analysis *analysis, const char *input_path)
{
    g_autofree char *title = g_filename_display_basename(input_path);
    if (!output_begin_whole(page))
        return EXIT_FAILURE;

    write_report_page(analysis, title, page->file);
    if (!output_close(page))
        return EXIT_FAILURE;
    output_print_path(page);
    return EXIT_SUCCESS;
}

static int report(int argc, char **argv)
{
    const options *given = parse_options(&report_command, argc, argv, WITH_FILTER, own_options);
    expect_arguments(&report_command, given, 1, 1);
    if (limit < 0 || wanted.peak_tflops < 0 || wanted.peak_gb_per_s < 0 ||
        !isfinite(wanted.peak_tflops + wanted.peak_gb_per_s))
        exit_with_usage(&report_command, "--limit and the peaks cannot be negative");
    wanted.as_tensorflow = as_tensorflow;

    g_auto(output) page = {0};
    if (html_path && !claim_page(&page, given))
        return EXIT_FAILURE;

    g_autoptr(input) capture = input_open(given->arguments[0], given);
    if (!capture)
        return EXIT_FAILURE;

    g_autoptr(tl_analysis) analysis = tl_analyse(capture->source, wanted);
    if (!input_has_matched(capture, given, &analysis->summary->totals))
        return EXIT_FAILURE;

    if (html_path)
        return write_page(&page, analysis, given->arguments[0]);
    if (given->json)
        print_as_json(analysis);
    else
        print_report(analysis, limit > 0 ? (size_t)limit : SIZE_MAX);
    return EXIT_SUCCESS;
}

const command report_command = {
    "report",
    "FILE",
    "Show where the time went",
    "FILE is a .tap, a Chrome or Kineto trace (gzipped or not), or an .xplane.pb.\n"
    "Self time is a span's own, without the spans inside it. Percentiles are within 1%.",
    "  tapline report server.tap\n"
    "  tapline report server.tap --html report.html\n"
    "  tapline report server.tap --step-span handle_request\n"
    "  tapline report rank0.pt.trace.json.gz --step 5 --json\n",
    report,
};
