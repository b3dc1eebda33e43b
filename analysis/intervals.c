#include "analysis/intervals.h"

#include "common/macros.h"

GArray *tl_intervals_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(tl_interval));
}

void tl_intervals_add(GArray *set, int64_t start, int64_t end)
{
    if (start <= end)
        g_array_append_vals(set, &(tl_interval){start, end}, 1);
}

static int compare_starts(const void *a, const void *b)
{
    return TL_ORDER(((const tl_interval *)a)->start, ((const tl_interval *)b)->start);
}

void tl_intervals_seal(GArray *set)
{
    tl_interval *all = (tl_interval *)set->data, *last = NULL;
    g_array_sort(set, compare_starts);

    for (guint i = 0; i < set->len; i++) {
        if (last && all[i].start <= last->end) {
            last->end = MAX(last->end, all[i].end);
            continue;
        }
        int64_t before = last ? last->before + (last->end - last->start) : 0;
        last = last ? last + 1 : all;
        *last = (tl_interval){all[i].start, all[i].end, before};
    }
    g_array_set_size(set, last ? (guint)(last - all) + 1 : 0);
}

static guint count_starting_before(const GArray *set, int64_t time)
{
    guint low = 0, high = set->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (tl_interval_at(set, middle)->start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t length_until(const GArray *set, int64_t time)
{
    guint count = count_starting_before(set, time);
    const tl_interval *last = count > 0 ? tl_interval_at(set, count - 1) : NULL;
    return last ? last->before + (MIN(time, last->end) - last->start) : 0;
}

int64_t tl_intervals_length(const GArray *set)
{
    return length_until(set, INT64_MAX);
}

int64_t tl_intervals_extent(const GArray *set)
{
    return set->len > 0 ? tl_interval_at(set, set->len - 1)->end - tl_interval_at(set, 0)->start
                        : 0;
}

int64_t tl_intervals_within(const GArray *set, int64_t start, int64_t end)
{
    return length_until(set, end) - length_until(set, start);
}

int64_t tl_intervals_overlap(const GArray *a, const GArray *b)
{
    int64_t total = 0;
    for (guint i = 0; i < a->len; i++)
        total += tl_intervals_within(b, tl_interval_at(a, i)->start, tl_interval_at(a, i)->end);
    return total;
}

void tl_intervals_add_within(GArray *set, int64_t start, int64_t end, const GArray *window)
{
    for (guint i = count_starting_before(window, end);
         i-- > 0 && tl_interval_at(window, i)->end > start;)
        tl_intervals_add(set, MAX(start, tl_interval_at(window, i)->start),
                         MIN(end, tl_interval_at(window, i)->end));
}
