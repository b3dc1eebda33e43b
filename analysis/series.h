/* Counters over time, in fixed memory. Each column keeps the least and the greatest sample that
 * falls in it, so no peak is smoothed away. */
#pragma once
#include "analysis/summary.h"

enum {
    TL_SERIES_COLUMNS = 240
};

typedef struct {
    uint32_t counter;
    struct {
        double low, high; /* scaled; low > high if it has no sample */
    } columns[TL_SERIES_COLUMNS];
} tl_series;

typedef struct {
    GPtrArray *all;     /* tl_series, in the catalog's order */
    uint64_t n_varying; /* the counters that would have one if there were room */

    /* Its own. */
    const tl_summary *summary;
    GHashTable *by_counter;
} tl_series_set;

/* For the first `most` counters whose value changes. The columns divide the summary's time. */
tl_series_set *tl_series_set_new(const tl_summary *summary, size_t most);
void tl_series_set_free(tl_series_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_series_set, tl_series_set_free)

void tl_series_set_add(tl_series_set *set, const tl_sample *sample);
