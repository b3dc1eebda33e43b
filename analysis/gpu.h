/* What the GPUs' time went to, and what kept them idle. Device work is kernels, copies and memsets.
 */
#pragma once
#include "analysis/table.h"

typedef struct {
    int64_t span; /* from the first work's start to the last one's end */
    int64_t idle, compute;
    int64_t communication, overlapped; /* the second with compute */
    uint64_t n_communication_kernels;
} tl_gpu_time;

typedef struct {
    int32_t device;
    tl_gpu_time time;
} tl_device_time;

/* The gaps between one stream's work, by cause. */
typedef struct {
    uint32_t track;
    int64_t host_wait;   /* the next was launched only after the last had ended */
    int64_t kernel_wait; /* under 30 us: the cost of going from one to the next */
    int64_t other;       /* such as waiting for another stream */
} tl_stream_gaps;

/* Idle time during which a host span was open, on the thread that launched the next work. */
typedef struct {
    uint32_t name;
    int64_t idle;
    int64_t idle_innermost; /* with no other span open inside it */
} tl_idle_cause;

typedef struct {
    tl_gpu_time time;   /* of all devices together: idle is when none works */
    GPtrArray *devices; /* tl_device_time, the busiest first */
    GPtrArray *streams; /* tl_stream_gaps */

    /* Idle time is explained within the steps, if they take time, and else within the span. */
    bool is_window_of_steps;
    int64_t window, idle_in_window;
    GPtrArray *idle_causes;     /* tl_idle_cause, by idle, with mere wrappers last */
    int64_t idle_outside_spans; /* where the launching thread is known */

    /* From the end of a launch to the start of its work. A long delay mostly means a full queue. */
    uint64_t n_launched, n_without_launch;
    int64_t total_delay, longest_delay;
} tl_gpu;

/* NULL if the table has no device work in range. */
tl_gpu *tl_analyse_gpu(const tl_table *table, const GArray *steps);
void tl_gpu_free(tl_gpu *gpu);
