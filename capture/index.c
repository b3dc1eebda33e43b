#include "capture/index.h"

#include "capture/hash.h"
#include "capture/walk.h"

/* Steps that run one after another may still overlap a little, by rounding. */
#define TOLERATED_OVERLAP 0.05

/* Steps by start: those of a track, of a process, or all. */
typedef struct {
    GPtrArray *steps;
    double total, overlap;
    int64_t latest_end;
} series;

typedef struct {
    uint32_t process;
    int64_t correlation;
    bool has_group;
    int64_t group;
    tl_launch launch;
} launch_entry;

struct tl_index {
    const tl_catalog *catalog;
    bool is_grouped;
    GArray *steps, *launches;
    GArray *by_track, *by_process;
    series all;
    GHashTable *by_number; /* in a grouped capture */
};

static void clear_series(void *pointer)
{
    g_clear_pointer(&((series *)pointer)->steps, g_ptr_array_unref);
}

static GArray *new_series_array(void)
{
    GArray *array = g_array_new(false, true, sizeof(series));
    g_array_set_clear_func(array, clear_series);
    return array;
}

tl_index *tl_index_new(const tl_source *source)
{
    tl_index *index = g_new(tl_index, 1);
    *index = (tl_index){source->catalog,
                        source->header->is_grouped,
                        g_array_new(false, false, sizeof(tl_step)),
                        g_array_new(false, false, sizeof(launch_entry)),
                        new_series_array(),
                        new_series_array(),
                        .by_number = g_hash_table_new(tl_int64_hash, g_int64_equal)};
    return index;
}

void tl_index_free(tl_index *index)
{
    g_array_unref(index->steps);
    g_array_unref(index->launches);
    g_array_unref(index->by_track);
    g_array_unref(index->by_process);
    clear_series(&index->all);
    g_hash_table_unref(index->by_number);
    g_free(index);
}

const GArray *tl_index_steps(const tl_index *index)
{
    return index->steps;
}

static uint32_t process_of(const tl_index *index, uint32_t track)
{
    return tl_catalog_track(index->catalog, track)->process;
}

static bool integer_arg(const tl_index *index, const tl_span *span, const char *key, int64_t *ret)
{
    return tl_arg_integer(tl_find_arg(index->catalog, span->args, span->n_args, key), ret);
}

void tl_index_add_step(tl_index *index, const tl_step *step)
{
    if (step->fate == TL_FATE_FINISHED || step->fate == TL_FATE_OPEN)
        g_array_append_vals(index->steps, step, 1);
}

void tl_index_add_span(tl_index *index, const tl_span *span)
{
    launch_entry entry = {.launch = {span->id, span->track, span->start, span->end}};
    if (span->kind != TL_KIND_API || span->fate == TL_FATE_DETACHED ||
        !integer_arg(index, span, TL_ARG_CORRELATION, &entry.correlation))
        return;

    entry.process = process_of(index, span->track);
    entry.has_group = integer_arg(index, span, TL_ARG_STEP, &entry.group);
    g_array_append_val(index->launches, entry);
}

static void extend(series *self, const tl_step *step)
{
    if (!self->steps)
        *self = (series){g_ptr_array_new(), .latest_end = step->start};

    g_ptr_array_add(self->steps, (void *)step);
    self->total += (double)step->end - (double)step->start;
    self->overlap += MAX(0, (double)MIN(self->latest_end, step->end) - (double)step->start);
    self->latest_end = MAX(self->latest_end, step->end);
}

static series *series_at(GArray *array, uint32_t at)
{
    g_array_set_size(array, MAX(array->len, at + 1));
    return &g_array_index(array, series, at);
}

static const series *find_series(const GArray *array, uint32_t at)
{
    const series *found = at < array->len ? &g_array_index(array, series, at) : NULL;
    return found && found->steps ? found : NULL;
}

