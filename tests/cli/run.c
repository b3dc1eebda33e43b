#include "tests/support/sandbox.h"

#define FLOOD BUILD_DIR "/bench/flood_tapline"

SANDBOXED_SUITE(run);

static void assert_records_exactly(int64_t spans, const char *threads)
{
    g_autofree char *count = g_strdup_printf("%" G_GINT64_FORMAT, spans);
    sandbox_start_daemon();

    g_autoptr(outcome) ran = run_to_end(
        ARGV(TAPLINE, "run", "--strict", "-o", "out.tap", "--", FLOOD, count, threads, "0"));
    cr_assert(ran->status == 0, "%s", ran->err);

    g_autoptr(json_t) info = TAPLINE_JSON("info", "out.tap");
    assert_equal(int_at(info, "spans"), spans);
    assert_equal(int_at(info, "open_spans"), 0);
    assert_equal(int_at(info, "cut_spans"), 0);
    assert_equal(int_at(info, "lost_events"), 0);
    cr_assert(json_is_true(json_object_get(info, "complete")));
}

Test(run, records_every_span_of_a_program_that_lives_a_moment)
{
    assert_records_exactly(100, "1");
}

Test(run, records_fifty_million_spans_from_one_thread)
{
    assert_records_exactly(50000000, "1");
}

Test(run, records_fifty_million_spans_from_eight_threads)
{
    assert_records_exactly(50000000, "8");
}
