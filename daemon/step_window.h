/* Lets through only what one process does during a number of whole steps.
 *
 * Threads are read one after another, so a step's edge may be learned after events that follow it
 * on other threads. Batches are therefore held back for one round, then cut by time. */
#pragma once
#include "capture/tap_writer.h"

typedef struct step_window step_window;

/* *shared_start is when the recording's first step began, in any process; it starts as INT64_MAX.
 * So workers that make no steps of their own are recorded from then on too. */
step_window *step_window_new(uint64_t n_steps, int64_t *shared_start, tl_tap_input *to);
/* Passes on what it still holds. Returns when the last step ended, or INT64_MAX. */
int64_t step_window_close(step_window *self);

void step_window_add(step_window *self, const tl_batch *batch);
void step_window_end_round(step_window *self);

bool step_window_has_steps(const step_window *self);
bool step_window_is_done(const step_window *self);