static const tl_step *step_holding(const series *self, int64_t time)
{
    guint low = 0, high = self && self->steps ? self->steps->len : 0;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (((const tl_step *)self->steps->pdata[middle])->start <= time)
            low = middle + 1;
        else
            high = middle;
    }
    const tl_step *latest = low > 0 ? self->steps->pdata[low - 1] : NULL;
    return latest && time < latest->end ? latest : NULL;
}

static const series *series_of_process(const tl_index *index, uint32_t process)
{
    const series *own = find_series(index->by_process, process);
    return own ? own : &index->all;
}

const tl_step *tl_index_step_at(const tl_index *index, uint32_t process, int64_t time)
{
    return step_holding(series_of_process(index, process), time);
}

bool tl_index_steps_overlap(const tl_index *index, uint32_t process)
{
    const series *shared = series_of_process(index, process);
    return shared->overlap > TOLERATED_OVERLAP * shared->total;
}

static const tl_step *host_step(const tl_index *index, uint32_t track, int64_t start)
{
    uint32_t process = process_of(index, track);
    const series *own = find_series(index->by_track, track);
    return own || tl_index_steps_overlap(index, process) ? step_holding(own, start)
                                                         : tl_index_step_at(index, process, start);
}

static int compare_steps(const void *left, const void *right)
{
    return TL_ORDER(((const tl_step *)left)->start, ((const tl_step *)right)->start);
}

static int compare_launches(const void *left, const void *right)
{
    const launch_entry *a = left, *b = right;
    return a->process != b->process ? TL_ORDER(a->process, b->process)
                                    : TL_ORDER(a->correlation, b->correlation);
}

void tl_index_seal(tl_index *index)
{
    g_array_sort(index->steps, compare_steps);
    for (guint i = 0; i < index->steps->len; i++) {
        tl_step *step = &g_array_index(index->steps, tl_step, i);
        extend(series_at(index->by_track, step->track), step);
        extend(series_at(index->by_process, process_of(index, step->track)), step);
        extend(&index->all, step);
        if (index->is_grouped)
            g_hash_table_insert(index->by_number, &step->number, step);
    }

    g_array_sort(index->launches, compare_launches);
    for (guint i = 0; i < index->launches->len; i++) {
        launch_entry *entry = &g_array_index(index->launches, launch_entry, i);
        if (!index->is_grouped)
            entry->launch.step = host_step(index, entry->launch.track, entry->launch.start);
        else if (entry->has_group)
            entry->launch.step = g_hash_table_lookup(index->by_number, &entry->group);
    }
}

static const tl_launch *find_launch(const tl_index *index, const tl_span *span)
{
    launch_entry key = {process_of(index, span->track)};
    guint at;
    if (!integer_arg(index, span, TL_ARG_CORRELATION, &key.correlation) ||
        !g_array_binary_search(index->launches, &key, compare_launches, &at))
        return NULL;
    return &g_array_index(index->launches, launch_entry, at).launch;
}

void tl_index_place(const tl_index *index, tl_span *span)
{
    bool is_on_device = tl_catalog_track(index->catalog, span->track)->is_device;
    int64_t group;

    span->launch = is_on_device ? find_launch(index, span) : NULL;
    if (index->is_grouped)
        span->step = integer_arg(index, span, TL_ARG_STEP, &group)
                         ? g_hash_table_lookup(index->by_number, &group)
                         : NULL;
    else if (is_on_device)
        span->step = span->launch ? span->launch->step : NULL;
    else
        span->step = host_step(index, span->track, span->start);
}

static void on_step(void *index, const tl_step *step)
{
    tl_index_add_step(index, step);
}

static void on_span(void *index, const tl_span *span)
{
    tl_index_add_span(index, span);
}

tl_index *tl_index_build(tl_source *source)
{
    const tl_filter *filter = g_steal_pointer(&source->filter);
    tl_index *index = tl_index_new(source);

    tl_walk(source, &(tl_visitor){on_span, on_step, .plain_spans = tl_ignore_plain_spans,
                                  .context = index});
    tl_index_seal(index);
    source->filter = filter;
    return index;
}
