/* The spans that are most worth drawing on a timeline, in fixed memory. */
#pragma once
#include "capture/walk.h"

enum {
    TL_EXCERPT_DEPTH = 48 /* deeper spans are counted, and never kept */
};

typedef struct {
    int64_t start, end;
    uint32_t track, name;
    tl_span_kind kind;
    bool is_foreign; /* it ran during the step, but is no part of it */
    bool is_unfinished, is_detached;
} tl_excerpt_span;

typedef struct {
    const tl_step *step;
    GArray *spans;   /* the step's own before the foreign, and then the longest first */
    uint64_t n_seen; /* kept or not */
} tl_excerpt;

/* Keeps `most` spans of `step`, of what starts during it, and of device work that overlaps it. The
 * source's filter must then have an index. If `step` is NULL, it chooses from all the spans. */
tl_excerpt *tl_excerpt_of(tl_source *source, const tl_step *step, guint most);
void tl_excerpt_free(tl_excerpt *excerpt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_excerpt, tl_excerpt_free)
