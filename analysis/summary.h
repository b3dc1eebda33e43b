/* Where the time went: statistics for each name, the steps and the counters of a capture.
 * Counts and sums are exact. Times are in the source's ticks. */
#pragma once
#include "analysis/histogram.h"
#include "capture/walk.h"

typedef struct {
    uint32_t name;
    tl_span_kind kind;
    int64_t total, self;
    uint64_t flops, bytes;
    tl_histogram durations;
} tl_op_stats;

typedef struct {
    uint64_t samples;
    tl_number min, max, last, sum; /* in the counter's own type, before its multiplier */
    double real_sum;               /* for the mean: a sum of levels may not fit in 64 bits */
} tl_counter_stats;

typedef struct {
    uint32_t track, name, depth;
    int64_t start, end;
} tl_open_span;

typedef struct {
    tl_totals totals;
    GPtrArray *ops; /* tl_op_stats of finished spans and instants, by self time */
    GArray *steps;  /* tl_step, finished, by start */
    tl_histogram step_durations;
    GArray *counters;   /* tl_counter_stats, at the catalog's indices */
    GArray *open_spans; /* tl_open_span, by track, the outermost first */
} tl_summary;

tl_summary *tl_summarise(tl_source *source);
void tl_summary_free(tl_summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_summary, tl_summary_free)
