#include "analysis/summary.h"
#include "cli/input.h"
#include "cli/message.h"
#include "cli/options.h"
#include "cli/rows.h"
#include "cli/units.h"

typedef struct {
    const tl_source *source;
    const tl_summary *summary;
    double self_time; /* of all ops */
} report;

static int limit = 30;

static const GOptionEntry own_options[] = {
    {"limit", 'n', 0, G_OPTION_ARG_INT, &limit,
     "Rows in each table; 0 is all (default: 30). JSON has all", "N"},
    {0},
};

static const column op_columns[] = {
    {"self_percent", "SELF%", CELL_PERCENT},
    {"self_ns", "SELF", CELL_DURATION},
    {"total_ns", "TOTAL", CELL_DURATION},
    {"count", "COUNT", CELL_COUNT},
    {"mean_ns", "MEAN", CELL_DURATION},
    {"p50_ns", "P50", CELL_DURATION},
    {"p99_ns", "P99", CELL_DURATION},
    {"max_ns", "MAX", CELL_DURATION},
    {"gflops_per_s", "GFLOP/s", CELL_NUMBER},
    {"gb_per_s", "GB/s", CELL_NUMBER},
    {"name", "NAME", CELL_TEXT},
    {0},
};

static const column counter_columns[] = {
    {"pid", "PID", CELL_ID},         {"samples", "SAMPLES", CELL_COUNT},
    {"min", "MIN", CELL_NUMBER},     {"mean", "MEAN", CELL_NUMBER},
    {"max", "MAX", CELL_NUMBER},     {"last", "LAST", CELL_NUMBER},
    {"total", "TOTAL", CELL_NUMBER}, {"units", "UNITS", CELL_TEXT},
    {"title", "COUNTER", CELL_TEXT}, {0},
};

static const column open_columns[] = {
    {"pid", "PID", CELL_ID},         {"tid", "TID", CELL_ID},
    {"thread", "THREAD", CELL_TEXT}, {"dur_ns", "OPEN FOR", CELL_DURATION},
    {"name", "NAME", CELL_TEXT},     {0},
};

static json_int_t ns(const report *self, int64_t ticks)
{
    return tl_source_ns(self->source, ticks);
}

static void add_percentiles(const report *self, json_t *row, const tl_histogram *durations)
{
    json_object_update_new(row,
                           json_pack("{sI sI sI sI}", "min_ns", ns(self, durations->min), "p50_ns",
                                     ns(self, tl_histogram_percentile(durations, 0.5)), "p99_ns",
                                     ns(self, tl_histogram_percentile(durations, 0.99)), "max_ns",
                                     ns(self, durations->max)));
}

static void add_work(json_t *row, const char *key, const char *rate_key, uint64_t amount,
                     json_int_t total_ns)
{
    if (amount == 0)
        return;
    json_object_set_new(row, key,
                        amount <= INT64_MAX ? json_integer((json_int_t)amount)
                                            : json_real((double)amount));
    json_object_set_new(row, rate_key, json_number_or_null((double)amount / (double)total_ns));
}

static json_t *op_row(const report *self, guint index)
{
    const tl_op_stats *op = self->summary->ops->pdata[index];
    json_t *row = json_pack(
        "{ss ss sI sI sI so sf}", "name", tl_catalog_span_name(self->source->catalog, op->name),
        "kind", tl_span_kind_name(op->kind), "count", (json_int_t)op->durations.count, "total_ns",
        ns(self, op->total), "self_ns", ns(self, op->self), "self_percent",
        json_number_or_null(100 * (double)op->self / self->self_time), "mean_ns",
        (double)ns(self, op->total) / (double)op->durations.count);
    add_percentiles(self, row, &op->durations);
    add_work(row, "flops", "gflops_per_s", op->flops, ns(self, op->total));
    add_work(row, "bytes", "gb_per_s", op->bytes, ns(self, op->total));
    return row;
}

/* Where and when: times count from the first event. */
static json_t *place_row(const report *self, uint32_t track_index, int64_t start, int64_t end)
{
    const tl_track *track = tl_catalog_track(self->source->catalog, track_index);
    return json_pack("{sI sI si sI}", "start_ns",
                     ns(self, tl_wrapping_subtract(start, self->summary->totals.first_time)),
                     "dur_ns", ns(self, tl_wrapping_subtract(end, start)), "pid",
                     tl_catalog_process(self->source->catalog, track->process)->pid, "tid",
                     (json_int_t)track->tid);
}

static json_t *step_row(const report *self, guint index)
{
    const tl_step *step = &g_array_index(self->summary->steps, tl_step, index);
    json_t *row = json_pack("{sI}", "number", (json_int_t)step->number);
    json_object_update_new(row, place_row(self, step->track, step->start, step->end));
    return row;
}

static json_t *open_row(const report *self, guint index)
{
    const tl_catalog *catalog = self->source->catalog;
    const tl_open_span *span = &g_array_index(self->summary->open_spans, tl_open_span, index);
    json_t *row = json_pack("{ss si so}", "name", tl_catalog_span_name(catalog, span->name),
                            "depth", span->depth, "thread",
                            json_text_or_null(tl_catalog_track(catalog, span->track)->name));
    json_object_update_new(row, place_row(self, span->track, span->start, span->end));
    return row;
}

static json_t *counter_value(const tl_counter *counter, tl_number value)
{
    return tl_counter_is_exact(counter) ? json_integer(value.integer)
                                        : json_number_or_null(tl_counter_scaled(counter, value));
}

