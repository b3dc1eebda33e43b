#include "analysis/series.h"

#include <math.h>

static tl_series *series_new(uint32_t counter)
{
    tl_series *series = g_new(tl_series, 1);
    series->counter = counter;
    for (size_t i = 0; i < TL_SERIES_COLUMNS; i++) {
        series->columns[i].low = INFINITY;
        series->columns[i].high = -INFINITY;
    }
    return series;
}

tl_series_set *tl_series_set_new(const tl_summary *summary, size_t most)
{
    tl_series_set set = {g_ptr_array_new_with_free_func(g_free), 0, summary,
                         g_hash_table_new(NULL, NULL)};

    for (guint i = 0; i < summary->counters->len; i++) {
        const tl_counter_stats *stats = &g_array_index(summary->counters, tl_counter_stats, i);
        if (stats->samples == 0 || stats->min.integer == stats->max.integer)
            continue;
        if (set.n_varying++ >= most)
            continue;
        tl_series *series = series_new(i);
        g_ptr_array_add(set.all, series);
        g_hash_table_insert(set.by_counter, GUINT_TO_POINTER(i), series);
    }
    return g_memdup2(&set, sizeof set);
}

void tl_series_set_free(tl_series_set *set)
{
    g_hash_table_unref(set->by_counter);
    g_ptr_array_unref(set->all);
    g_free(set);
}

static size_t column_at(const tl_totals *totals, int64_t time)
{
    double offset = (double)(time - totals->first_time);
    double column = offset * TL_SERIES_COLUMNS / (double)MAX(tl_totals_duration(totals), 1);
    return (size_t)CLAMP(column, 0, TL_SERIES_COLUMNS - 1);
}

void tl_series_set_add(tl_series_set *set, const tl_sample *sample)
{
    tl_series *series = g_hash_table_lookup(set->by_counter, GUINT_TO_POINTER(sample->counter));
    if (!series)
        return;

    const tl_counter *counter = tl_catalog_counter(set->summary->catalog, sample->counter);
    const double value = tl_counter_scaled(counter, sample->value);
    if (!isfinite(value))
        return;

    const size_t at = column_at(&set->summary->totals, sample->time);
    series->columns[at].low = MIN(series->columns[at].low, value);
    series->columns[at].high = MAX(series->columns[at].high, value);
}
