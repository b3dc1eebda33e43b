#include "daemon/client_clock.h"

#include "common/clock.h"
#include "tests/support/check.h"

#include <stdlib.h>

TestSuite(client_clock, .timeout = TEST_TIMEOUT);

Test(client_clock, a_monotonic_one_is_followed_through_hours_of_drift)
{
    client_clock clock = {0};
    int64_t last = 0;
    for (int64_t second = 100; second < 30000; second++) {
        int64_t raw = second * TL_SECOND, monotonic = raw + 5 * TL_SECOND + second * 50 * TL_US;
        int64_t time = client_clock_convert_at(&clock, (uint64_t)monotonic, raw, monotonic);
        cr_assert(llabs(time - raw) < 2 * TL_MS && time > last);
        last = time;
    }
}

Test(client_clock, our_own_and_that_of_an_old_recording_are_left_as_they_are)
{
    client_clock own = {0}, old = {0};
    for (int64_t raw = 100 * TL_SECOND; raw < 200 * TL_SECOND; raw += TL_SECOND) {
        assert_equal(client_clock_convert_at(&own, (uint64_t)raw, raw, 2 * raw), raw);
        assert_equal(client_clock_convert_at(&old, (uint64_t)raw / 3, raw, 2 * raw), raw / 3);
    }
}
