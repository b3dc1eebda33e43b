#include "cli/report_text.h"

#include "capture/printable.h"
#include "capture/units.h"
#include "cli/findings.h"
#include "cli/input.h"
#include "cli/message.h"
#include "cli/report_rows.h"

#include <math.h>

enum {
    MOST_DIFFERENCES = 8,
    MOST_IDLE_CAUSES = 8
};

/* clang-format off */
static const column op_columns[] = {
    {"self_percent", "SELF%", CELL_PERCENT}, {"self_ns", "SELF", CELL_DURATION},
    {"total_ns", "TOTAL", CELL_DURATION}, {"count", "COUNT", CELL_COUNT},
    {"mean_ns", "MEAN", CELL_DURATION}, {"p50_ns", "P50", CELL_DURATION},
    {"p99_ns", "P99", CELL_DURATION}, {"max_ns", "MAX", CELL_DURATION},
    {"name", "NAME", CELL_NAME}, {0}};

static const column other_columns[] = {
    {"kind", "KIND", CELL_TEXT}, {"total_ns", "TOTAL", CELL_DURATION},
    {"count", "COUNT", CELL_COUNT}, {"mean_ns", "MEAN", CELL_DURATION},
    {"p50_ns", "P50", CELL_DURATION}, {"p99_ns", "P99", CELL_DURATION},
    {"max_ns", "MAX", CELL_DURATION}, {"name", "NAME", CELL_NAME}, {0}};

static const column step_columns[] = {
    {"count", "COUNT", CELL_COUNT}, {"min_ns", "MIN", CELL_DURATION},
    {"p50_ns", "P50", CELL_DURATION}, {"p99_ns", "P99", CELL_DURATION},
    {"max_ns", "MAX", CELL_DURATION}, {0}};

static const column part_columns[] = {
    {"percent", "SHARE", CELL_PERCENT}, {"mean_ns", "A STEP", CELL_DURATION},
    {"title", "WHAT", CELL_TEXT}, {0}};

static const column difference_columns[] = {
    {"growth_ns", "MORE", CELL_DURATION}, {"slowest_ns", "SLOWEST", CELL_DURATION},
    {"median_ns", "MEDIAN", CELL_DURATION}, {"slowest_count", "CALLS", CELL_COUNT},
    {"median_count", "IN MEDIAN", CELL_COUNT}, {"kind", "KIND", CELL_TEXT},
    {"name", "NAME", CELL_NAME}, {0}};

static const column device_columns[] = {
    {"device", "GPU", CELL_ID}, {"span_ns", "SPAN", CELL_DURATION},
    {"compute_ns", "COMPUTE", CELL_DURATION}, {"non_compute_ns", "OTHER WORK", CELL_DURATION},
    {"idle_ns", "IDLE", CELL_DURATION}, {"idle_percent", "IDLE%", CELL_PERCENT},
    {"comm_ns", "COMMUNICATION", CELL_DURATION},
    {"comm_overlap_percent", "OVERLAPPED", CELL_PERCENT}, {0}};

static const column stream_columns[] = {
    {"device", "GPU", CELL_ID}, {"stream", "STREAM", CELL_ID},
    {"host_wait_ns", "WAITING FOR HOST", CELL_DURATION},
    {"kernel_wait_ns", "BETWEEN KERNELS", CELL_DURATION}, {"other_ns", "OTHER", CELL_DURATION}, {0}};

static const column cause_columns[] = {
    {"percent", "OF TIME", CELL_PERCENT}, {"idle_ns", "IDLE", CELL_DURATION},
    {"innermost_ns", "INNERMOST", CELL_DURATION}, {"name", "HOST SPAN", CELL_NAME}, {0}};

static const column metric_columns[] = {
    {"self_percent", "SELF%", CELL_PERCENT}, {"self_ns", "SELF", CELL_DURATION},
    {"count", "COUNT", CELL_COUNT}, {"type", "TYPE", CELL_TEXT}, {"name", "OP", CELL_NAME}, {0}};

static const column roofline_columns[] = {
    {"time_ns", "TIME", CELL_DURATION}, {"gflops_per_s", "GFLOP/s", CELL_NUMBER},
    {"gb_per_s", "GB/s", CELL_NUMBER}, {"flops_per_byte", "FLOP/B", CELL_NUMBER},
    {"efficiency_percent", "OF PEAK", CELL_PERCENT}, {"bound_by", "BOUND BY", CELL_TEXT},
    {"name", "NAME", CELL_NAME}, {0}};

static const column function_columns[] = {
    {"self_ns", "SELF", CELL_DURATION}, {"expensive_percent", "TRACED OR EAGER", CELL_PERCENT},
    {"tracing_count", "TRACINGS", CELL_COUNT}, {"compiler", "COMPILER", CELL_TEXT},
    {"name", "FUNCTION", CELL_NAME}, {0}};

