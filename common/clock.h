/* Time. Everything is reported in nanoseconds of CLOCK_MONOTONIC_RAW, which is what gatord expects.
 * The agent stamps events with the processor's counter, and whoever reads them converts. */
#pragma once
#include "common/macros.h"

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define TL_US INT64_C(1000)
#define TL_MS INT64_C(1000000)
#define TL_SECOND INT64_C(1000000000)

typedef enum {
    TL_CLOCK_RAW,     /* a tick is a nanosecond */
    TL_CLOCK_COUNTER, /* the TSC or cntvct */
} tl_clock;

static inline int64_t tl_clock_ns(clockid_t id)
{
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * TL_SECOND + now.tv_nsec;
}

static inline int64_t tl_now(void)
{
    return tl_clock_ns(CLOCK_MONOTONIC_RAW);
}

static inline struct timespec tl_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / TL_SECOND, .tv_nsec = ns % TL_SECOND};
}

/* The counter where the kernel trusts it for its own clocks. */
tl_clock tl_clock_choose(void);
uint64_t tl_clock_ticks(tl_clock clock);

/* A line from ticks to nanoseconds, fitted to readings of both clocks. */
typedef struct {
    tl_clock clock;
    uint64_t origin_ticks, anchor_ticks;
    int64_t origin_ns, anchor_ns;
    int64_t slope;    /* nanoseconds a tick, with TL_SLOPE_BITS of fraction */
    uint32_t n_jumps; /* of one clock without the other */
} tl_timebase;

enum {
    TL_SLOPE_BITS = 54
};

void tl_timebase_init(tl_timebase *base, tl_clock clock);

/* Refits the line if it has strayed. Call it before converting ticks that are new. */
void tl_timebase_update(tl_timebase *base);

/* Good for weeks either way. Shifting first leaves the result in the product's upper word. */
static inline int64_t tl_timebase_duration(const tl_timebase *base, uint64_t ticks)
{
    return (int64_t)((__int128)(int64_t)(ticks << (64 - TL_SLOPE_BITS)) * base->slope >> 64);
}

static inline int64_t tl_timebase_ns(const tl_timebase *base, uint64_t ticks)
{
    return base->anchor_ns + tl_timebase_duration(base, ticks - base->anchor_ticks);
}
