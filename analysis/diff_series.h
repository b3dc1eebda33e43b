/* A fair sample of a long run of durations, in order and in bounded memory.
 *
 * Each duration has a position: its step, or its place among the calls. Those at one position make
 * one sample. Positions may come in any order. All zeros is an empty series. */
#pragma once
#include "analysis/diff_statistics.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GArray *slots;
    uint32_t shift; /* 1 << shift positions in a row compete for a slot */
    uint64_t count; /* of durations, kept or not */
} tl_series;

void tl_series_add(tl_series *series, uint64_t position, int64_t ns);
void tl_series_clear(tl_series *series);

/* The fewest samples that a stretch has, and at least 1. */
uint32_t tl_series_batch_size(const tl_series *series);

/* For each stretch, the logarithm of the time for a call that `fraction` of its samples beat. */
tl_batches tl_series_batches(const tl_series *series, double fraction);

/* What all the samples are multiples of, which is the clock's resolution if there are enough. */
int64_t tl_series_grain(const tl_series *series);
