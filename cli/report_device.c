#include "cli/report_device.h"

#define TIME(ticks) json_time(analysis->source, ticks)

static json_t *known_or_null(double value)
{
    return value > 0 ? json_number_or_null(value) : json_null();
}

static json_t *three(const int64_t values[static 3])
{
    return values[0] ? json_pack("[III]", (json_int_t)values[0], (json_int_t)values[1],
                                 (json_int_t)values[2])
                     : json_null();
}

json_t *kernel_row(const tl_analysis *analysis, guint index)
{
    const tl_kernel_stats *kernel = analysis->kernels->pdata[index];
    const tl_launch_shape *shape = kernel->shape;
    json_t *row = named_row(kernel->name);

    add_members(row, "{so sI so so so so}", "op", json_text_or_null(kernel->op.name), "count",
                (json_int_t)kernel->count, "total_ns", TIME(kernel->total), "mean_ns",
                TIME(kernel->total / (int64_t)kernel->count), "min_ns", TIME(kernel->min), "max_ns",
                TIME(kernel->max));
    add_members(row, "{so so sI sI sI sb sb}", "grid", three(shape->grid), "block",
                three(shape->block), "registers", (json_int_t)shape->registers, "shared_memory",
                (json_int_t)shape->shared_memory, "dynamic_shared_memory",
                (json_int_t)shape->dynamic_shared_memory, "uses_tensor_cores",
                kernel->uses_tensor_cores, "op_is_eligible", kernel->is_op_eligible);
    return row;
}

static json_t *metric_row(const tl_analysis *analysis, const tl_op_metrics *metrics, guint index)
{
    const tl_op_metric *metric = metrics->ops->pdata[index];
    json_t *row = named_row(metric->op.name);
    add_members(row, "{so sI so so so so so sb}", "type", json_text_or_null(metric->op.type),
                "count", (json_int_t)metric->count, "total_ns", TIME(metric->total), "self_ns",
                TIME(metric->self), "self_percent",
                json_percent((double)metric->self, (double)metrics->op_time), "flops",
                known_or_null(metric->work.flops), "bytes", known_or_null(metric->work.bytes),
                "is_eager", metric->is_eager);
    return row;
}

json_t *host_op_row(const tl_analysis *analysis, guint index)
{
    return metric_row(analysis, &analysis->host_ops, index);
}

json_t *device_op_row(const tl_analysis *analysis, guint index)
{
    return metric_row(analysis, &analysis->device_ops, index);
}

json_t *tf_function_row(const tl_analysis *analysis, guint index)
{
    const tl_tf_function *function = analysis->tf_functions->pdata[index];
    json_t *row = named_row(function->name), *modes = json_object();

    for (tl_call_mode mode = 0; mode < TL_CALL_MODE_COUNT; mode++)
        if (function->modes[mode].count > 0)
            add_members(modes, "{s{sI so}}", tl_call_mode_name(mode), "count",
                        (json_int_t)function->modes[mode].count, "self_ns",
                        TIME(function->modes[mode].self));
    add_members(row, "{sI so so so so}", "tracing_count", (json_int_t)function->tracing_count,
                "compiler", json_text_or_null(tl_tf_function_compiler(function)), "self_ns",
                TIME(tl_tf_function_time(function)), "expensive_percent",
                json_percent((double)tl_tf_function_expensive_time(function),
                             (double)tl_tf_function_time(function)),
                "modes", modes);
    return row;
}

tl_roofline_point roofline_point_of(const tl_analysis *analysis, const tl_roofline_op *op)
{
    bool do_peaks_hold = op->is_on_device || (analysis->are_peaks_given && !analysis->gpu);
    double seconds = (double)op->time * analysis->source->header->tick_ps / 1e12;
    return tl_roofline_place(op->work, seconds, do_peaks_hold ? &analysis->peaks : &(tl_peaks){0});
}

