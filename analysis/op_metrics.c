#include "analysis/op_metrics.h"

#include "analysis/groups.h"

/* One thread or device. */
typedef struct {
    int64_t key;
    bool has_rows;
    int64_t start, end, op_time;
} place;

static place *extend_place(tl_groups *places, int64_t key, const tl_row *row)
{
    place *self = tl_groups_row(places, &key);
    self->start = self->has_rows ? MIN(self->start, row->start) : row->start;
    self->end = self->has_rows ? MAX(self->end, row->end) : row->end;
    self->has_rows = true;
    return self;
}

static void add_occurrence(tl_groups *ops, tl_op_name op, const tl_row *row)
{
    tl_op_metric *metric = tl_groups_row(ops, &op);
    metric->count++;
    metric->total += tl_row_duration(row);
    metric->self += tl_row_duration(row);
    metric->work.flops += row->work.flops;
    metric->work.bytes += row->work.bytes;
    metric->is_eager |= row->is_eager;
}

static int compare_self_times(const void *a, const void *b)
{
    return TL_ORDER(((const tl_op_metric *)b)->self, ((const tl_op_metric *)a)->self);
}

static tl_op_metrics finish(tl_groups *ops, tl_groups *place_groups)
{
    tl_op_metrics metrics = {tl_groups_finish(ops, compare_self_times)};
    g_autoptr(GPtrArray) places = tl_groups_finish(place_groups, NULL);

    for (guint i = 0; i < places->len; i++) {
        const place *each = places->pdata[i];
        metrics.op_time += each->op_time;
        metrics.idle_time += MAX(each->end - each->start - each->op_time, 0);
    }
    return metrics;
}

tl_op_metrics tl_host_op_metrics(const tl_table *table)
{
    tl_groups *ops = tl_groups_new(sizeof(tl_op_name), sizeof(tl_op_metric));
    tl_groups *threads = tl_groups_new(sizeof(int64_t), sizeof(place));

    for (const tl_row *row = table->rows; row < table->rows + table->count; row++) {
        if (tl_is_device_work(row->kind) || !tl_row_is_op(row))
            continue;

        int64_t duration = tl_row_duration(row);
        if (row->is_chosen) {
            add_occurrence(ops, row->op, row);
            extend_place(threads, row->track, row)->op_time += duration;
        }

        const tl_row *around = row->op_around;
        if (around && around->is_chosen) {
            ((tl_op_metric *)tl_groups_row(ops, &around->op))->self -= duration;
            extend_place(threads, around->track, around)->op_time -= duration;
        }
    }
    return finish(ops, threads);
}

tl_op_metrics tl_device_op_metrics(const tl_table *table)
{
    tl_groups *ops = tl_groups_new(sizeof(tl_op_name), sizeof(tl_op_metric));
    tl_groups *devices = tl_groups_new(sizeof(int64_t), sizeof(place));

    for (const tl_row *row = table->rows; row < table->rows + table->count; row++) {
        if (!tl_is_device_work(row->kind) || !row->is_chosen)
            continue;

        place *device = extend_place(devices, tl_row_track(table, row)->device, row);
        tl_op_name op = tl_table_op_of(table, row);
        if (op.name) {
            add_occurrence(ops, op, row);
            device->op_time += tl_row_duration(row);
        }
    }
    return finish(ops, devices);
}

void tl_op_metrics_clear(tl_op_metrics *metrics)
{
    g_clear_pointer(&metrics->ops, g_ptr_array_unref);
}
