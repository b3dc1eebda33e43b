#include "analysis/gpu.h"

#include "analysis/groups.h"
#include "analysis/intervals.h"
#include "common/clock.h"

#define LONGEST_KERNEL_WAIT (30 * TL_US)

static const tl_row *row_at(const GPtrArray *rows, guint index)
{
    return rows->pdata[index];
}

static int compare_starts(const void *a, const void *b)
{
    return TL_ORDER((*(const tl_row *const *)a)->start, (*(const tl_row *const *)b)->start);
}

/* Whatever runs while the work in range does keeps the device busy too. */
static bool is_in_span(const tl_table *table, const tl_row *work)
{
    return work->is_in_range ||
           (work->start < table->device_end && work->end > table->device_start);
}

static tl_gpu_time time_of(const tl_table *table, const GPtrArray *work)
{
    g_autoptr(GArray) any = tl_intervals_new(), compute = tl_intervals_new(),
                      communication = tl_intervals_new();
    tl_gpu_time time = {0};

    for (guint i = 0; i < work->len; i++) {
        const tl_row *row = row_at(work, i);
        if (!is_in_span(table, row))
            continue;

        int64_t start = MAX(row->start, table->device_start),
                end = MIN(row->end, table->device_end);
        tl_intervals_add(any, start, end);
        if (row->kind != TL_KIND_KERNEL)
            continue;
        tl_intervals_add(row->is_communication ? communication : compute, start, end);
        time.n_communication_kernels += row->is_communication;
    }

    tl_intervals_seal(any);
    tl_intervals_seal(compute);
    tl_intervals_seal(communication);
    time.span = tl_intervals_extent(any);
    time.idle = time.span - tl_intervals_length(any);
    time.compute = tl_intervals_length(compute);
    time.communication = tl_intervals_length(communication);
    time.overlapped = tl_intervals_overlap(communication, compute);
    return time;
}

static int compare_busy_times(const void *left, const void *right)
{
    const tl_gpu_time *a = &((const tl_device_time *)left)->time,
                      *b = &((const tl_device_time *)right)->time;
    return TL_ORDER(b->span - b->idle, a->span - a->idle);
}

static GPtrArray *time_by_device(const tl_table *table, const GPtrArray *work)
{
    typedef struct {
        tl_device_time result;
        GPtrArray *work;
    } device;

    tl_groups *groups = tl_groups_new(sizeof(int32_t), sizeof(device));
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    for (guint i = 0; i < work->len; i++) {
        if (!is_in_span(table, row_at(work, i)))
            continue;

        device *on = tl_groups_row(groups, &tl_row_track(table, row_at(work, i))->device);
        if (!on->work) {
            on->work = g_ptr_array_new();
            g_ptr_array_add(devices, on);
        }
        g_ptr_array_add(on->work, work->pdata[i]);
    }

    for (guint i = 0; i < devices->len; i++) {
        device *each = devices->pdata[i];
        each->result.time = time_of(table, each->work);
        g_ptr_array_unref(each->work);
    }
    return tl_groups_finish(groups, compare_busy_times);
}

static GPtrArray *gaps_by_stream(const tl_table *table, const GPtrArray *work)
{
    typedef struct {
        tl_stream_gaps gaps;
        const tl_row *last;
    } stream;

    tl_groups *groups = tl_groups_new(sizeof(uint32_t), sizeof(stream));
    int64_t longest_kernel_wait = tl_source_ticks(table->source, LONGEST_KERNEL_WAIT);

    for (guint i = 0; i < work->len; i++) {
        const tl_row *row = row_at(work, i);
        if (!is_in_span(table, row))
            continue;

        stream *on = tl_groups_row(groups, &row->track);
        const tl_row *last = on->last;
        on->last = row;
        if (!last)
            continue;

        int64_t gap = row->start - last->end;
        if (row->launch && row->launch->start > last->end)
            on->gaps.host_wait += gap;
        else if (gap < longest_kernel_wait)
            on->gaps.kernel_wait += gap;
        else
            on->gaps.other += gap;
    }
    return tl_groups_finish(groups, NULL);
}

static void add_launches(tl_gpu *gpu, const GPtrArray *work)
{
    for (guint i = 0; i < work->len; i++) {
        const tl_row *row = row_at(work, i);
        if (!row->is_in_range)
            continue;

        int64_t delay = row->launch ? MAX(row->start - row->launch->end, 0) : 0;
        gpu->n_launched += row->launch != NULL;
        gpu->n_without_launch += row->launch == NULL;
        gpu->total_delay += delay;
        gpu->longest_delay = MAX(gpu->longest_delay, delay);
    }
}

static void add_gap(tl_gpu *gpu, GPtrArray *by_track, const GArray *window, int64_t start,
                    int64_t end, const tl_launch *cause)
{
    int64_t idle = tl_intervals_within(window, start, end);
    gpu->idle_in_window += idle;
    if (!cause)
        return;

    gpu->idle_outside_spans += idle; /* until a span claims it */
    if (!by_track->pdata[cause->track])
        by_track->pdata[cause->track] = tl_intervals_new();
    tl_intervals_add_within(by_track->pdata[cause->track], start, end, window);
}

/* By track: the gaps that work launched from there put an end to. NULL where there are none. The
 * gap after all work goes to the thread that launched the last. */