json_t *roofline_row(const tl_analysis *analysis, guint index)
{
    const tl_roofline_op *op = analysis->roofline->pdata[index];
    tl_roofline_point point = roofline_point_of(analysis, op);
    json_t *row = named_row(op->name);

    add_members(row, "{sI so sb so so}", "count", (json_int_t)op->count, "time_ns", TIME(op->time),
                "on_device", op->is_on_device, "flops", known_or_null(op->work.flops), "bytes",
                known_or_null(op->work.bytes));
    add_members(row, "{so so so so so so}", "gflops_per_s", known_or_null(point.gflops_per_s),
                "gb_per_s", known_or_null(point.gb_per_s), "flops_per_byte",
                known_or_null(point.flops_per_byte), "attainable_gflops_per_s",
                known_or_null(point.attainable_gflops_per_s), "efficiency_percent",
                known_or_null(100 * MAX(point.compute_use, point.memory_use)), "bound_by",
                json_text_or_null(point.bound_by));
    return row;
}

static json_t *environment_of(const tl_analysis *analysis)
{
    const tl_header *header = analysis->source->header;
    const tl_catalog *catalog = analysis->source->catalog;
    const tl_device *device = analysis->device;
    g_autofree char *type =
        device ? tl_device_type(device) : g_strdup(analysis->gpu ? "GPU" : "CPU");
    g_autofree char *capability =
        device && device->capability_major
            ? g_strdup_printf("%u.%u", device->capability_major, device->capability_minor)
            : NULL;
    guint n_devices = MAX(catalog->devices->len, analysis->gpu ? analysis->gpu->devices->len : 0);

    return json_pack(
        "{so ss si si ss si so so so so so}", "host", json_text_or_null(header->host), "format",
        *header->format ? header->format : "tap", "host_count", 1, "task_count",
        catalog->processes->len, "device_type", type, "device_core_count", n_devices, "device_name",
        json_text_or_null(device ? device->name : NULL), "capability",
        json_text_or_null(capability), "sm_count",
        json_index_or_null(device && device->cores ? (int)device->cores : -1), "rank",
        json_index_or_null(catalog->processes->len ? tl_catalog_process(catalog, 0)->rank : -1),
        "world_size", json_index_or_null(header->world_size ? (int)header->world_size : -1));
}

static json_t *peaks_of(const tl_peaks *peaks)
{
    json_t *by_precision = json_object();
    for (tl_precision precision = 0; precision < TL_PRECISION_COUNT; precision++)
        if (peaks->tflops_by_precision[precision] > 0)
            add_members(by_precision, "{so}", tl_precision_name(precision),
                        known_or_null(peaks->tflops_by_precision[precision]));

    return json_pack("{so so so so so so}", "tflops", known_or_null(peaks->tflops), "gb_per_s",
                     known_or_null(peaks->gb_per_s), "ridge_point",
                     known_or_null(tl_ridge_point(peaks->tflops, peaks->gb_per_s)),
                     "tflops_by_precision", by_precision, "tflops_2020",
                     known_or_null(peaks->tflops_2020), "ridge_point_2020",
                     known_or_null(tl_ridge_point(peaks->tflops_2020, peaks->gb_per_s)));
}

static json_t *gpu_time_row(const tl_analysis *analysis, const tl_gpu_time *time)
{
    double span = (double)time->span;
    json_t *row = json_pack("{so so so so}", "span_ns", TIME(time->span), "idle_ns",
                            TIME(time->idle), "compute_ns", TIME(time->compute), "non_compute_ns",
                            TIME(time->span - time->idle - time->compute));
    add_members(row, "{so so sI so so so}", "idle_percent", json_percent((double)time->idle, span),
                "compute_percent", json_percent((double)time->compute, span), "comm_kernels",
                (json_int_t)time->n_communication_kernels, "comm_ns", TIME(time->communication),
                "comm_overlapped_ns", TIME(time->overlapped), "comm_overlap_percent",
                json_percent((double)time->overlapped, (double)time->communication));
    return row;
}

