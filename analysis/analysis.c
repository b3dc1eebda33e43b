#include "analysis/analysis.h"

enum {
    MOST_ROWS_WITHOUT_NEED = 50000,
    MOST_STEPS_SAMPLED = 2000,
    RETRY_DIVISOR = 16
};

static bool has_device(const tl_analysis *self)
{
    return self->summary->n_device_spans > 0 || tl_has_device_tracks(self->source);
}

static void summarise(tl_analysis *self)
{
    tl_source *source = self->source;
    self->filter = source->filter ? *source->filter : TL_EVERYTHING;

    if (!source->filter) {
        self->own_index = tl_index_new(source);
        self->summary = tl_summarise(source, self->own_index);
        tl_index_seal(self->own_index);
    } else {
        self->summary = tl_summarise(source, NULL);
        bool needs_index = self->summary->steps->len > 0 || has_device(self);
        if (!self->filter.index)
            self->own_index = needs_index ? tl_index_build(source) : tl_index_new(source);
    }
    if (self->own_index)
        self->filter.index = self->own_index;
}

static const tl_step *steps_of(const tl_analysis *self)
{
    return (const tl_step *)self->summary->steps->data;
}

/* All that the chosen processes did. */
static tl_filter surroundings_of(const tl_analysis *self)
{
    return (tl_filter){INT64_MIN, INT64_MAX, .by_pid = self->filter.by_pid, .pid = self->filter.pid,
                       .index = self->filter.index};
}

static void analyse_whole(tl_analysis *self)
{
    const tl_table *table = self->table;
    self->breakdown = tl_break_down(table, steps_of(self), self->summary->steps->len);
    self->gpu = tl_analyse_gpu(table, self->summary->steps);
    self->host_ops = tl_host_op_metrics(table);
    self->device_ops = tl_device_op_metrics(table);
    self->kernels = tl_kernel_stats_of(table);
    self->tf_functions = tl_tf_functions_of(table);
    self->roofline = tl_roofline_of_table(table);
}

/* NULL if that many steps hold too many spans. */
static tl_breakdown *try_steps_around_median(const tl_analysis *self, size_t count)
{
    const size_t n_steps = self->summary->steps->len;
    const size_t median = (size_t)(self->comparison->steps[TL_MEDIAN] - steps_of(self));
    const tl_step *first = steps_of(self) + MIN(median - MIN(median, count / 2), n_steps - count);

    const tl_step *last_to_end = first;
    for (const tl_step *step = first; step < first + count; step++)
        last_to_end = step->end > last_to_end->end ? step : last_to_end;

    tl_filter during = surroundings_of(self);
    tl_narrow_to_steps(&during, self->source, first, last_to_end);
    g_autoptr(tl_table) table =
        tl_table_collect(self->source, &during, self->rules, MOST_ROWS_WITHOUT_NEED);
    return table ? tl_break_down(table, first, count) : NULL;
}

static tl_breakdown *break_down_around_median(const tl_analysis *self)
{
    const size_t n_steps = self->summary->steps->len;
    const size_t spans_a_step = self->summary->totals.spans / n_steps + 1;
    size_t count =
        CLAMP(MOST_ROWS_WITHOUT_NEED / 2 / spans_a_step, 1, MIN(n_steps, MOST_STEPS_SAMPLED));

    /* The guess is too high where a filter hides spans from the summary. */
    tl_breakdown *breakdown;
    while (!(breakdown = try_steps_around_median(self, count)) && count > 1)
        count = MAX(count / RETRY_DIVISOR, 1);
    return breakdown;
}

static void analyse_in_flat_memory(tl_analysis *self)
{
    if (self->comparison)
        self->breakdown = break_down_around_median(self);
    self->host_ops.ops = g_ptr_array_new();
    self->device_ops.ops = g_ptr_array_new();
    self->kernels = g_ptr_array_new();
    self->tf_functions = g_ptr_array_new();
    self->roofline = tl_roofline_of_summary(self->summary);
}

static void find_peaks(tl_analysis *self, tl_analysis_options options)
{
    const GPtrArray *devices = self->source->catalog->devices;
    const tl_device_time *busiest = self->gpu ? self->gpu->devices->pdata[0] : NULL;

    for (guint i = 0; i < devices->len; i++) {
        const tl_device *device = devices->pdata[i];
        if (i == 0 || (busiest && device->index == busiest->device))
            self->device = device;
    }
    if (self->device)
        self->peaks = tl_peaks_of(self->device);

    self->are_peaks_given = options.peak_tflops > 0 || options.peak_gb_per_s > 0;
    if (options.peak_tflops > 0)
        self->peaks.tflops = options.peak_tflops;
    if (options.peak_gb_per_s > 0)
        self->peaks.gb_per_s = options.peak_gb_per_s;
}

static void analyse_further(tl_analysis *self)
{
    tl_source *source = self->source;
    const tl_summary *summary = self->summary;
    const tl_filter *original = source->filter;

    source->filter = &self->filter;
    if (summary->steps->len > 0)
        self->comparison = tl_compare_steps(source, summary->steps);

    size_t limit =
        *source->header->format || self->rules.has_device ? SIZE_MAX : MOST_ROWS_WITHOUT_NEED;
    tl_filter wide = surroundings_of(self);
    if (summary->totals.spans <= limit)
        self->table = tl_table_collect(source, &wide, self->rules, limit);
    if (self->table)
        analyse_whole(self);
    else
        analyse_in_flat_memory(self);
    source->filter = original;
}

tl_analysis *tl_analyse(tl_source *source, tl_analysis_options options)
{
    tl_analysis *self = g_new0(tl_analysis, 1);
    self->source = source;
    summarise(self);
    self->rules = (tl_rules){options.as_tensorflow, has_device(self)};
    analyse_further(self);
    find_peaks(self, options);

    const tl_incident *incident = source->ending ? source->ending->incident : NULL;
    if (incident && incident->kind <= TL__INCIDENT__KIND__SLOW_STEP)
        self->has_cause = tl_explain_incident(source, incident, &self->cause);
    return self;
}

void tl_analysis_free(tl_analysis *analysis)
{
    g_clear_pointer(&analysis->comparison, tl_step_comparison_free);
    g_clear_pointer(&analysis->breakdown, tl_breakdown_free);
    g_clear_pointer(&analysis->gpu, tl_gpu_free);
    tl_op_metrics_clear(&analysis->host_ops);
    tl_op_metrics_clear(&analysis->device_ops);
    g_ptr_array_unref(analysis->kernels);
    g_ptr_array_unref(analysis->tf_functions);
    g_ptr_array_unref(analysis->roofline);
    g_clear_pointer(&analysis->table, tl_table_free);
    g_clear_pointer(&analysis->own_index, tl_index_free);
    tl_summary_free(analysis->summary);
    g_free(analysis);
}