static const column counter_columns[] = {
    {"pid", "PID", CELL_ID}, {"samples", "SAMPLES", CELL_COUNT}, {"min", "MIN", CELL_NUMBER},
    {"mean", "MEAN", CELL_NUMBER}, {"max", "MAX", CELL_NUMBER}, {"last", "LAST", CELL_NUMBER},
    {"total", "TOTAL", CELL_NUMBER}, {"units", "UNITS", CELL_TEXT},
    {"title", "COUNTER", CELL_TEXT}, {0}};

static const column open_columns[] = {
    {"pid", "PID", CELL_ID}, {"tid", "TID", CELL_ID}, {"thread", "THREAD", CELL_TEXT},
    {"dur_ns", "OPEN FOR", CELL_DURATION}, {"name", "NAME", CELL_NAME}, {0}};
/* clang-format on */

typedef struct {
    const tl_analysis *analysis;
    const json_t *overview;
    size_t max_rows;
} report;

static const json_t *member(const json_t *object, const char *key, const char *inner_key)
{
    const json_t *value = json_object_get(object, key);
    return inner_key ? json_object_get(value, inner_key) : value;
}

static double number_at(const json_t *object, const char *key, const char *inner_key)
{
    return json_number_value(member(object, key, inner_key));
}

static short_text time_at(const json_t *object, const char *key, const char *inner_key)
{
    return duration_text(llround(number_at(object, key, inner_key)));
}

static void print_line(const char *prefix, const char *text)
{
    g_autofree char *safe = tl_printable(text);
    printf("%s%s\n", prefix, safe);
}

static void print_section(const char *title, const column *columns, const json_t *rows, size_t most)
{
    g_autoptr(json_t) shown = json_array();
    for (size_t i = 0; i < MIN(json_array_size(rows), most); i++)
        json_array_append(shown, json_array_get(rows, i));
    if (json_array_size(shown) == 0)
        return;

    printf("\n%s\n", title);
    print_table(columns, shown);
}

typedef bool row_test(const tl_summary *summary, guint index);

/* Only the rows that pass `wanted`, unless that is NULL. */
static void print_list(const report *self, const char *title, const column *columns,
                       report_list_id id, row_test *wanted)
{
    report_list list = report_list_of(self->analysis, id);
    g_autoptr(json_t) rows = json_array();
    uint64_t n_left_out = 0;

    for (guint i = 0; i < list.count; i++) {
        if (wanted && !wanted(self->analysis->summary, i))
            continue;
        if (json_array_size(rows) < self->max_rows)
            json_array_append_new(rows, list.make(self->analysis, i));
        else
            n_left_out++;
    }
    print_section(title, columns, rows, SIZE_MAX);
    if (n_left_out > 0)
        printf("and %s more; --limit 0 shows all\n", count_text(n_left_out).text);
}

static tl_span_kind kind_of_op(const tl_summary *summary, guint index)
{
    return ((const tl_op_stats *)summary->ops->pdata[index])->kind;
}

static bool is_device_work(const tl_summary *summary, guint index)
{
    return tl_is_device_work(kind_of_op(summary, index));
}

static bool is_host_work(const tl_summary *summary, guint index)
{
    return tl_is_work(kind_of_op(summary, index)) && !is_device_work(summary, index);
}

static bool is_async_or_instant(const tl_summary *summary, guint index)
{
    tl_span_kind kind = kind_of_op(summary, index);
    return kind == TL_KIND_ASYNC || kind == TL_KIND_INSTANT;
}

static bool has_samples(const tl_summary *summary, guint index)
{
    return g_array_index(summary->counters, tl_counter_stats, index).samples > 0;
}

static guint count_chosen_processes(const tl_analysis *analysis)
{
    const tl_catalog *catalog = analysis->source->catalog;
    guint count = 0;
    for (guint i = 0; i < catalog->processes->len; i++)
        count +=
            !analysis->filter.by_pid || tl_catalog_process(catalog, i)->pid == analysis->filter.pid;
    return count;
}