static json_t *counter_stats_row(const report *self, guint index)
{
    const tl_catalog *catalog = self->source->catalog;
    const tl_counter *counter = tl_catalog_counter(catalog, index);
    const tl_counter_stats *stats =
        &g_array_index(self->summary->counters, tl_counter_stats, index);
    g_autofree char *title = tl_counter_title(counter);

    json_t *row = counter_row(counter, tl_catalog_process(catalog, counter->process)->pid);
    json_object_update_new(
        row,
        json_pack(
            "{ss sI so so so so so}", "title", title, "samples", (json_int_t)stats->samples, "min",
            counter_value(counter, stats->min), "mean",
            json_number_or_null(stats->real_sum * counter->multiplier / (double)stats->samples),
            "max", counter_value(counter, stats->max), "last", counter_value(counter, stats->last),
            "total", counter->is_absolute ? json_null() : counter_value(counter, stats->sum)));
    return row;
}

typedef json_t *row_maker(const report *self, guint index);

static void print_json_rows(const report *self, json_printer *printer, const char *key, guint count,
                            row_maker *make)
{
    json_print_array(printer, key);
    for (guint i = 0; i < count; i++)
        json_print_row(printer, make(self, i));
}

static void print_as_json(const report *self)
{
    const tl_summary *summary = self->summary;
    json_printer printer = {0};

    json_print_member(&printer, "lost_events",
                      json_integer((json_int_t)summary->totals.lost_events));
    json_print_member(&printer, "complete", json_boolean(self->source->ending));
    json_print_member(&printer, "info", totals_row(self->source, &summary->totals));
    print_json_rows(self, &printer, "ops", summary->ops->len, op_row);
    print_json_rows(self, &printer, "steps", summary->steps->len, step_row);
    print_json_rows(self, &printer, "counters", summary->counters->len, counter_stats_row);
    print_json_rows(self, &printer, "open", summary->open_spans->len, open_row);
    json_print_end(&printer);
}

static void print_section(const report *self, const char *title, const column *columns, guint count,
                          row_maker *make)
{
    guint shown = limit > 0 ? MIN(count, (guint)limit) : count;
    if (count == 0)
        return;

    g_autoptr(json_t) rows = json_array();
    for (guint i = 0; i < shown; i++)
        json_array_append_new(rows, make(self, i));
    printf("\n%s\n", title);
    print_table(columns, rows);
    if (shown < count)
        printf("and %s more; --limit 0 shows all\n", count_text(count - shown).text);
}

static void print_steps(const report *self)
{
    const tl_summary *summary = self->summary;
    const tl_step *steps = (const tl_step *)summary->steps->data, *slowest = steps;
    if (summary->steps->len == 0)
        return;

    for (guint i = 0; i < summary->steps->len; i++)
        if (tl_wrapping_subtract(steps[i].end, steps[i].start) == summary->step_durations.max)
            slowest = &steps[i];

    g_autoptr(json_t) rows = json_pack("[{sI sI}]", "count", (json_int_t)summary->steps->len,
                                       "slowest", (json_int_t)slowest->number);
    add_percentiles(self, json_array_get(rows, 0), &summary->step_durations);
    puts("\nSteps");
    print_table((column[]){{"count", "COUNT", CELL_COUNT},
                           {"min_ns", "MIN", CELL_DURATION},
                           {"p50_ns", "P50", CELL_DURATION},
                           {"p99_ns", "P99", CELL_DURATION},
                           {"max_ns", "MAX", CELL_DURATION},
                           {"slowest", "SLOWEST", CELL_ID},
                           {0}},
                rows);
}

static void print_as_text(const report *self)
{
    const tl_summary *summary = self->summary;
    const tl_catalog *catalog = self->source->catalog;

    clear_progress();
    printf("%s %s in %s, from %u %s of %u %s\n", count_text(summary->totals.spans).text,
           plural(summary->totals.spans, "span", "spans"),
           duration_text(ns(self, tl_totals_duration(&summary->totals))).text, catalog->tracks->len,
           plural(catalog->tracks->len, "thread", "threads"), catalog->processes->len,
           plural(catalog->processes->len, "process", "processes"));
    print_caveats(self->source, &summary->totals);

    print_section(self, "Where the time went", op_columns, summary->ops->len, op_row);
    print_steps(self);
    print_section(self, "Counters", counter_columns, summary->counters->len, counter_stats_row);
    print_section(self, "Still open at the end", open_columns, summary->open_spans->len, open_row);
}

static int run_report(int argc, char **argv)
{
    const options *given = parse_options(&report_command, argc, argv, WITH_FILTER, own_options);
    expect_arguments(&report_command, given, 1, 1);
    if (limit < 0)
        exit_with_usage(&report_command, "--limit cannot be negative");

    g_autoptr(input) capture = input_open(given->arguments[0], given);
    if (!capture)
        return EXIT_FAILURE;
    tl_source *source = capture->source;

    g_autoptr(tl_summary) summary = tl_summarise(source, NULL);
    report self = {source, summary};
    for (guint i = 0; i < summary->ops->len; i++)
        self.self_time += (double)((const tl_op_stats *)summary->ops->pdata[i])->self;

    if (given->json)
        print_as_json(&self);
    else
        print_as_text(&self);
    return EXIT_SUCCESS;
}

const command report_command = {
    "report",
    "FILE",
    "Show where the time went",
    "Self time is a span's own, without the spans inside it. Percentiles are within 1%.",
    "  tapline report server.tap\n"
    "  tapline report server.tap --json | jq '.ops[0]'\n",
    run_report,
};
