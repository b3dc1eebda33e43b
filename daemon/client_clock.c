#include "daemon/client_clock.h"

#include "common/clock.h"

#include <stdlib.h>

#define FRESH (10 * TL_MS)
#define TOLERATED_DRIFT TL_MS

enum {
    SLEW_DIVISOR = 1000 /* twice as fast as the kernel lets the clocks part */
};

static void identify(client_clock *self, uint64_t timestamp, int64_t raw, int64_t monotonic)
{
    uint64_t age_if_raw = (uint64_t)raw - timestamp;
    uint64_t age_if_monotonic = (uint64_t)monotonic - timestamp;
    bool is_monotonic = age_if_monotonic < age_if_raw && age_if_monotonic < FRESH;

    /* Where the two are close, it may be either, and ours must not be made to drift. */
    *self = (client_clock){true, is_monotonic && age_if_raw > 2 * FRESH,
                           is_monotonic ? raw - monotonic : 0, (int64_t)timestamp};
}

int64_t client_clock_convert_at(client_clock *self, uint64_t timestamp, int64_t raw,
                                int64_t monotonic)
{
    if (!self->is_known)
        identify(self, timestamp, raw, monotonic);

    /* Little by little, so that time never steps back. */
    int64_t drift = raw - monotonic - self->offset;
    int64_t most = TL_MAX((int64_t)timestamp - self->latest, 0) / SLEW_DIVISOR;
    if (self->drifts && llabs(drift) > TOLERATED_DRIFT)
        self->offset += TL_MAX(TL_MIN(drift, most), -most);
    self->latest = TL_MAX(self->latest, (int64_t)timestamp);
    return (int64_t)timestamp + self->offset;
}

int64_t client_clock_convert(client_clock *self, uint64_t timestamp)
{
    if (self->is_known && !self->drifts)
        return (int64_t)timestamp + self->offset;
    return client_clock_convert_at(self, timestamp, tl_now(), tl_clock_ns(CLOCK_MONOTONIC));
}
