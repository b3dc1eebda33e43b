#include "cli/report_rows.h"

#include "analysis/demangle.h"
#include "cli/findings.h"
#include "cli/input.h"
#include "cli/report_device.h"
#include "cli/rows.h"

#define TIME(ticks) json_time(analysis->source, ticks)

void add_members(json_t *row, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    json_object_update_new(row, json_vpack_ex(NULL, 0, format, args));
    va_end(args);
}

json_t *named_row(const char *name)
{
    g_autofree char *plain = tl_demangle(name);
    json_t *row = json_pack("{ss}", "name", name);
    if (strcmp(plain, name) != 0)
        add_members(row, "{so}", "demangled", json_text_or_null(plain));
    return row;
}

json_t *json_percent(double part, double whole)
{
    return whole != 0 ? json_number_or_null(100 * part / whole) : json_null();
}

void add_percentiles(const tl_analysis *analysis, json_t *row, const tl_histogram *durations)
{
    add_members(row, "{so so so so}", "min_ns", TIME(durations->min), "p50_ns",
                TIME(tl_histogram_percentile(durations, 0.5)), "p99_ns",
                TIME(tl_histogram_percentile(durations, 0.99)), "max_ns", TIME(durations->max));
}

static void add_amount(json_t *row, const char *key, uint64_t amount)
{
    if (amount > 0)
        add_members(row, "{so}", key,
                    amount <= INT64_MAX ? json_integer((json_int_t)amount)
                                        : json_real((double)amount));
}

json_t *op_row(const tl_analysis *analysis, guint index)
{
    const tl_summary *summary = analysis->summary;
    const tl_op_stats *op = summary->ops->pdata[index];
    double whole = tl_is_device_work(op->kind) ? summary->device_time
                   : tl_is_work(op->kind)      ? summary->host_time
                                               : 0;
    double mean_ns =
        (double)op->total / (double)op->durations.count * analysis->source->header->tick_ps / 1000;
    json_t *row = named_row(tl_catalog_span_name(summary->catalog, op->name));

    add_members(row, "{ss sI so so so sf}", "kind", tl_span_kind_name(op->kind), "count",
                (json_int_t)op->durations.count, "total_ns", TIME(op->total), "self_ns",
                TIME(op->self), "self_percent", json_percent((double)op->self, whole), "mean_ns",
                mean_ns);
    add_percentiles(analysis, row, &op->durations);
    add_amount(row, "flops", op->flops);
    add_amount(row, "bytes", op->bytes);
    return row;
}

/* Times count from the capture's start, as --from and --to do. */
static void add_place(const tl_analysis *analysis, json_t *row, uint32_t track_index, int64_t start,
                      int64_t end)
{
    const tl_source *source = analysis->source;
    const tl_track *track = tl_catalog_track(source->catalog, track_index);
    add_members(row, "{so so si sI}", "start_ns", TIME(start - source->header->start_time),
                "dur_ns", TIME(end - start), "pid",
                tl_catalog_process(source->catalog, track->process)->pid, "tid",
                (json_int_t)track->tid);
}

static json_t *times_by_activity(const tl_analysis *analysis, const tl_times *times)
{
    json_t *parts = json_object();
    for (tl_activity activity = TL_ACTIVITY_COUNT; activity-- > 0;)
        if (times->of[activity] != 0)
            json_object_set_new(parts, tl_activity_key(activity), TIME(times->of[activity]));
    return parts;
}

static json_t *row_of_step(const tl_analysis *analysis, const tl_step *step)
{
    const tl_step_breakdown *detail = tl_breakdown_of(analysis->breakdown, step);
    json_t *row = json_pack("{sI}", "number", (json_int_t)step->number);

    add_place(analysis, row, step->track, step->start, step->end);
    if (step->name)
        add_members(row, "{ss}", "name", tl_catalog_name(analysis->source->catalog, step->name));
    if (detail && analysis->gpu)
        add_members(row, "{sI so}", "kernels", (json_int_t)detail->n_kernels, "kernel_ns",
                    TIME(detail->kernel_time));
    if (detail)
        add_members(row, "{so}", "breakdown_ns", times_by_activity(analysis, &detail->times));
    return row;
}

static json_t *step_row(const tl_analysis *analysis, guint index)
{
    return row_of_step(analysis, &g_array_index(analysis->summary->steps, tl_step, index));
}

static json_t *open_row(const tl_analysis *analysis, guint index)
{
    const tl_catalog *catalog = analysis->source->catalog;
    const tl_open_span *span = &g_array_index(analysis->summary->open_spans, tl_open_span, index);
    json_t *row = named_row(tl_catalog_span_name(catalog, span->name));

    add_members(row, "{si so}", "depth", span->depth, "thread",
                json_text_or_null(tl_catalog_track(catalog, span->track)->name));
    add_place(analysis, row, span->track, span->start, span->end);
    return row;
}

static json_t *counter_value(const tl_counter *counter, tl_number value)
{
    return tl_counter_is_exact(counter) ? json_integer(value.integer)
                                        : json_number_or_null(tl_counter_scaled(counter, value));
}

