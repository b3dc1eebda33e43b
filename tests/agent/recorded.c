/* Each call of the API, from the agent through taplined to the report. */
#include "common/clock.h"
#include "tests/agent/puppeteer.h"

static void start_daemon(void)
{
    sandbox_enter();
    sandbox_start_daemon();
}

TestSuite(recorded, .init = start_daemon, .fini = sandbox_leave, .timeout = TEST_TIMEOUT);

static json_t *report_of(const char *script)
{
    g_autoptr(child) puppet = puppet_start_recorded("--strict");
    puppet_do(puppet, "%s", script);
    puppet_finish(puppet);
    return TAPLINE_JSON("report", "out.tap");
}

static json_t *element(const json_t *object, const char *key, size_t index)
{
    return json_array_get(json_object_get(object, key), index);
}

static void assert_times_add_up(void)
{
    int64_t before = tl_now();
    g_autoptr(json_t) report =
        report_of("begin outer; begin inner; work 20; end; spans inner 2; end");
    const json_t *outer = row_named(report, "ops", "outer"),
                 *inner = row_named(report, "ops", "inner");

    assert_equal(int_at(inner, "count"), 3);
    cr_assert_geq(int_at(inner, "total_ns"), 19 * TL_MS);
    cr_assert_lt(int_at(outer, "total_ns"), tl_now() - before);
    assert_equal(int_at(outer, "self_ns"), int_at(outer, "total_ns") - int_at(inner, "total_ns"));
}

Test(recorded, spans_have_their_times)
{
    assert_times_add_up();
}

Test(recorded, spans_have_their_times_on_the_raw_clock)
{
    setenv("TAPLINE_CLOCK", "raw", true);
    assert_times_add_up();
}

Test(recorded, work_steps_and_instants_are_counted)
{
    g_autoptr(json_t) report =
        report_of("step_begin 5; begin mm; flops 100; bytes 8; end; step_begin 6; "
                  "begin mm; flops 23; string shape 2x3; end; instant mark; step_end; step_end");

    assert_equal(int_at(row_named(report, "ops", "mm"), "flops"), 123);
    assert_equal(int_at(row_named(report, "ops", "mm"), "bytes"), 8);
    assert_equal(int_at(element(report, "steps", 0), "number"), 5);
    assert_equal(int_at(element(report, "steps", 1), "number"), 6);
    assert_equal(int_at(json_object_get(report, "info"), "steps"), 2);
    assert_equal(int_at(json_object_get(report, "info"), "instants"), 1);
}

Test(recorded, a_span_may_end_on_another_thread_and_a_stray_end_is_only_counted)
{
    g_autoptr(json_t) report =
        report_of("async_begin request; end; work 20; end_elsewhere 1; spans after 1");

    cr_assert_geq(int_at(row_named(report, "ops", "request"), "total_ns"), 19 * TL_MS);
    assert_equal(int_at(json_object_get(report, "info"), "spans"), 2);
    assert_equal(int_at(json_object_get(report, "info"), "cut_spans"), 1);
    assert_equal(json_array_size(json_object_get(report, "caveats")), 1);
}

Test(recorded, counters_keep_all_their_bits)
{
    g_autoptr(json_t) report = report_of(
        "counter c total; counter c total; add 0 0x4000000000000000; add 1 1; add_double 0 1.6; "
        "counter c level 1; set 2 -7; counter c heat 3; set 3 2; add_double 3 0.125");

    assert_equal(int_at(row_named(report, "counters", "total"), "total"), 0x4000000000000003);
    assert_equal(int_at(row_named(report, "counters", "level"), "last"), -7);
    cr_assert_eq(json_number_value(json_object_get(row_named(report, "counters", "heat"), "last")),
                 2.125);
}

Test(recorded, a_counter_for_each_core_names_its_device_and_set)
{
    g_autoptr(json_t) report =
        report_of("device npu 2; group pmu 1; counter hw cycles 0 - 1 1 2; add 0 5 1");
    const json_t *second = element(report, "counters", 1);

    assert_equal(int_at(second, "core"), 1);
    assert_equal(int_at(second, "total"), 5);
    assert_text(text_at(second, "device"), "npu");
    assert_text(text_at(second, "counter_set"), "pmu");
}

