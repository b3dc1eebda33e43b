/* Prints the smallest step in which the processor's counter moves, in nanoseconds. It decides how
 * many bits a timestamp is worth, and so how small a capture can be. */
#include "common/clock.h"
#include "common/macros.h"

#include <stdio.h>

enum {
    READINGS = 1000000,
    WIDEST = 512
};

int main(void)
{
    tl_timebase base;
    tl_timebase_init(&base, tl_clock_choose());

    static unsigned seen[WIDEST];
    for (unsigned i = 0; i < READINGS; i++) {
        uint64_t before = tl_clock_ticks(base.clock);
        for (volatile unsigned spin = 0; spin < i % 64; spin++)
            continue;
        uint64_t ticks = tl_clock_ticks(base.clock) - before;
        seen[TL_MIN(ticks, WIDEST - 1)]++;
    }

    /* A coarse counter gives clusters of differences, one step apart; a fine one leaves no holes.
     */
    unsigned first = 0, last = 0, n_clusters = 0;
    for (unsigned ticks = 2; ticks < WIDEST - 1; ticks++) {
        if (seen[ticks] < READINGS / 1000 || (last && ticks - last < 4))
            continue;
        first = first ? first : ticks;
        last = ticks;
        n_clusters++;
    }
    double step = n_clusters > 1 ? (double)(last - first) / (n_clusters - 1) : 1;

    tl_timebase_update(&base);
    printf("%.1f\n", (step < 5 ? 1 : step) * (double)tl_timebase_duration(&base, 1000000) / 1e6);
    return 0;
}