static json_t *gpu_of(const tl_analysis *analysis, size_t max_rows)
{
    const tl_gpu *gpu = analysis->gpu;
    const tl_catalog *catalog = analysis->source->catalog;
    if (!gpu)
        return gpu_time_row(analysis, &(tl_gpu_time){0});

    json_t *devices = json_array(), *streams = json_array(), *causes = json_array();
    for (guint i = 0; i < MIN(gpu->devices->len, max_rows); i++) {
        const tl_device_time *device = gpu->devices->pdata[i];
        json_array_append_new(devices, gpu_time_row(analysis, &device->time));
        add_members(json_array_get(devices, i), "{si}", "device", device->device);
    }
    for (guint i = 0; i < MIN(gpu->streams->len, max_rows); i++) {
        const tl_stream_gaps *gaps = gpu->streams->pdata[i];
        const tl_track *track = tl_catalog_track(catalog, gaps->track);
        json_array_append_new(streams,
                              json_pack("{si sI so so so}", "device", track->device, "stream",
                                        (json_int_t)track->tid, "host_wait_ns",
                                        TIME(gaps->host_wait), "kernel_wait_ns",
                                        TIME(gaps->kernel_wait), "other_ns", TIME(gaps->other)));
    }
    for (guint i = 0; i < MIN(gpu->idle_causes->len, max_rows); i++) {
        const tl_idle_cause *cause = gpu->idle_causes->pdata[i];
        json_array_append_new(causes, named_row(tl_catalog_span_name(catalog, cause->name)));
        add_members(json_array_get(causes, i), "{so so so}", "idle_ns", TIME(cause->idle),
                    "innermost_ns", TIME(cause->idle_innermost), "percent",
                    json_percent((double)cause->idle, (double)gpu->window));
    }

    json_t *row = gpu_time_row(analysis, &gpu->time);
    add_members(row, "{s{ss so so}}", "idle_window", "of",
                gpu->is_window_of_steps ? "steps" : "span", "dur_ns", TIME(gpu->window), "idle_ns",
                TIME(gpu->idle_in_window));
    add_members(row, "{so so so so s{sI sI so so}}", "devices", devices, "streams", streams,
                "idle_causes", causes, "idle_outside_spans_ns", TIME(gpu->idle_outside_spans),
                "launch", "matched", (json_int_t)gpu->n_launched, "unmatched",
                (json_int_t)gpu->n_without_launch, "delay_total_ns", TIME(gpu->total_delay),
                "delay_max_ns", TIME(gpu->longest_delay));
    return row;
}

static json_t *precision_of(const tl_analysis *analysis)
{
    const tl_breakdown *times = analysis->breakdown;
    if (!analysis->gpu)
        return json_null();

    return json_pack("{so so so ss}", "compute_16bit_ns", TIME(times->compute_16),
                     "compute_32bit_ns", TIME(times->compute_32), "compute_16bit_percent",
                     json_percent((double)times->compute_16,
                                  (double)times->compute_16 + (double)times->compute_32),
                     "rule", analysis->rules.as_tensorflow ? "tensorflow" : "wide");
}

static json_t *op_totals_of(const tl_analysis *analysis, const tl_op_metrics *metrics)
{
    return json_pack("{so so so}", "op_ns", TIME(metrics->op_time), "idle_ns",
                     TIME(metrics->idle_time), "total_ns",
                     TIME(metrics->op_time + metrics->idle_time));
}

void add_device_overview(json_t *overview, const tl_analysis *analysis, size_t max_rows)
{
    add_members(overview, "{so so so so s{so so}}", "environment", environment_of(analysis),
                "peaks", peaks_of(&analysis->peaks), "gpu", gpu_of(analysis, max_rows), "precision",
                precision_of(analysis), "op_totals", "host",
                op_totals_of(analysis, &analysis->host_ops), "device",
                op_totals_of(analysis, &analysis->device_ops));
}
