/* What changed between two captures, and what is only noise. docs/diff.md gives the method.
 *
 * Times are in nanoseconds. A change is a fraction: 0.1 is 10% slower. NAN stands for unknown. */
#pragma once
#include "analysis/diff_profile.h"

#define TL_RELEVANT_CHANGE 0.05

typedef enum {
    TL_SAME,
    TL_UNCLEAR, /* the noise could hide a change of twice TL_RELEVANT_CHANGE */
    TL_TOO_FEW,
    TL_SLOWER,
    TL_FASTER,
    TL_NEW,
    TL_GONE,
} tl_verdict;

typedef struct {
    double raw;            /* as measured */
    double own, low, high; /* beyond what its neighbours did, with its interval */
    tl_verdict verdict;
} tl_change;

typedef struct {
    uint64_t calls;
    double calls_per_step;
    double undisturbed, mean; /* for a step or for a call, whichever is compared */
} tl_diff_side;

typedef struct {
    const char *name;
    tl_span_kind kind;
    bool is_per_step;
    tl_diff_side a, b;
    tl_change change;
    double effect; /* the time gained or lost: in a step or, without steps, in all of B */
    double share;  /* of B's work */
} tl_op_diff;

typedef enum {
    TL_ON_HOST,
    TL_ON_DEVICE,
    TL_PLACE_COUNT,
} tl_place;

typedef struct {
    tl_profile *a, *b;
    bool has_steps;  /* both do */
    tl_op_diff step; /* its `calls` are steps */
    tl_change mean_step;
    tl_change common[TL_PLACE_COUNT]; /* what most ops did alike; TL_TOO_FEW with few ops */
    GArray *ops; /* tl_op_diff: those that changed first, then the rest; each by effect */
} tl_diff;

/* Each source needs a filter with an index, and must outlive the result. */
tl_diff *tl_diff_new(tl_source *a, tl_source *b);
void tl_diff_free(tl_diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_diff, tl_diff_free)

/* Whether it is slower beyond the noise, and by more than `limit`. */
bool tl_change_exceeds(const tl_change *change, double limit);

const char *tl_verdict_name(tl_verdict verdict);

static inline bool tl_verdict_is_change(tl_verdict verdict)
{
    return verdict >= TL_SLOWER;
}
