/* Durations, counted in buckets narrow enough that any percentile is within 1%. It holds only the
 * buckets from its least value to its greatest. All zeros is an empty histogram. */
#pragma once
#include "common/macros.h"

#include <stdint.h>

typedef struct {
    uint64_t count;
    int64_t min, max;
    uint32_t first_bucket, n_buckets;
    uint64_t *buckets;
} tl_histogram;

enum {
    TL_HISTOGRAM_BITS = 6
};

void tl_histogram_clear(tl_histogram *histogram);
void tl_histogram_widen(tl_histogram *histogram, uint32_t bucket);

/* The value that `fraction` of them do not exceed, by nearest rank. 0 if there are none. */
int64_t tl_histogram_percentile(const tl_histogram *histogram, double fraction);

/* Values below 128 have a bucket each. Above that, each doubling has 64. */
static inline uint32_t tl_histogram_bucket(uint64_t value)
{
    uint32_t shift =
        63 - TL_HISTOGRAM_BITS - (uint32_t)__builtin_clzll(value | 1 << TL_HISTOGRAM_BITS);
    return (shift << TL_HISTOGRAM_BITS) + (uint32_t)(value >> shift);
}

static inline void tl_histogram_add(tl_histogram *histogram, int64_t value)
{
    value = TL_MAX(value, 0);
    uint32_t bucket = tl_histogram_bucket((uint64_t)value);
    if (tl_unlikely(bucket - histogram->first_bucket >= histogram->n_buckets))
        tl_histogram_widen(histogram, bucket);

    histogram->buckets[bucket - histogram->first_bucket]++;
    histogram->min = TL_MIN(histogram->min, value);
    histogram->max = TL_MAX(histogram->max, value);
    histogram->count++;
}
