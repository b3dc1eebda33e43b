#include "analysis/roofline.h"

#include "analysis/groups.h"

static int compare_times(const void *a, const void *b)
{
    return TL_ORDER(((const tl_roofline_op *)b)->time, ((const tl_roofline_op *)a)->time);
}

/* By row: the time of the device work launched inside it. */
static int64_t *sum_device_times(const tl_table *table)
{
    const tl_row *rows = table->rows;
    int64_t *times = g_new0(int64_t, table->count);

    for (size_t i = 0; i < table->count; i++) {
        const tl_row *launcher =
            tl_is_device_work(rows[i].kind) ? tl_table_launcher(table, &rows[i]) : NULL;
        if (launcher)
            times[launcher - rows] += tl_row_duration(&rows[i]);
    }
    for (size_t i = table->count; i-- > 0;)
        if (rows[i].parent)
            times[rows[i].parent - rows] += times[i];
    return times;
}

GPtrArray *tl_roofline_of_table(const tl_table *table)
{
    tl_groups *groups = tl_groups_new(sizeof(const char *), sizeof(tl_roofline_op));
    int64_t *device_times = sum_device_times(table);

    for (const tl_row *row = table->rows; row < table->rows + table->count; row++) {
        bool is_device_work = tl_is_device_work(row->kind);
        int64_t device_time =
            is_device_work ? tl_row_duration(row) : device_times[row - table->rows];
        bool is_its_work_missing = table->rules.has_device && tl_row_is_op(row) && device_time == 0;
        if (!row->is_chosen || row->work.flops == 0 || is_its_work_missing)
            continue;

        const char *name = is_device_work && row->op.name ? row->op.name : tl_row_name(table, row);
        tl_roofline_op *op = tl_groups_row(groups, &name);
        op->count++;
        op->work.flops += row->work.flops;
        op->work.bytes += row->work.bytes;
        op->time += device_time ? device_time : tl_row_duration(row);
        op->is_on_device |= device_time > 0;
    }
    g_free(device_times);
    return tl_groups_finish(groups, compare_times);
}

GPtrArray *tl_roofline_of_summary(const tl_summary *summary)
{
    tl_groups *groups = tl_groups_new(sizeof(const char *), sizeof(tl_roofline_op));
    for (guint i = 0; i < summary->ops->len; i++) {
        const tl_op_stats *stats = summary->ops->pdata[i];
        tl_roofline_op op = {tl_catalog_span_name(summary->catalog, stats->name),
                             stats->n_with_flops,
                             {(double)stats->flops, (double)stats->bytes},
                             stats->time_with_flops};
        if (stats->flops > 0 && stats->kind == TL_KIND_HOST)
            *(tl_roofline_op *)tl_groups_row(groups, &op.name) = op;
    }
    return tl_groups_finish(groups, compare_times);
}

static double ratio(double a, double b)
{
    return b > 0 ? a / b : 0;
}

tl_roofline_point tl_roofline_place(tl_work work, double seconds, const tl_peaks *peaks)
{
    tl_roofline_point point = {ratio(work.flops / 1e9, seconds), ratio(work.bytes / 1e9, seconds),
                               ratio(work.flops, work.bytes)};
    double peak_gflops = peaks->tflops * 1000;

    point.compute_use = ratio(point.gflops_per_s, peak_gflops);
    point.memory_use = ratio(point.gb_per_s, peaks->gb_per_s);
    if (point.compute_use > 0 && point.memory_use > 0) {
        point.attainable_gflops_per_s = MIN(peak_gflops, point.flops_per_byte * peaks->gb_per_s);
        point.bound_by = point.compute_use >= point.memory_use ? "compute" : "memory";
    }
    return point;
}
