#include "common/clock.h"
#include "common/stack.h"
#include "tests/agent/gatord.h"

static gatord *server;
static child *puppet;
static const observer *seen;

static void start_capture(void)
{
    sandbox_enter();
    server = gatord_listen();
    puppet = gatord_start_puppet(server);
    seen = server->timeline;
    gatord_set_timeline(server, true);
}

static void end_capture(void)
{
    child_free(puppet);
    gatord_free(server);
    sandbox_leave();
}

TestSuite(plain_spans, .init = start_capture, .fini = end_capture, .timeout = TEST_TIMEOUT);

/* The server reads while the puppet works. */
static void run_to_exit(const char *lines)
{
    child_send(puppet, "%s\nexit", lines);
    gatord_await_close(server);
    puppet_finish(puppet);
}

Test(plain_spans, nest_and_are_stamped_with_the_raw_clock_and_the_thread)
{
    const int64_t tolerance = TL_MS, before = tl_now();
    puppet_do(puppet, "begin outer; begin inner; work 5; end; end");
    const int64_t after = tl_now();
    gatord_catch_up(server);

    const observed_entity *outer = observer_span(seen, "outer", 0);
    const observed_entity *inner = observer_span(seen, "inner", 0);
    cr_assert(outer->start <= inner->start && inner->end <= outer->end);
    cr_assert_geq((int64_t)(inner->end - inner->start), 5 * TL_MS - tolerance);
    cr_assert((int64_t)outer->start > before - tolerance &&
              (int64_t)outer->end < after + tolerance);
    assert_equal(outer->start_thread, puppet->pid);
    assert_text(outer->type, "workload_execution");
}

Test(plain_spans, belong_to_an_inference_for_each_step)
{
    run_to_exit("step_begin 7\nspans a 1\nstep_begin -8\nspans a 1\nstep_end\nspans a 1");

    assert_equal(observer_count(seen, "inference"), 2);
    assert_text(observed_tag(observer_span(seen, "a", 0)->parent, "index"), "7");
    assert_text(observed_tag(observer_span(seen, "a", 1)->parent, "index"), "-8");
    cr_assert_null(observer_span(seen, "a", 2)->parent);
}

Test(plain_spans, carry_their_arguments_as_tags)
{
    run_to_exit("begin a\nint i -5\nuint u -1\ndouble d 0.25\nstring s caf%C3%A9\nflops 12\n"
                "string - nameless\nstring empty\nend");

    const observed_entity *span = observer_span(seen, "a", 0);
    assert_text(observed_tag(span, "i"), "-5");
    assert_text(observed_tag(span, "u"), "18446744073709551615");
    assert_text(observed_tag(span, "d"), "0.25");
    assert_text(observed_tag(span, "s"), "caf\\xC3\\xA9");
    assert_text(observed_tag(span, "flops"), "12");
    assert_text(observed_tag(span, "empty"), "");
}

Test(plain_spans, have_a_decimal_point_in_any_locale)
{
    if (!puppet_do(puppet, "locale de_DE.UTF-8"))
        cr_skip_test("it needs the locale de_DE.UTF-8");
    run_to_exit("begin a\ndouble d 0x1p-2\nend");
    assert_text(observed_tag(observer_span(seen, "a", 0), "d"), "0.25");
}

Test(plain_spans, keep_their_name_and_type_whatever_their_arguments_are_called)
{
    run_to_exit("begin a\nstring type f32\nstring name weights\nint " TL_LOSS_LABEL " 9\nend");

    const observed_entity *span = observer_span(seen, "a", 0);
    assert_text(span->type, "workload_execution");
    assert_text(observed_tag(span, "arg.type"), "f32");
    assert_text(observed_tag(span, "arg.name"), "weights");
    assert_equal(seen->lost, 0);
}

Test(plain_spans, have_names_that_the_wire_allows)
{
    run_to_exit("spans %FF%FE 1\nspans - 1\nspans layer 1");

    assert_equal(observer_count(seen, "\\xFF\\xFE"), 1);
    assert_equal(observer_count(seen, "<Unnamed>"), 1);
    assert_equal(observer_count(seen, "layer"), 1);
}

Test(plain_spans, are_of_no_length_for_instants)
{
    run_to_exit("instant mark");
    assert_equal(observer_span(seen, "mark", 0)->end, observer_span(seen, "mark", 0)->start);
}

Test(plain_spans, may_end_on_another_thread)
{
    run_to_exit("begin outer\nasync_begin request\nend\nend_elsewhere 1");

    const observed_entity *request = observer_span(seen, "request", 0);
    cr_assert_neq(request->end_thread, request->start_thread);
    cr_assert_geq(request->end, observer_span(seen, "outer", 0)->end);
}

Test(plain_spans, all_arrive_from_a_burst_that_ends_in_exit)
{
    run_to_exit("spans burst 300000");
    assert_equal(observer_count(seen, "burst"), 300000);
    assert_equal(seen->lost, 0);
}

Test(plain_spans, all_arrive_from_many_threads)
{
    run_to_exit("threads a 1000 64");
    assert_equal(observer_count(seen, "a"), 64000);
    assert_equal(seen->lost, 0);
}

Test(plain_spans, are_counted_as_lost_if_the_server_stalls)
{
    puppet_do(puppet, "begin outer; spans a 400000; end");
    gatord_catch_up(server);

    cr_assert_gt(seen->lost, 0);
    assert_equal(observer_count(seen, "a") + observer_count(seen, "outer") + seen->lost, 400001);
}

Test(plain_spans, are_counted_as_lost_if_they_nest_too_deep)
{
    run_to_exit("nest a 5000");
    assert_equal(observer_count(seen, "a"), TL_MAX_DEPTH);
    assert_equal(seen->lost, 5000 - TL_MAX_DEPTH);
}

Test(plain_spans, do_not_finish_across_a_time_when_the_timeline_was_off)
{
    puppet_do(puppet, "spans a 1; step_begin 1; begin cut; async_begin cut");
    gatord_set_timeline(server, false);
    puppet_do(puppet, "end; spans a 5; begin unseen");
    gatord_set_timeline(server, true);
    run_to_exit("end\nasync_end 1\nstep_end\nspans a 1");

    assert_equal(observer_count(seen, "a"), 2);
    assert_equal(seen->n_messages[TL_MESSAGE_EVENT], 2 * 2 + 3);
}
