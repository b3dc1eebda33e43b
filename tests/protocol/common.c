#include "common/clock.h"
#include "common/number.h"
#include "tests/protocol/wire.h"

#include <math.h>

Test(common, text_is_shortened_between_characters)
{
    const size_t sizes[] = {0, 1, 1, 3, 3, 3, 3, 7, 7};
    for (size_t limit = 0; limit < G_N_ELEMENTS(sizes); limit++)
        assert_equal(tl_text_shorten("a\u00E9\U0001F600", limit).size, sizes[limit]);
    assert_equal(tl_text_shorten(NULL, 9).size, 0);
}

Test(common, rounding_saturates_and_takes_nan_as_zero)
{
    assert_equal(tl_nearest_integer(2.5), 3);
    assert_equal(tl_nearest_integer(-2.5), -3);
    assert_equal(tl_nearest_integer(1e30), INT64_MAX);
    assert_equal(tl_nearest_integer(-INFINITY), INT64_MIN);
    assert_equal(tl_nearest_integer(NAN), 0);
}

static void assert_tells_the_time(tl_timebase *base)
{
    int64_t before = tl_now();
    uint64_t ticks = tl_clock_ticks(base->clock);
    int64_t after = tl_now();

    tl_timebase_update(base);
    int64_t converted = tl_timebase_ns(base, ticks);
    cr_assert(converted > before - TL_MS && converted < after + TL_MS);
}

Test(common, ticks_become_the_time_of_the_raw_clock_even_after_one_clock_jumped)
{
    tl_timebase base;
    tl_timebase_init(&base, TL_CLOCK_RAW);
    assert_tells_the_time(&base);

    tl_timebase_init(&base, tl_clock_choose());
    assert_tells_the_time(&base);
    if (base.clock == TL_CLOCK_COUNTER) {
        const int64_t slope = base.slope;
        base.anchor_ns -= 3600 * TL_SECOND;
        base.origin_ns -= 3600 * TL_SECOND;
        assert_tells_the_time(&base);
        assert_equal(base.slope, slope);
    }
}
