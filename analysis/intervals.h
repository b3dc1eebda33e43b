/* A set of moments: half-open intervals, added in any order, then sealed into their union. */
#pragma once
#include <glib.h>
#include <stdint.h>

typedef struct {
    int64_t start, end;
    int64_t before; /* once sealed: the length of all the earlier ones */
} tl_interval;

GArray *tl_intervals_new(void);
void tl_intervals_add(GArray *set, int64_t start, int64_t end);
void tl_intervals_seal(GArray *set);

/* Of sealed sets. */
int64_t tl_intervals_length(const GArray *set);
int64_t tl_intervals_extent(const GArray *set); /* from the first start to the last end */
int64_t tl_intervals_within(const GArray *set, int64_t start, int64_t end);
int64_t tl_intervals_overlap(const GArray *a, const GArray *b);

/* Adds to `set` the parts of an interval that lie in the sealed set `window`. */
void tl_intervals_add_within(GArray *set, int64_t start, int64_t end, const GArray *window);

static inline const tl_interval *tl_interval_at(const GArray *set, guint index)
{
    return &g_array_index(set, tl_interval, index);
}
