#include "cli/findings.h"

#include "analysis/demangle.h"
#include "capture/units.h"
#include "cli/findings_ending.h"
#include "cli/report_device.h"
#include "common/clock.h"

#include <math.h>

/* Shares of the time below which something is not worth a sentence. The second is xprof's. */
#define NOTABLE 0.10
#define NOTABLE_INPUT 0.05
#define NOTABLE_SLOWDOWN 1.2
#define STUCK_SLOWDOWN 2
#define SHORT_KERNEL (10 * TL_US)

enum {
    NAME_WIDTH = 64
};

typedef struct {
    double weight; /* roughly, the share of the time that is at stake */
    const char *kind;
    GString *text;
} finding;

typedef struct {
    const tl_analysis *analysis;
    GArray *findings;
} finder;

typedef struct {
    char text[4 * NAME_WIDTH + 1];
} name_text;

/* Returns the text, to be continued. The full stop is added at the end. */
static G_GNUC_PRINTF(4, 5) GString *add(finder *self, const char *kind, double weight,
                                        const char *format, ...)
{
    finding added = {isfinite(weight) ? weight : 0, kind, g_string_new(NULL)};
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(added.text, format, args);
    va_end(args);
    g_array_append_val(self->findings, added);
    return added.text;
}

static double share(int64_t part, int64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : 0;
}

static double idle_share(const tl_gpu *gpu)
{
    return share(gpu->idle_in_window, gpu->window);
}

static short_text time_text(const finder *self, int64_t ticks)
{
    return duration_text(tl_source_ns(self->analysis->source, ticks));
}

static name_text short_name(const char *name)
{
    name_text result;
    g_autofree char *text = tl_short_name(name, NAME_WIDTH);
    g_strlcpy(result.text, text, sizeof result.text);
    return result;
}

static const char *span_name(const finder *self, uint32_t name)
{
    return tl_catalog_span_name(self->analysis->source->catalog, name);
}

/* The input pipeline if it matters; otherwise the narrowest span that holds a good part of the idle
 * time. One that holds nearly all of it is likely the main loop, and says nothing. */
static const tl_idle_cause *telling_idle_cause(const finder *self, const tl_gpu *gpu)
{
    const tl_idle_cause *narrowest = NULL, *largest = NULL;
    for (guint i = 0; i < gpu->idle_causes->len; i++) {
        const tl_idle_cause *cause = gpu->idle_causes->pdata[i];
        double part = share(cause->idle, gpu->idle_in_window);
        if (part >= 2 * NOTABLE && tl_is_input_wait(span_name(self, cause->name)))
            return cause;
        if (part >= 5 * NOTABLE && (!narrowest || cause->idle < narrowest->idle))
            narrowest = cause;
        if (part >= NOTABLE / 2 && (!largest || cause->idle > largest->idle))
            largest = cause;
    }
    return narrowest ? narrowest : largest;
}

static void find_idle_gpu(finder *self)
{
    const tl_gpu *gpu = self->analysis->gpu;
    const char *whole = gpu->is_window_of_steps ? "a step" : "the time";
    double idle = idle_share(gpu);
    guint n_devices = gpu->devices->len;
    if (gpu->window == 0)
        return;

    if (idle < NOTABLE) {
        g_autofree char *busy = n_devices > 1
                                    ? g_strdup_printf("At least one of %u GPUs is busy", n_devices)
                                    : g_strdup("GPU busy");
        add(self, "gpu_busy", NOTABLE, "%s %.0f%% of %s, so its work sets the pace", busy,
            100 * (1 - idle), whole);
        return;
    }

    g_autofree char *who =
        n_devices > 1 ? g_strdup_printf("All %u GPUs are", n_devices) : g_strdup("GPU");
    GString *text =
        add(self, "gpu_idle", idle, "%s idle %.0f%% of %s (%s of %s in all)", who, 100 * idle,
            whole, time_text(self, gpu->idle_in_window).text, time_text(self, gpu->window).text);
    const tl_idle_cause *cause = telling_idle_cause(self, gpu);
    if (cause) {
        const char *name = span_name(self, cause->name);
        g_string_append_printf(text, "; %.0f%% while the host was in %s",
                               100 * share(cause->idle, gpu->window),
                               strstr(name, "DataLoader") ? "DataLoader" : short_name(name).text);
    }
    if (share(gpu->idle_outside_spans, gpu->idle_in_window) >= 2 * NOTABLE)
        g_string_append_printf(text, "; %.0f%% while the launching thread was in no recorded span",
                               100 * share(gpu->idle_outside_spans, gpu->window));
}

