/* What each step's time went to. At each moment the highest activity takes it, on whichever thread
 * or device, so the parts add up to the step exactly. */
#pragma once
#include "analysis/table.h"

typedef struct {
    int64_t of[TL_ACTIVITY_COUNT];
} tl_times;

typedef struct {
    const tl_step *step;
    tl_times times;
    uint64_t n_kernels; /* that it launched, whenever they ran */
    int64_t kernel_time;
} tl_step_breakdown;

typedef struct {
    GHashTable *by_step; /* a step's id to its tl_step_breakdown */
    tl_times sum;        /* over those steps */
    int64_t step_time;

    /* Device compute by precision, inside a step's span or not. 16 bits wins where both run. */
    int64_t compute_16, compute_32;
} tl_breakdown;

/* `steps` are finished ones, by start, all of whose spans are in the table. */
tl_breakdown *tl_break_down(const tl_table *table, const tl_step *steps, size_t n_steps);
void tl_breakdown_free(tl_breakdown *breakdown);

static inline const tl_step_breakdown *tl_breakdown_of(const tl_breakdown *breakdown,
                                                       const tl_step *step)
{
    return breakdown ? g_hash_table_lookup(breakdown->by_step, &step->id) : NULL;
}
