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
    uint64_t n_with_flops; /* how many said, and their time */
    int64_t time_with_flops;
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
    bool is_detached;
} tl_open_span;

typedef struct {
    tl_totals totals;
    GPtrArray *ops; /* tl_op_stats of finished spans and instants: work first, by self time */
    uint64_t n_device_spans;
    double host_time, device_time; /* all the self time of work on each side */
    tl_histogram step_durations;
    tl_step longest_open_step; /* zeros if none */
    GArray *counters;   /* tl_counter_stats, at the catalog's indices; some may have no sample */
    GArray *open_spans; /* tl_open_span, by track, the outermost first */
    GArray *steps;      /* tl_step, finished, by start; only from tl_summarise() */

    /* Its own. */
    const tl_catalog *catalog;
    GPtrArray *ops_by_name[TL_KIND_COUNT];
    tl_index *index;
} tl_summary;

/* Walks the source. It also feeds `index` on the way, unless that is NULL. */
tl_summary *tl_summarise(tl_source *source, tl_index *index);

/* Or, in memory that does not grow with the steps: give a walk its visitor, and seal it to put its
 * lists in order. It can take more after that, and be sealed again. */
tl_summary *tl_summary_new(const tl_source *source);
tl_visitor tl_summary_visitor(tl_summary *summary);
void tl_summary_seal(tl_summary *summary, const tl_totals *totals);

void tl_summary_free(tl_summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_summary, tl_summary_free)

/* Whether such a span is time that a thread or a device spent, and so has a share of the whole. */
static inline bool tl_is_work(tl_span_kind kind)
{
    return kind == TL_KIND_HOST || kind == TL_KIND_API || tl_is_device_work(kind);
}
