/* Each op that has FLOPs, beside the most that the hardware could do with it. */
#pragma once
#include "analysis/peaks.h"
#include "analysis/summary.h"
#include "analysis/table.h"

typedef struct {
    const char *name;
    uint64_t count;
    tl_work work;
    int64_t time; /* of the device work that it launched, if it launched any; otherwise its own */
    bool is_on_device;
} tl_roofline_op;

/* By time. The second is for a capture with no device, and no shapes to estimate from. */
GPtrArray *tl_roofline_of_table(const tl_table *table);
GPtrArray *tl_roofline_of_summary(const tl_summary *summary);

/* What cannot be known is 0. */
typedef struct {
    double gflops_per_s, gb_per_s, flops_per_byte;
    double compute_use, memory_use; /* shares of the peaks */
    double attainable_gflops_per_s;
    const char *bound_by; /* "compute", "memory" or NULL */
} tl_roofline_point;

tl_roofline_point tl_roofline_place(tl_work work, double seconds, const tl_peaks *peaks);