Test(recorded, entities_and_thread_names_are_in_the_capture)
{
    json_decref(report_of("entity network net; entity layer fc; label 2 backend cpu; "
                          "link 1 child 2; link 1 child 9; spans a 1; thread_name loader"));
    g_autoptr(json_t) info = TAPLINE_JSON("info", "out.tap");
    const json_t *process = element(info, "processes", 0),
                 *network = element(process, "entities", 0);

    assert_text(text_at(element(process, "threads", 0), "name"), "loader");
    assert_equal(json_array_size(json_object_get(network, "links")), 1);
    assert_equal(int_at(element(network, "links", 0), "to"), 2);
    assert_text(text_at(json_object_get(element(process, "entities", 1), "labels"), "backend"),
                "cpu");
}

Test(recorded, every_call_takes_null_and_zero)
{
    g_autoptr(json_t) report =
        report_of("thread_name; begin; int; string; end; instant; async_end; device; group; "
                  "counter; add; set; add_double; set_double; counter c n 0 - 9; add 1 1; "
                  "entity; label; link");

    assert_equal(int_at(json_object_get(report, "info"), "spans"), 1);
    assert_equal(json_array_size(json_object_get(report, "counters")), 0);
}

Test(recorded, any_bytes_make_a_name_that_a_strict_parser_reads)
{
    g_autoptr(GString) script = g_string_new("spans %FF%FE 1; spans ");
    g_autoptr(GString) ascii = g_string_new(NULL);
    g_autofree char *longest = g_strnfill(4093, 'x');

    for (int byte = 1; byte < 128; byte++) {
        g_string_append_printf(script, "%%%02X", byte);
        g_string_append_c(ascii, (char)byte);
    }
    g_string_append_printf(script, " 1; spans %s\U0001F600 1", longest);
    g_autoptr(json_t) report = report_of(script->str);

    assert_equal(count_of(report, ascii->str), 1);
    assert_equal(count_of(report, "\uFFFD\uFFFD"), 1);
    assert_equal(count_of(report, longest), 1);
}

Test(recorded, a_million_names_fit)
{
    g_autoptr(child) puppet = puppet_start_recorded("--strict");
    assert_equal(puppet_do(puppet, "names 1000000"), 1000000);
    puppet_finish(puppet);

    g_autoptr(json_t) info = TAPLINE_JSON("info", "out.tap");
    assert_equal(int_at(info, "spans"), 1000000);
}

static void assert_attaches_by(const char *transport, child *puppet)
{
    puppet_do(puppet, "counter c n; add 0 9");
    json_decref(TAPLINE_JSON("timeline", "on", "--all"));
    puppet_do(puppet, "await_recording 1; step_begin 3; begin mm; string type f32; flops 7; end; "
                      "step_end; threads a 1000 4; instant mark");

    g_autoptr(json_t) processes = TAPLINE_JSON("ps");
    g_autoptr(json_t) captures = TAPLINE_JSON("timeline", "off", "--all");
    g_autoptr(json_t) report = TAPLINE_JSON("report", text_at(json_array_get(captures, 0), "path"));
    assert_text(text_at(json_array_get(processes, 0), "transport"), transport);
    assert_equal(count_of(report, "a"), 4000);
    assert_equal(count_of(report, "mm"), 1);
    assert_equal(count_of(report, "mark"), 1);
    assert_equal(int_at(element(report, "steps", 0), "number"), 3);
    assert_equal(int_at(report, "lost_events"), 0);
    puppet_finish(puppet);
}

Test(recorded, memory_is_handed_over_after_the_ack_on_a_socket_that_was_named)
{
    setenv("TAPLINE_SOCKET", "run/agent.sock", true);
    g_autoptr(child) puppet = puppet_start();
    assert_attaches_by("rings", puppet);
}

Test(recorded, a_process_that_may_not_grow_a_file_falls_back_on_plain_pipe)
{
    g_autoptr(child) puppet = puppet_start_as(ARGV("prlimit", "--fsize=1000000", PUPPET));
    g_autoptr(json_t) listed = TAPLINE_JSON("ps");
    assert_contains(text_at(json_array_get(listed, 0), "agent"), "no shared memory");
    assert_attaches_by("pipe", puppet);
}
