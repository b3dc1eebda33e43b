/* Why the slowest step was slower than the median one: the self time of each name in both. */
#pragma once
#include "capture/walk.h"

enum {
    TL_SLOWEST,
    TL_MEDIAN
};

typedef struct {
    uint32_t name;
    uint32_t
        kind; /* tl_span_kind; TL_KIND_COUNT for time in which the step's thread was in no span */
    uint64_t count[2];
    int64_t self[2];
} tl_step_difference;

typedef struct {
    const tl_step *steps[2];
    GPtrArray *differences; /* the greatest growth first */
} tl_step_comparison;

/* `steps` are finished ones, at least one, and are borrowed. The source's filter must have an
 * index. It reads only those steps' blocks, where the source can skip. */
tl_step_comparison *tl_compare_steps(tl_source *source, const GArray *steps);
void tl_step_comparison_free(tl_step_comparison *comparison);

bool tl_has_device_tracks(const tl_source *source);

/* Narrows the times of `filter` to those steps, if nothing of theirs can start outside them. */
bool tl_narrow_to_steps(tl_filter *filter, const tl_source *source, const tl_step *first,
                        const tl_step *last);

static inline int64_t tl_growth(const tl_step_difference *difference)
{
    return difference->self[TL_SLOWEST] - difference->self[TL_MEDIAN];
}
