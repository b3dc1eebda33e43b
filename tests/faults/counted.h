/* A program whose true progress outlives it:
 *
 *   counted FILE PAUSE_US
 *
 * Once it is being recorded, each of its threads opens a span, "outer", and then makes steps for
 * ever, with a pause after each. It prints "ready" when all have begun, and exits when its input
 * ends. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>

enum {
    COUNTED_THREADS = 2,
    COUNTED_SPANS_A_STEP = 20,
};

/* What FILE holds, by thread: how many begins and ends inside "outer" have returned. A thread's
 * name is its index. */
typedef struct {
    _Atomic uint64_t n_calls[COUNTED_THREADS];
} counted_truth;
