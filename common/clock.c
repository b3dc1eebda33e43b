#include "common/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#define COUNTER_CLOCKSOURCE "tsc\n"
#elif defined(__aarch64__)
#define COUNTER_CLOCKSOURCE "arch_sys_counter\n"
#else
#error "tapline runs on x86-64 and aarch64"
#endif

#define SHORTEST_BASELINE (200 * TL_US)
#define TOLERATED_ERROR 100
#define OLDEST_ANCHOR (3600 * TL_SECOND)
#define JUMP (10 * TL_MS)

typedef struct {
    uint64_t ticks;
    int64_t ns, uncertainty;
} reading;

tl_clock tl_clock_choose(void)
{
    char source[32] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return TL_CLOCK_RAW;

    bool trusted =
        read(fd, source, sizeof source - 1) > 0 && strcmp(source, COUNTER_CLOCKSOURCE) == 0;
    close(fd);
    return trusted ? TL_CLOCK_COUNTER : TL_CLOCK_RAW;
}

uint64_t tl_clock_ticks(tl_clock clock)
{
    if (clock == TL_CLOCK_RAW)
        return (uint64_t)tl_now();
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

/* The tightest of a few tries, since any one of them may be interrupted. */
static reading read_both_clocks(void)
{
    reading best = {.uncertainty = INT64_MAX};
    for (int attempt = 0; attempt < 4; attempt++) {
        int64_t before = tl_now();
        uint64_t ticks = tl_clock_ticks(TL_CLOCK_COUNTER);
        int64_t width = tl_now() - before;
        if (width < best.uncertainty)
            best = (reading){ticks, before + width / 2, width};
    }
    return best;
}

void tl_timebase_init(tl_timebase *base, tl_clock clock)
{
    *base = (tl_timebase){.clock = clock};
    if (clock == TL_CLOCK_RAW) {
        base->slope = INT64_C(1) << TL_SLOPE_BITS;
        tl_timebase_update(base);
        return;
    }
    reading now = read_both_clocks();
    base->origin_ticks = now.ticks;
    base->origin_ns = now.ns;
}

void tl_timebase_update(tl_timebase *base)
{
    if (base->clock == TL_CLOCK_RAW) {
        base->anchor_ns = tl_now();
        base->anchor_ticks = (uint64_t)base->anchor_ns;
        return;
    }

    reading now = read_both_clocks();
    while (base->slope == 0 && now.ns - base->origin_ns < SHORTEST_BASELINE)
        now = read_both_clocks();

    int64_t error = llabs(tl_timebase_ns(base, now.ticks) - now.ns);
    if (error <= TOLERATED_ERROR + now.uncertainty && now.ns - base->anchor_ns < OLDEST_ANCHOR)
        return;

    /* A suspend or a migration moves one clock without the other, and says nothing of the rate. */
    bool jumped = now.ticks <= base->origin_ticks ||
                  (base->slope != 0 && error > JUMP + (now.ns - base->anchor_ns) / 1000);
    if (jumped) {
        base->n_jumps++;
        base->origin_ticks = now.ticks;
        base->origin_ns = now.ns;
    } else if (now.ns - base->origin_ns >= SHORTEST_BASELINE) {
        base->slope = (int64_t)(((__int128)(now.ns - base->origin_ns) << TL_SLOPE_BITS) /
                                (now.ticks - base->origin_ticks));
    }
    base->anchor_ticks = now.ticks;
    base->anchor_ns = now.ns;
}
