#include "analysis/histogram.h"

#include <glib.h>
#include <math.h>

void tl_histogram_clear(tl_histogram *histogram)
{
    g_free(histogram->buckets);
    *histogram = (tl_histogram){0};
}

void tl_histogram_widen(tl_histogram *histogram, uint32_t bucket)
{
    if (histogram->n_buckets == 0)
        *histogram = (tl_histogram){.min = INT64_MAX, .first_bucket = bucket};

    uint32_t first = MIN(bucket, histogram->first_bucket);
    uint32_t end = MAX(bucket + 1, histogram->first_bucket + histogram->n_buckets);
    uint64_t *buckets = g_new0(uint64_t, end - first);

    for (uint32_t i = 0; i < histogram->n_buckets; i++)
        buckets[histogram->first_bucket - first + i] = histogram->buckets[i];
    g_free(histogram->buckets);
    histogram->buckets = buckets;
    histogram->first_bucket = first;
    histogram->n_buckets = end - first;
}

static int64_t middle_of(uint32_t bucket)
{
    uint32_t shift = MAX(bucket >> TL_HISTOGRAM_BITS, 1) - 1;
    uint64_t lowest = (uint64_t)(bucket - (shift << TL_HISTOGRAM_BITS)) << shift;
    return (int64_t)(lowest + (UINT64_C(1) << shift) / 2);
}

int64_t tl_histogram_percentile(const tl_histogram *histogram, double fraction)
{
    uint64_t rank = (uint64_t)ceil(fraction * (double)histogram->count), seen = 0;
    for (uint32_t i = 0; rank < histogram->count && i < histogram->n_buckets; i++) {
        seen += histogram->buckets[i];
        if (seen >= rank)
            return CLAMP(middle_of(histogram->first_bucket + i), histogram->min, histogram->max);
    }
    return histogram->max;
}