json_t *counter_stats_row(const tl_analysis *analysis, guint index)
{
    const tl_catalog *catalog = analysis->source->catalog;
    const tl_counter *counter = tl_catalog_counter(catalog, index);
    const tl_counter_stats *stats =
        &g_array_index(analysis->summary->counters, tl_counter_stats, index);
    if (stats->samples == 0)
        return NULL;

    g_autofree char *title = tl_counter_title(counter);
    json_t *row = counter_row(counter, tl_catalog_process(catalog, counter->process)->pid);
    add_members(row, "{ss sI so so so so so}", "title", title, "samples",
                (json_int_t)stats->samples, "min", counter_value(counter, stats->min), "mean",
                json_number_or_null(stats->real_sum * counter->multiplier / (double)stats->samples),
                "max", counter_value(counter, stats->max), "last",
                counter_value(counter, stats->last), "total",
                counter->is_absolute ? json_null() : counter_value(counter, stats->sum));
    return row;
}

report_list report_list_of(const tl_analysis *analysis, report_list_id id)
{
    const tl_summary *summary = analysis->summary;
    const report_list lists[LIST_COUNT] = {
        [LIST_OPS] = {"ops", summary->ops->len, op_row},
        [LIST_STEPS] = {"steps", summary->steps->len, step_row},
        [LIST_COUNTERS] = {"counters", summary->counters->len, counter_stats_row},
        [LIST_OPEN] = {"open", summary->open_spans->len, open_row},
        [LIST_KERNELS] = {"kernels", analysis->kernels->len, kernel_row},
        [LIST_HOST_OPS] = {"host_ops", analysis->host_ops.ops->len, host_op_row},
        [LIST_DEVICE_OPS] = {"device_ops", analysis->device_ops.ops->len, device_op_row},
        [LIST_TF_FUNCTIONS] = {"tf_functions", analysis->tf_functions->len, tf_function_row},
        [LIST_ROOFLINE] = {"roofline", analysis->roofline->len, roofline_row},
    };
    return lists[id];
}

static json_t *breakdown_of(const tl_analysis *analysis)
{
    const tl_breakdown *breakdown = analysis->breakdown;
    guint n_steps = breakdown ? g_hash_table_size(breakdown->by_step) : 0;
    if (n_steps == 0)
        return json_null();

    json_t *parts = json_array();
    for (tl_activity activity = TL_ACTIVITY_COUNT; activity-- > 0;) {
        int64_t time = breakdown->sum.of[activity];
        if (time != 0)
            json_array_append_new(
                parts, json_pack("{ss ss so so so}", "key", tl_activity_key(activity), "title",
                                 tl_activity_title(activity), "total_ns", TIME(time), "mean_ns",
                                 TIME(time / n_steps), "percent",
                                 json_percent((double)time, (double)breakdown->step_time)));
    }
    return json_pack("{si so so}", "steps", n_steps, "total_ns", TIME(breakdown->step_time),
                     "parts", parts);
}

static json_t *difference_row(const tl_analysis *analysis, const tl_step_difference *difference)
{
    bool is_span = difference->kind < TL_KIND_COUNT;
    json_t *row =
        named_row(is_span ? tl_catalog_span_name(analysis->source->catalog, difference->name)
                          : "(in no span)");

    add_members(row, "{so so so}", "growth_ns", TIME(tl_growth(difference)), "slowest_ns",
                TIME(difference->self[TL_SLOWEST]), "median_ns", TIME(difference->self[TL_MEDIAN]));
    if (is_span)
        add_members(row, "{ss sI sI}", "kind", tl_span_kind_name(difference->kind), "slowest_count",
                    (json_int_t)difference->count[TL_SLOWEST], "median_count",
                    (json_int_t)difference->count[TL_MEDIAN]);
    return row;
}

static json_t *step_stats_of(const tl_analysis *analysis, size_t max_rows)
{
    const tl_step_comparison *comparison = analysis->comparison;
    if (!comparison)
        return json_null();

    json_t *differences = json_array();
    for (guint i = 0; i < MIN(comparison->differences->len, max_rows); i++)
        if (tl_growth(comparison->differences->pdata[i]) != 0)
            json_array_append_new(differences,
                                  difference_row(analysis, comparison->differences->pdata[i]));

    json_t *row = json_pack("{si}", "count", analysis->summary->steps->len);
    add_percentiles(analysis, row, &analysis->summary->step_durations);
    add_members(row, "{so so so so}", "p50_ns",
                TIME(tl_step_duration(comparison->steps[TL_MEDIAN])), "slowest",
                row_of_step(analysis, comparison->steps[TL_SLOWEST]), "median",
                row_of_step(analysis, comparison->steps[TL_MEDIAN]), "differences", differences);
    return row;
}

json_t *report_overview(const tl_analysis *analysis, size_t max_rows)
{
    const tl_totals *totals = &analysis->summary->totals;
    g_autoptr(GPtrArray) sentences = list_caveats(analysis->source, totals);
    json_t *caveats = json_array();
    for (guint i = 0; i < MIN(sentences->len, max_rows); i++)
        json_array_append_new(caveats, json_text_or_null(sentences->pdata[i]));

    json_t *overview = json_pack(
        "{so so sI sb so so so}", "findings", list_findings(analysis), "caveats", caveats,
        "lost_events", (json_int_t)totals->lost_events, "complete",
        analysis->source->ending != NULL, "info", totals_row(analysis->source, totals),
        "step_stats", step_stats_of(analysis, max_rows), "breakdown", breakdown_of(analysis));
    add_device_overview(overview, analysis, max_rows);
    return overview;
}
