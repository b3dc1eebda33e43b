#include "capture/step_marker.h"
#include "tests/capture/describe.h"
#include "tests/capture/script.h"

static void assert_visits(tl_source *source, const char *expected)
{
    g_autoptr(GPtrArray) lines = describe_walk(source, NULL, IN_FULL);
    g_ptr_array_add(lines, NULL);
    g_autofree char *text = g_strjoinv("\n", (char **)lines->pdata);
    assert_text(text, expected);
}

static void add_plain_spans(void *sums, const tl_plain_span *spans, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *(uint64_t *)sums += (spans[i].name + 1) * (uint64_t)(spans[i].duration + 1) *
                             (uint64_t)(2 * spans[i].self + 1);
}

static void add_span(void *sums, const tl_span *span)
{
    add_plain_spans(sums, &(tl_plain_span){tl_span_duration(span), span->self, span->name}, 1);
}

Test(walking, in_bulk_gives_the_same_spans_as_one_by_one)
{
    for (uint32_t seed = 0; seed < 50; seed++) {
        g_autoptr(script) made = script_random(seed, 200);
        uint64_t sums[2] = {0};
        tl_totals slow = tl_walk(&made->source, &(tl_visitor){add_span, .context = &sums[0]});
        tl_totals fast =
            tl_walk(&made->source,
                    &(tl_visitor){add_span, .plain_spans = add_plain_spans, .context = &sums[1]});
        assert_equal(sums[1], sums[0]);
        cr_assert_arr_eq(&fast, &slow, sizeof slow, "the totals differ with seed %u", seed);
    }
}

Test(walking, invents_no_duration_across_a_loss)
{
    g_autoptr(script) made = script_new();
    SCRIPT(made, script_thread(made, 1, 2, ""), BEGIN(0, "outer"), BEGIN(10, "lost its end"),
           EVENT(LOSS, 6), EVENT(LOST_END, 0), EVENT(LOST_BEGIN, 0), BEGIN(500, "inner"), END(510),
           END(520), END(600));
    assert_visits(&made->source, "1/2: host inner from 500 fate 0 self 10 depth 2 until 510\n"
                                 "1/2: host lost its end from 10 fate 3 self 0 depth 1 until 10\n"
                                 "1/2: host outer from 0 fate 0 self 590 depth 0 until 600\n"
                                 "1/2: lost 1 at 10\n"
                                 "1/2: lost 6 at 10");

    tl_totals totals = tl_walk(&made->source, &(tl_visitor){0});
    assert_equal(totals.spans, 2);
    assert_equal(totals.lost_events, 7);
}

Test(walking, counts_spans_with_one_end_as_cut_and_those_too_deep_as_lost)
{
    g_autoptr(script) made = script_new();
    uint32_t thread = script_thread(made, 1, 2, "");
    SCRIPT(made, thread, END(1), BEGIN(2, "paused"), EVENT(CUT, 0), ASYNC_END(3, 1));
    for (int i = 0; i < TL_MAX_DEPTH + 5; i++)
        SCRIPT(made, thread, BEGIN(4, "deep"));
    for (int i = 0; i < TL_MAX_DEPTH + 5; i++)
        SCRIPT(made, thread, END(5));

    tl_totals totals = tl_walk(&made->source, &(tl_visitor){0});
    assert_equal(totals.cut_spans, 3);
    assert_equal(totals.spans, TL_MAX_DEPTH);
    assert_equal(totals.lost_events, 5);
}

Test(walking, pairs_a_detached_span_whose_end_is_read_first)
{
    g_autoptr(script) made = script_new();
    SCRIPT(made, script_thread(made, 1, 3, ""), ASYNC_END(70, 5));
    SCRIPT(made, script_thread(made, 1, 2, ""), BEGIN_AS(TL_KIND_ASYNC, 20, "request"), DETACH(5));
    assert_visits(&made->source, "1/2: async request from 20 fate 0 self 50 depth 0 until 70\n"
                                 "1/2: async request from 20 fate 4 self 0 depth 0 until 20");
}

