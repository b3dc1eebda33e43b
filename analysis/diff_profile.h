/* What a comparison needs of one capture. Times are in nanoseconds. */
#pragma once
#include "analysis/diff_series.h"
#include "capture/walk.h"

typedef struct {
    const char *name; /* the catalog's */
    tl_span_kind kind;
    double self, self_in_steps;
    tl_series in_steps;  /* self times, by step */
    tl_series elsewhere; /* those of the calls that are in no finished step, by call */
    double calls_in_batch[TL_MAX_BATCHES];
} tl_op_profile;

typedef struct {
    tl_totals totals;
    double duration;
    GPtrArray *ops;     /* tl_op_profile: one for each name and kind */
    GHashTable *op_set; /* the same */
    tl_series steps;
    double step_time, step_time_in_batch[TL_MAX_BATCHES];
} tl_profile;

/* Walks a source, whose filter must have an index if `by_step` is set. It borrows the names. */
tl_profile *tl_profile_new(tl_source *source, bool by_step);
void tl_profile_free(tl_profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_profile, tl_profile_free)

/* The op with the same name and kind, or NULL. */
const tl_op_profile *tl_profile_find(const tl_profile *profile, const tl_op_profile *like);

/* Divides the sum for each stretch of the steps by the steps in it. */
tl_batches tl_profile_per_step(const tl_profile *profile, const double *sums);

/* How many of a source's steps are finished and pass its filter, which must have an index. */
uint64_t tl_count_steps(const tl_source *source);