static GPtrArray *gaps_by_launching_thread(tl_gpu *gpu, const tl_table *table,
                                           const GPtrArray *work, const GArray *window)
{
    GPtrArray *by_track = g_ptr_array_new();
    int64_t busy_until = INT64_MIN;

    g_ptr_array_set_size(by_track, (int)table->source->catalog->tracks->len);
    for (guint i = 0; i < work->len; i++) {
        const tl_row *row = row_at(work, i);
        if (row->start > busy_until)
            add_gap(gpu, by_track, window, busy_until, row->start, row->launch);
        busy_until = MAX(busy_until, row->end);
    }
    add_gap(gpu, by_track, window, busy_until, INT64_MAX, row_at(work, work->len - 1)->launch);

    for (guint track = 0; track < by_track->len; track++)
        if (by_track->pdata[track])
            tl_intervals_seal(by_track->pdata[track]);
    return by_track;
}

/* The span that has last counted idle time for a name, on a track. */
typedef struct {
    uint32_t track, name;
    const tl_row *last;
} claim;

/* Idle time counts once for a name, however deep it recurses. Rows come in order of start. */
static int64_t claim_idle_time(tl_groups *claims, const tl_row *row, const GArray *gaps)
{
    claim *before = tl_groups_row(claims, &(claim){row->track, row->name});
    int64_t start = before->last ? MAX(row->start, before->last->end) : row->start;
    if (start >= row->end)
        return 0;

    before->last = row;
    return tl_intervals_within(gaps, start, row->end);
}

/* It holds idle time only by way of the spans inside it, as the outer frames of a stack do. */
static bool is_wrapper(const tl_idle_cause *cause)
{
    return cause->idle_innermost < cause->idle / 100;
}

static int compare_idle_causes(const void *left, const void *right)
{
    const tl_idle_cause *a = left, *b = right;
    return is_wrapper(a) != is_wrapper(b) ? TL_ORDER(is_wrapper(a), is_wrapper(b))
                                          : TL_ORDER(b->idle, a->idle);
}

static GArray *window_of(tl_gpu *gpu, const tl_table *table, const GArray *steps)
{
    GArray *window = tl_intervals_new();
    for (guint i = 0; i < steps->len; i++)
        tl_intervals_add(window, g_array_index(steps, tl_step, i).start,
                         g_array_index(steps, tl_step, i).end);
    tl_intervals_seal(window);

    gpu->is_window_of_steps = tl_intervals_length(window) > 0;
    if (!gpu->is_window_of_steps) {
        tl_intervals_add(window, table->device_start, table->device_end);
        tl_intervals_seal(window);
    }
    gpu->window = tl_intervals_length(window);
    return window;
}

static void find_idle_causes(tl_gpu *gpu, const tl_table *table, const GPtrArray *work,
                             const GArray *steps)
{
    g_autoptr(GArray) window = window_of(gpu, table, steps);
    g_autoptr(GPtrArray) gaps_by_track = gaps_by_launching_thread(gpu, table, work, window);
    tl_groups *causes = tl_groups_new(sizeof(uint32_t), sizeof(tl_idle_cause));
    tl_groups *claims = tl_groups_new(offsetof(claim, last), sizeof(claim));

    for (const tl_row *row = table->rows; row < table->rows + table->count; row++) {
        const GArray *gaps = gaps_by_track->pdata[row->track];
        int64_t idle = gaps ? tl_intervals_within(gaps, row->start, row->end) : 0;
        if (idle == 0)
            continue;

        tl_idle_cause *cause = tl_groups_row(causes, &row->name);
        cause->idle += claim_idle_time(claims, row, gaps);
        cause->idle_innermost += idle;
        if (row->parent)
            ((tl_idle_cause *)tl_groups_row(causes, &row->parent->name))->idle_innermost -= idle;
        else
            gpu->idle_outside_spans -= idle;
    }

    gpu->idle_outside_spans = MAX(gpu->idle_outside_spans, 0); /* spans that do not nest overlap */
    gpu->idle_causes = tl_groups_finish(causes, compare_idle_causes);
    g_ptr_array_unref(tl_groups_finish(claims, NULL));
    for (guint track = 0; track < gaps_by_track->len; track++)
        g_clear_pointer(&gaps_by_track->pdata[track], g_array_unref);
}

tl_gpu *tl_analyse_gpu(const tl_table *table, const GArray *steps)
{
    if (table->device_start > table->device_end)
        return NULL;

    g_autoptr(GPtrArray) work = g_ptr_array_new();
    for (size_t i = 0; i < table->count; i++)
        if (tl_is_device_work(table->rows[i].kind))
            g_ptr_array_add(work, &table->rows[i]);
    g_ptr_array_sort(work, compare_starts);

    tl_gpu *gpu = g_new(tl_gpu, 1);
    *gpu = (tl_gpu){time_of(table, work), time_by_device(table, work), gaps_by_stream(table, work)};
    add_launches(gpu, work);
    find_idle_causes(gpu, table, work, steps);
    return gpu;
}

void tl_gpu_free(tl_gpu *gpu)
{
    g_ptr_array_unref(gpu->devices);
    g_ptr_array_unref(gpu->streams);
    g_ptr_array_unref(gpu->idle_causes);
    g_free(gpu);
}