static void find_short_kernels(finder *self)
{
    const tl_analysis *analysis = self->analysis;
    double idle = idle_share(analysis->gpu);
    uint64_t n_all = 0, n_short = 0;

    for (const tl_row *row = analysis->table->rows;
         row < analysis->table->rows + analysis->table->count; row++) {
        if (row->kind != TL_KIND_KERNEL || !row->is_in_range)
            continue;
        n_all++;
        n_short += tl_source_ns(analysis->source, tl_row_duration(row)) < SHORT_KERNEL;
    }
    if (idle >= 2 * NOTABLE && n_short >= 100 && 2 * n_short >= n_all)
        add(self, "short_kernels", idle / 3,
            "%s of %s kernels run for under 10 us, about what it takes to launch one; fusing them, "
            "or a CUDA graph, cuts launches",
            count_text(n_short).text, count_text(n_all).text);
}

static void find_exposed_communication(finder *self)
{
    const tl_gpu_time *time = &self->analysis->gpu->time;
    int64_t exposed = time->communication - time->overlapped;
    if (share(exposed, time->span) >= NOTABLE / 2)
        add(self, "communication", share(exposed, time->span),
            "Communication with no compute beside it takes %.0f%% of the GPU's time (%s); %.0f%% "
            "of communication is overlapped",
            100 * share(exposed, time->span), time_text(self, exposed).text,
            100 * share(time->overlapped, time->communication));
}

/* XLA names its kernels for what they fuse, which tells nothing of their precision. */
static bool is_mostly_xla(const tl_analysis *analysis)
{
    const GPtrArray *ops = analysis->device_ops.ops;
    const tl_op_metric *top = ops->len > 0 ? ops->pdata[0] : NULL;
    return top && strcmp(top->op.type, TL_HLO_OP_TYPE) == 0;
}

static void find_32_bit_compute(finder *self)
{
    const tl_analysis *analysis = self->analysis;
    const tl_breakdown *times = analysis->breakdown;
    double part = share(times->compute_32, times->compute_16 + times->compute_32);
    if (analysis->device && analysis->device->capability_major >= 7 && part >= 0.8 &&
        !is_mostly_xla(analysis))
        add(self, "precision", share(times->compute_32, analysis->gpu->time.span) / 4,
            "%.0f%% of GPU compute is 32-bit, going by the kernels' names and shapes; this GPU is "
            "faster in 16 bits",
            100 * part);
}

static void find_input_wait(finder *self)
{
    const tl_breakdown *breakdown = self->analysis->breakdown;
    int64_t wait = breakdown ? breakdown->sum.of[TL_ACTIVITY_HOST_WAIT_INPUT] : 0;
    if (wait > 0 && share(wait, breakdown->step_time) >= NOTABLE_INPUT)
        add(self, "input", share(wait, breakdown->step_time),
            "A step waits for input %.0f%% of its time (%s on average)",
            100 * share(wait, breakdown->step_time),
            time_text(self, wait / g_hash_table_size(breakdown->by_step)).text);
}

static void find_top_op(finder *self, bool on_device)
{
    const tl_analysis *analysis = self->analysis;
    const tl_summary *summary = analysis->summary;
    double whole = on_device ? summary->device_time : summary->host_time;

    for (guint i = 0; i < summary->ops->len && whole > 0; i++) {
        const tl_op_stats *op = summary->ops->pdata[i];
        if (!tl_is_work(op->kind) || tl_is_device_work(op->kind) != on_device)
            continue;

        /* Something is always on top, so this counts for less than a fault. Host time matters as
         * far as it leaves the device idle, and the other way round. */
        double idle = analysis->gpu ? idle_share(analysis->gpu) : 1;
        double part = (double)op->self / whole;
        add(self, on_device ? "top_kernel" : "top_op", part * (on_device ? 1 - idle : idle) / 2,
            "%s takes the most %s time%s: %.*f%%, or %s in %s %s",
            short_name(span_name(self, op->name)).text, on_device ? "GPU" : "host",
            analysis->filter.name ? " of those that match --name" : "", part < 0.01 ? 2 : 0,
            100 * part, time_text(self, op->self).text, count_text(op->durations.count).text,
            plural(op->durations.count, "call", "calls"));
        return;
    }
}

static uint32_t process_of(const tl_analysis *analysis, const tl_step *step)
{
    return tl_catalog_track(analysis->source->catalog, step->track)->process;
}

char *step_label(const tl_analysis *analysis, const tl_step *step)
{
    const GArray *steps = analysis->summary->steps;
    uint32_t process = process_of(analysis, step);

    for (guint i = 0; i < steps->len; i++)
        if (process_of(analysis, &g_array_index(steps, tl_step, i)) != process)
            return g_strdup_printf("%" G_GINT64_FORMAT " of process %d", step->number,
                                   tl_catalog_process(analysis->source->catalog, process)->pid);
    return g_strdup_printf("%" G_GINT64_FORMAT, step->number);
}

