#include "analysis/slowest.h"

#include "analysis/summary.h"
#include "capture/hash.h"

typedef struct {
    const tl_step *steps[2];
    bool is_wanted[2];  /* in this walk */
    int64_t covered[2]; /* by spans on the step's own thread */
    GHashTable *by_name;
    GPtrArray *differences;
} comparer;

static tl_step_difference *difference_of(comparer *self, uint32_t name, uint32_t kind)
{
    tl_step_difference key = {name, kind}, *found = g_hash_table_lookup(self->by_name, &key);
    if (!found) {
        found = g_memdup2(&key, sizeof key);
        g_hash_table_add(self->by_name, found);
        g_ptr_array_add(self->differences, found);
    }
    return found;
}

static void add_span(void *context, const tl_span *span)
{
    comparer *self = context;
    if (!span->step || span->fate != TL_FATE_FINISHED || !tl_is_work(span->kind))
        return;

    for (int which = TL_SLOWEST; which <= TL_MEDIAN; which++) {
        if (!self->is_wanted[which] || span->step->id != self->steps[which]->id)
            continue;
        tl_step_difference *difference = difference_of(self, span->name, span->kind);
        difference->count[which]++;
        difference->self[which] += span->self;
        if (span->track == span->step->track && !span->is_detached)
            self->covered[which] += span->self;
    }
}

bool tl_has_device_tracks(const tl_source *source)
{
    for (guint i = 0; i < source->catalog->tracks->len; i++)
        if (tl_catalog_track(source->catalog, i)->is_device)
            return true;
    return false;
}

bool tl_narrow_to_steps(tl_filter *filter, const tl_source *source, const tl_step *first,
                        const tl_step *last)
{
    if (source->header->is_grouped || tl_has_device_tracks(source))
        return false;

    filter->from = MAX(filter->from, first->start);
    filter->until = MIN(filter->until, last->end);
    return true;
}

static void read_steps(comparer *self, tl_source *source)
{
    const tl_filter *original = source->filter;
    tl_filter whole_steps = *original;
    whole_steps.until = INT64_MAX; /* a step that starts in the range may end after it */
    tl_filter narrow[2] = {whole_steps, whole_steps};
    bool are_apart = source->can_skip;

    for (int which = TL_SLOWEST; which <= TL_MEDIAN; which++)
        are_apart &=
            tl_narrow_to_steps(&narrow[which], source, self->steps[which], self->steps[which]);

    for (int walk = 0; walk < 1 + are_apart; walk++) {
        self->is_wanted[TL_SLOWEST] = !are_apart || walk == TL_SLOWEST;
        self->is_wanted[TL_MEDIAN] = !are_apart || walk == TL_MEDIAN;
        source->filter = are_apart ? &narrow[walk] : &whole_steps;
        tl_walk(source, &(tl_visitor){add_span, .context = self});
    }
    source->filter = original;
}

static int compare_durations(const void *a, const void *b)
{
    return TL_ORDER(tl_step_duration(*(const tl_step *const *)a),
                    tl_step_duration(*(const tl_step *const *)b));
}

static int compare_growth(const void *a, const void *b)
{
    return TL_ORDER(tl_growth(*(const tl_step_difference *const *)b),
                    tl_growth(*(const tl_step_difference *const *)a));
}

tl_step_comparison *tl_compare_steps(tl_source *source, const GArray *steps)
{
    g_autoptr(GPtrArray) by_duration = g_ptr_array_sized_new(steps->len);
    for (guint i = 0; i < steps->len; i++)
        g_ptr_array_add(by_duration, &g_array_index(steps, tl_step, i));
    g_ptr_array_sort(by_duration, compare_durations);

    g_autoptr(GHashTable) by_name = g_hash_table_new(tl_int64_hash, g_int64_equal);
    comparer self = {{by_duration->pdata[steps->len - 1], by_duration->pdata[(steps->len - 1) / 2]},
                     .by_name = by_name,
                     .differences = g_ptr_array_new_with_free_func(g_free)};
    read_steps(&self, source);

    /* This would mean nothing with spans left out by name or by a snapshot's start, or for a step
     * on a track of its own. */
    bool are_whole = MIN(self.steps[TL_SLOWEST]->start, self.steps[TL_MEDIAN]->start) >=
                     source->header->start_time;
    if (are_whole && !source->filter->name && !source->header->is_grouped) {
        tl_step_difference *outside = difference_of(&self, 0, TL_KIND_COUNT);
        for (int which = TL_SLOWEST; which <= TL_MEDIAN; which++)
            outside->self[which] =
                MAX(tl_step_duration(self.steps[which]) - self.covered[which], 0);
    }

    g_ptr_array_sort(self.differences, compare_growth);
    tl_step_comparison result = {{self.steps[TL_SLOWEST], self.steps[TL_MEDIAN]}, self.differences};
    return g_memdup2(&result, sizeof result);
}

void tl_step_comparison_free(tl_step_comparison *comparison)
{
    g_ptr_array_unref(comparison->differences);
    g_free(comparison);
}
