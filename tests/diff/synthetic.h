/* Made-up runs of a model on a shared machine, the same for the same seed.
 *
 * Each call has log-normal noise, and now and then a stall with a heavy tail. The machine's speed
 * wanders from step to step, and differs between runs, as does each op's by a little. The first
 * steps are slow. Every third op runs on a small and a large input in each step. */
#pragma once
#include "analysis/diff.h"

enum {
    N_OPS = 20
};

typedef struct {
    uint32_t seed;
    int n_steps;
    bool hides_steps;
    bool is_quiet;           /* half the noise */
    double slowdown;         /* of everything */
    double slowdowns[N_OPS]; /* of "op0" and so on; with two inputs, of the large one only */
    int extra_calls[N_OPS];  /* in each step */
    const char *extra_op;    /* in each step, or NULL */
    int64_t pause;           /* in every fourth step */
} run_plan;

tl_source *simulate(const run_plan *plan);

typedef struct {
    tl_source *sources[2];
    tl_filter filters[2];
    tl_diff *diff;
} comparison;

comparison *compare_runs(const run_plan *a, const run_plan *b);
void comparison_free(comparison *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(comparison, comparison_free)

void save_run(const char *path, const run_plan *plan);