Test(step_marker, makes_steps_of_the_outermost_matches_in_place_of_any_others)
{
    script *made = script_new();
    SCRIPT(made, script_thread(made, 1, 2, ""), STEP(0, 77), BEGIN(10, "get"),
           BEGIN(11, "get more"), END(12), END(20), BEGIN(21, "put"), END(22), STEP_END(23),
           BEGIN(30, "get all"), END(45));
    g_autoptr(tl_source) marked = tl_source_with_steps(&made->source, "get*");

    for (int reading = 0; reading < 2; reading++)
        assert_visits(marked, "1/2: host get all from 30 fate 0 self 15 depth 0 until 45\n"
                              "1/2: host get from 10 fate 0 self 9 depth 0 until 20\n"
                              "1/2: host get more from 11 fate 0 self 1 depth 1 until 12\n"
                              "1/2: host put from 21 fate 0 self 1 depth 0 until 22\n"
                              "1/2: step 0 'get' from 10 fate 0 until 20\n"
                              "1/2: step 1 'get all' from 30 fate 0 until 45");
}

static void note_place(void *text, const tl_span *span)
{
    g_string_append_printf(text, "%" PRId64 ":%" PRId64 ":%" PRId64 " ", span->start,
                           span->step ? span->step->number : -1,
                           span->launch ? span->launch->start : -1);
}

/* Each span as its start, its step and the start of its launch. */
static void assert_places(script *made, const char *expected)
{
    g_autoptr(tl_index) index = tl_index_build(&made->source);
    g_autoptr(GString) text = g_string_new(NULL);
    made->source.filter = &(tl_filter){INT64_MIN, INT64_MAX, .index = index};
    tl_walk(&made->source, &(tl_visitor){note_place, .context = text});
    made->source.filter = NULL;
    assert_text(text->str, expected);
}

Test(index, puts_device_work_in_the_step_of_its_launch_and_other_threads_by_time)
{
    g_autoptr(script) made = script_new();
    SCRIPT(made, script_stream(made, 1, 0, 7), BEGIN_AS(TL_KIND_KERNEL, 150, "late"),
           ARG("correlation", 4), END(160), BEGIN_AS(TL_KIND_KERNEL, 170, "orphan"),
           ARG("correlation", 5), END(180));
    SCRIPT(made, script_thread(made, 1, 2, ""), STEP(0, 1), BEGIN_AS(TL_KIND_API, 10, "launch"),
           ARG("correlation", 4), END(20), STEP_END(100), STEP(100, 2), STEP_END(200));
    SCRIPT(made, script_thread(made, 1, 3, ""), BEGIN(100, "load"), END(110), BEGIN(200, "after"),
           END(210));
    assert_places(made, "150:1:10 170:-1:-1 10:1:-1 100:2:-1 200:-1:-1 ");
}

Test(index, goes_by_thread_where_steps_overlap)
{
    g_autoptr(script) made = script_new();
    SCRIPT(made, script_thread(made, 1, 2, ""), STEP(0, 1), BEGIN(60, "a"), END(70), STEP_END(100));
    SCRIPT(made, script_thread(made, 1, 3, ""), STEP(50, 2), BEGIN(61, "a"), END(70),
           STEP_END(150));
    SCRIPT(made, script_thread(made, 1, 4, ""), BEGIN(62, "a"), END(70));
    assert_places(made, "60:1:-1 61:2:-1 62:-1:-1 ");
}

Test(index, lends_no_span_of_a_thread_that_makes_steps_to_the_step_of_another)
{
    g_autoptr(script) made = script_new();
    SCRIPT(made, script_thread(made, 1, 2, ""), STEP(0, 1), STEP_END(100));
    SCRIPT(made, script_thread(made, 1, 3, ""), BEGIN(61, "a"), END(70), STEP(200, 2),
           STEP_END(300));
    SCRIPT(made, script_thread(made, 1, 4, ""), BEGIN(62, "a"), END(70));
    assert_places(made, "61:-1:-1 62:1:-1 ");
}
