#include "analysis/excerpt.h"

#include "analysis/slowest.h"

typedef struct {
    tl_excerpt excerpt;
    guint most;
    bool is_full; /* so that the span at `most - 1` is the one to beat */
} chooser;

static int compare_worth(const void *left, const void *right)
{
    const tl_excerpt_span *a = left, *b = right;
    if (a->is_foreign != b->is_foreign)
        return TL_ORDER(a->is_foreign, b->is_foreign);
    return TL_ORDER(b->end - b->start, a->end - a->start);
}

static void keep_the_best(chooser *self)
{
    GArray *spans = self->excerpt.spans;
    g_array_sort(spans, compare_worth);
    self->is_full = spans->len >= self->most;
    g_array_set_size(spans, MIN(spans->len, self->most));
}

static bool is_during(const tl_span *span, const tl_step *step)
{
    return span->start < step->end && (span->start >= step->start ||
                                       (tl_is_device_work(span->kind) && span->end > step->start));
}

static void consider(void *context, const tl_span *span)
{
    chooser *self = context;
    const tl_step *step = self->excerpt.step;
    const bool is_foreign = step && !(span->step && span->step->id == step->id);
    if (span->fate == TL_FATE_DETACHED || span->kind == TL_KIND_PROFILER ||
        (is_foreign && !is_during(span, step)))
        return;

    GArray *spans = self->excerpt.spans;
    const tl_excerpt_span candidate = {
        .start = span->start,
        .end = span->end,
        .track = span->track,
        .name = span->name,
        .kind = span->kind,
        .is_foreign = is_foreign,
        .is_unfinished = span->fate != TL_FATE_FINISHED,
        .is_detached = span->is_detached,
    };
    self->excerpt.n_seen++;
    if (span->depth >= TL_EXCERPT_DEPTH ||
        (self->is_full &&
         compare_worth(&candidate, &g_array_index(spans, tl_excerpt_span, self->most - 1)) >= 0))
        return;

    g_array_append_val(spans, candidate);
    if (spans->len == 2 * self->most)
        keep_the_best(self);
}

tl_excerpt *tl_excerpt_of(tl_source *source, const tl_step *step, guint most)
{
    chooser self = {{step, g_array_new(false, false, sizeof(tl_excerpt_span))}, most};
    const tl_filter *original = source->filter;
    tl_filter narrow = original ? *original : TL_EVERYTHING;

    if (step && tl_narrow_to_steps(&narrow, source, step, step))
        source->filter = &narrow;
    tl_walk(source, &(tl_visitor){consider, .context = &self});
    source->filter = original;

    keep_the_best(&self);
    return g_memdup2(&self.excerpt, sizeof self.excerpt);
}

void tl_excerpt_free(tl_excerpt *excerpt)
{
    g_array_unref(excerpt->spans);
    g_free(excerpt);
}