/* A step that hangs is in none of the statistics. In a damaged file, its end may just be missing.
 */
static void find_stuck_step(finder *self)
{
    const tl_analysis *analysis = self->analysis;
    const tl_step *open = &analysis->summary->longest_open_step;
    const tl_step *slowest = analysis->comparison ? analysis->comparison->steps[TL_SLOWEST] : NULL;
    if (analysis->source->damage ||
        tl_step_duration(open) / STUCK_SLOWDOWN <= (slowest ? tl_step_duration(slowest) : 0))
        return;

    g_autofree char *label = step_label(analysis, open);
    GString *text = add(self, "open_step", 1, "Step %s had not ended after %s", label,
                        time_text(self, tl_step_duration(open)).text);
    if (slowest)
        g_string_append_printf(text, "; the slowest that ended took %s",
                               time_text(self, tl_step_duration(slowest)).text);
}

static void find_slow_step(finder *self)
{
    const tl_step_comparison *comparison = self->analysis->comparison;
    const tl_step *slowest = comparison->steps[TL_SLOWEST];
    int64_t median = tl_step_duration(comparison->steps[TL_MEDIAN]),
            extra = tl_step_duration(slowest) - median;
    double times = share(tl_step_duration(slowest), median);
    if (times < NOTABLE_SLOWDOWN)
        return;

    g_autofree char *label = step_label(self->analysis, slowest);
    /* A rare stall is a small share of the whole, yet often the reason for looking. */
    GString *text =
        add(self, "slow_step", MIN(log10(times), 0.99),
            "Step %s took %s, %.1f times the median of %s", label,
            time_text(self, tl_step_duration(slowest)).text, times, time_text(self, median).text);
    const tl_step_difference *first =
        comparison->differences->len > 0 ? comparison->differences->pdata[0] : NULL;
    if (first && share(tl_growth(first), extra) >= NOTABLE)
        g_string_append_printf(
            text, "; it spent %s more %s%s", time_text(self, tl_growth(first)).text,
            first->kind < TL_KIND_COUNT ? "in " : "outside any span",
            first->kind < TL_KIND_COUNT ? short_name(span_name(self, first->name)).text : "");
}

static void find_retracing(finder *self)
{
    const tl_analysis *analysis = self->analysis;
    for (guint i = 0; i < analysis->tf_functions->len; i++) {
        const tl_tf_function *function = analysis->tf_functions->pdata[i];
        int64_t lost = tl_tf_function_expensive_time(function);
        if (share(lost, tl_tf_function_time(function)) < 2 * NOTABLE)
            continue;
        add(self, "tf_function", share(lost, tl_totals_duration(&analysis->summary->totals)),
            "%s spends %.0f%% of its time being traced or run eagerly, and was traced %u %s",
            short_name(function->name).text, 100 * share(lost, tl_tf_function_time(function)),
            function->tracing_count, plural(function->tracing_count, "time", "times"));
        return;
    }
}

static void find_roofline(finder *self)
{
    const GPtrArray *ops = self->analysis->roofline;
    const tl_roofline_op *op = ops->len > 0 ? ops->pdata[0] : NULL;
    tl_roofline_point point = op ? roofline_point_of(self->analysis, op) : (tl_roofline_point){0};
    if (op && point.bound_by)
        add(self, "roofline", NOTABLE / 2,
            "%s is bound by %s, and reaches %.0f%% of that peak (%s GFLOP/s, %s GB/s)",
            short_name(op->name).text, point.bound_by,
            100 * MAX(point.compute_use, point.memory_use), number_text(point.gflops_per_s).text,
            number_text(point.gb_per_s).text);
}

static int compare_weights(const void *a, const void *b)
{
    return TL_ORDER(((const finding *)b)->weight, ((const finding *)a)->weight);
}

json_t *list_findings(const tl_analysis *analysis)
{
    g_autoptr(GArray) findings = g_array_new(false, false, sizeof(finding));
    finder self = {analysis, findings};

    if (analysis->gpu) {
        find_idle_gpu(&self);
        find_exposed_communication(&self);
        find_short_kernels(&self);
        find_32_bit_compute(&self);
        find_top_op(&self, true);
    }
    find_input_wait(&self);
    find_top_op(&self, false);
    if (analysis->comparison)
        find_slow_step(&self);
    find_stuck_step(&self);
    find_retracing(&self);
    find_roofline(&self);

    json_t *rows = list_ending_findings(analysis);
    g_array_sort(findings, compare_weights);
    for (guint i = 0; i < findings->len; i++) {
        const finding *each = &g_array_index(findings, finding, i);
        g_autofree char *text = g_string_free(g_string_append_c(each->text, '.'), false);
        json_array_append_new(rows, json_pack("{ss ss}", "kind", each->kind, "text", text));
    }
    return rows;
}
