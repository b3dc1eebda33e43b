#include "analysis/breakdown.h"

#include "analysis/groups.h"
#include "analysis/intervals.h"
#include "capture/hash.h"

/* The spans that count for one step, or for all of a process's. Set `a` of the list is when
 * anything from activity `a` up was going on, so an activity's own time is the difference between
 * two sets. */
typedef struct {
    uint64_t step_id; /* the key: one of these two */
    uint64_t process;
    GArray *at_least[TL_ACTIVITY_COUNT];
} scope;

/* Where steps follow one another, all that goes on during one explains it, also a device that still
 * works on the last. Where they overlap, or the source has grouped them, only its own spans do. */
static bool goes_by_time(const tl_table *table, uint32_t process)
{
    bool has_groups = table->source->header->is_grouped && tl_index_steps(table->index)->len > 0;
    return !has_groups && !tl_index_steps_overlap(table->index, process);
}

static scope *scope_of(const tl_table *table, tl_groups *scopes, uint32_t track,
                       const tl_step *step)
{
    uint32_t process = tl_catalog_track(table->source->catalog, track)->process;
    if (goes_by_time(table, process))
        return tl_groups_row(scopes, &(scope){0, process});
    return step ? tl_groups_row(scopes, &(scope){step->id}) : NULL;
}

static void add_to_scope(scope *self, const tl_row *row)
{
    if (!self->at_least[row->activity])
        self->at_least[row->activity] = tl_intervals_new();
    tl_intervals_add(self->at_least[row->activity], row->start, row->end);
}

static void seal_scope(scope *self)
{
    const GArray *higher = NULL;
    for (tl_activity activity = TL_ACTIVITY_COUNT - 1; activity > TL_ACTIVITY_UNKNOWN; activity--) {
        GArray *set = self->at_least[activity];
        if (!set)
            continue;
        if (higher)
            g_array_append_vals(set, higher->data, higher->len);
        tl_intervals_seal(set);
        higher = set;
    }
}

static tl_times times_within(const scope *self, int64_t start, int64_t end)
{
    tl_times times = {0};
    int64_t taken = 0;
    for (tl_activity activity = TL_ACTIVITY_COUNT - 1; activity > TL_ACTIVITY_UNKNOWN; activity--) {
        if (self->at_least[activity]) {
            times.of[activity] = tl_intervals_within(self->at_least[activity], start, end) - taken;
            taken += times.of[activity];
        }
    }
    times.of[TL_ACTIVITY_UNKNOWN] = (end - start) - taken;
    return times;
}

static void add_rows(const tl_table *table, tl_groups *scopes, tl_breakdown *result)
{
    for (const tl_row *row = table->rows; row < table->rows + table->count; row++) {
        bool adds_nothing = row->activity == TL_ACTIVITY_UNKNOWN ||
                            (row->parent && row->parent->activity >= row->activity &&
                             row->parent->step == row->step);
        scope *into = adds_nothing ? NULL : scope_of(table, scopes, row->track, row->step);
        if (into)
            add_to_scope(into, row);

        tl_step_breakdown *step = row->kind == TL_KIND_KERNEL && row->step
                                      ? g_hash_table_lookup(result->by_step, &row->step->id)
                                      : NULL;
        if (step) {
            step->n_kernels++;
            step->kernel_time += tl_row_duration(row);
        }
    }
}

tl_breakdown *tl_break_down(const tl_table *table, const tl_step *steps, size_t n_steps)
{
    tl_breakdown *result = g_new0(tl_breakdown, 1);
    tl_groups *groups = tl_groups_new(offsetof(scope, at_least), sizeof(scope));
    g_autofree const scope **scope_of_step = g_new(const scope *, n_steps);

    result->by_step = g_hash_table_new_full(tl_int64_hash, g_int64_equal, NULL, g_free);
    for (size_t i = 0; i < n_steps; i++) {
        g_hash_table_insert(result->by_step, (void *)&steps[i].id,
                            g_memdup2(&(tl_step_breakdown){&steps[i]}, sizeof(tl_step_breakdown)));
        scope_of_step[i] = scope_of(table, groups, steps[i].track, &steps[i]);
    }
    add_rows(table, groups, result);

    g_autoptr(GPtrArray) scopes = tl_groups_finish(groups, NULL);
    for (guint i = 0; i < scopes->len; i++) {
        seal_scope(scopes->pdata[i]);
        if (table->device_start < table->device_end) {
            tl_times all = times_within(scopes->pdata[i], table->device_start, table->device_end);
            result->compute_16 += all.of[TL_ACTIVITY_DEVICE_COMPUTE_16];
            result->compute_32 += all.of[TL_ACTIVITY_DEVICE_COMPUTE_32];
        }
    }

    for (size_t i = 0; i < n_steps; i++) {
        tl_step_breakdown *step = g_hash_table_lookup(result->by_step, &steps[i].id);
        step->times = times_within(scope_of_step[i], steps[i].start, steps[i].end);
        result->step_time += tl_step_duration(&steps[i]);
        for (tl_activity activity = 0; activity < TL_ACTIVITY_COUNT; activity++)
            result->sum.of[activity] += step->times.of[activity];
    }

    for (guint i = 0; i < scopes->len; i++)
        for (tl_activity activity = 0; activity < TL_ACTIVITY_COUNT; activity++)
            g_clear_pointer(&((scope *)scopes->pdata[i])->at_least[activity], g_array_unref);
    return result;
}

void tl_breakdown_free(tl_breakdown *breakdown)
{
    g_hash_table_unref(breakdown->by_step);
    g_free(breakdown);
}