static void print_opening(const report *self)
{
    const tl_analysis *analysis = self->analysis;
    const tl_totals *totals = &analysis->summary->totals;
    const json_t *findings = member(self->overview, "findings", NULL);

    clear_progress();
    if (json_array_size(findings) > 0)
        puts("Findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        print_line("- ", json_string_value(member(json_array_get(findings, i), "text", NULL)));

    guint n_processes = count_chosen_processes(analysis);
    printf("%s%s %s in %s, from %u %s\n", json_array_size(findings) > 0 ? "\n" : "",
           count_text(totals->spans).text, plural(totals->spans, "span", "spans"),
           time_at(self->overview, "info", "dur_ns").text, n_processes,
           plural(n_processes, "process", "processes"));
    print_caveats(analysis->source, totals);
}

static void print_steps(const report *self)
{
    const json_t *stats = member(self->overview, "step_stats", NULL),
                 *breakdown = member(self->overview, "breakdown", NULL);
    if (json_is_null(stats))
        return;

    g_autoptr(json_t) rows = json_pack("[O]", stats);
    print_section("Steps", step_columns, rows, 1);

    double n_broken_down = number_at(breakdown, "steps", NULL);
    g_autofree char *sampled =
        g_strdup_printf("What a step is made of, in the %.0f around the median one", n_broken_down);
    print_section(n_broken_down < number_at(stats, "count", NULL) ? sampled
                                                                  : "What a step is made of",
                  part_columns, member(breakdown, "parts", NULL), SIZE_MAX);

    const tl_step *const *steps = self->analysis->comparison->steps;
    g_autofree char *slowest = step_label(self->analysis, steps[TL_SLOWEST]),
                    *median = step_label(self->analysis, steps[TL_MEDIAN]);
    g_autofree char *title = g_strdup_printf(
        "The slowest step (%s: %s) against the median one (%s: %s), in self time", slowest,
        time_at(stats, "slowest", "dur_ns").text, median, time_at(stats, "median", "dur_ns").text);
    print_section(title, difference_columns, member(stats, "differences", NULL),
                  self->max_rows == SIZE_MAX ? SIZE_MAX : MOST_DIFFERENCES);
}

static void print_hardware(const report *self)
{
    const json_t *environment = member(self->overview, "environment", NULL),
                 *peaks = member(self->overview, "peaks", NULL);
    const char *name = json_string_value(member(environment, "device_name", NULL));
    g_autoptr(GString) line =
        g_string_new(name ? name : json_string_value(member(environment, "device_type", NULL)));

    if (number_at(peaks, "tflops", NULL) > 0)
        g_string_append_printf(line, ", peak %s TFLOP/s",
                               number_text(number_at(peaks, "tflops", NULL)).text);
    if (number_at(peaks, "ridge_point", NULL) > 0)
        g_string_append_printf(line, " and %s GB/s, ridge at %s FLOP/B",
                               number_text(number_at(peaks, "gb_per_s", NULL)).text,
                               number_text(number_at(peaks, "ridge_point", NULL)).text);
    print_line("\n", line->str);
}

static void print_gpu(const report *self)
{
    const json_t *gpu = member(self->overview, "gpu", NULL);
    const json_t *share_of_16_bit = member(self->overview, "precision", "compute_16bit_percent");
    double n_launched = number_at(gpu, "launch", "matched");

    print_hardware(self);
    print_table(device_columns, member(gpu, "devices", NULL));
    if (json_is_number(share_of_16_bit))
        printf("Compute is %.0f%% 16-bit, by %s rule.\n", json_number_value(share_of_16_bit),
               self->analysis->rules.as_tensorflow ? "TensorFlow's" : "the wide");
    if (n_launched > 0)
        printf("Work starts %s after its launch on average, %s at most.\n",
               duration_text(llround(number_at(gpu, "launch", "delay_total_ns") / n_launched)).text,
               time_at(gpu, "launch", "delay_max_ns").text);

    print_section("Where the host was while the GPU was idle", cause_columns,
                  member(gpu, "idle_causes", NULL),
                  self->max_rows == SIZE_MAX ? SIZE_MAX : MOST_IDLE_CAUSES);
    print_section("Gaps on each stream", stream_columns, member(gpu, "streams", NULL),
                  self->max_rows);
    print_list(self, "GPU time by op", metric_columns, LIST_DEVICE_OPS, NULL);
    print_list(self, "GPU time by kernel", op_columns, LIST_OPS, is_device_work);
}

void print_report(const tl_analysis *analysis, size_t max_rows)
{
    g_autoptr(json_t) overview = report_overview(analysis, MAX(max_rows, MOST_DIFFERENCES));
    const report self = {analysis, overview, max_rows};

    print_opening(&self);
    print_steps(&self);
    if (analysis->gpu)
        print_gpu(&self);
    print_list(&self, analysis->gpu ? "Host time" : "Where the time went", op_columns, LIST_OPS,
               is_host_work);
    print_list(&self, "In flight, and instants", other_columns, LIST_OPS, is_async_or_instant);
    print_list(&self, "Roofline", roofline_columns, LIST_ROOFLINE, NULL);
    print_list(&self, "tf.function calls", function_columns, LIST_TF_FUNCTIONS, NULL);
    print_list(&self, "Counters", counter_columns, LIST_COUNTERS, has_samples);
    print_list(&self, "Still open at the end", open_columns, LIST_OPEN, NULL);
}
