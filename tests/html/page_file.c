/* The page's file, and the data in it. */
#include "tests/analysis/reports.h"
#include "tests/html/pages.h"

SANDBOXED_SUITE(page_file);

static void save_one_span(void)
{
    g_autoptr(json_t) trace = json_array();
    trace_span(trace, "only", 1, 0, 10);
    trace_save(trace);
}

Test(page_file, prints_its_path_and_is_replaced_only_by_force)
{
    save_one_span();
    g_autoptr(outcome) first = run_to_end(ARGV(TAPLINE, "report", TRACE, "--html", PAGE));
    assert_text(first->out, PAGE "\n");

    assert_tapline(1, "it exists", "report", "not read.json", "--html", PAGE);
    assert_tapline(1, "not read.json", "report", "not read.json", "--html", PAGE, "--force");
    json_decref(data_of_page());
    make_page(TRACE, "--force");
}

Test(page_file, a_failure_is_named_and_leaves_nothing_behind)
{
    save_one_span();
    assert_tapline(1, "passes the filters", "report", TRACE, "--html", PAGE, "--name", "other");
    assert_tapline(2, "--json", "report", TRACE, "--html", PAGE, "--json");
    cr_assert_not(g_file_test(PAGE, G_FILE_TEST_EXISTS));

    assert_tapline(1, "the file that is to be read", "report", TRACE, "--html", TRACE, "--force");
    assert_tapline(1, "cannot write /dev/full", "report", TRACE, "--html", "/dev/full");
}

Test(page_file, one_slow_step_and_one_high_sample_survive_among_thousands)
{
    g_autoptr(json_t) trace = json_array();
    for (int i = 0; i < 5000; i++) {
        trace_step(trace, i, i * 100, i == 1234 ? 90 : 10);
        trace_sample(trace, "level", i * 100, i == 1234 ? 77 : i == 4321 ? -5 : 1);
    }
    trace_save(trace);
    make_page(TRACE);
    g_autoptr(json_t) data = data_of_page();

    assert_equal(number_in(data, "steps.per_bar"), 25);
    assert_text(text_at(json_at(data, "steps.rows.49"), "number"), "1234");
    assert_equal(number_in(data, "series.rows.0.points.59.2"), 77);
    assert_equal(number_in(data, "series.rows.0.points.207.1"), -5);
}

Test(page_file, a_timeline_has_its_late_kernels_and_marks_those_of_other_steps)
{
    g_autoptr(json_t) trace = json_array();
    trace_step(trace, 1, 0, 100);
    trace_kernel(trace, "first", 7, 10, 90, 50);
    trace_step(trace, 2, 100, 200);
    trace_kernel(trace, "second", 7, 110, 400, 30);
    trace_save(trace);
    make_page(TRACE);
    g_autoptr(json_t) data = data_of_page();

    /* Its own kernel, its launch, and the other step's kernel. */
    assert_equal(number_in(data, "timelines.0.total"), 3);
    assert_equal(number_in(data, "timelines.0.rows.0.3"), 0);
    assert_equal(number_in(data, "timelines.0.rows.0.4"), 300000);
    assert_equal(number_in(data, "timelines.0.rows.2.3"), 1);
    assert_equal(number_in(data, "timelines.0.rows.2.4"), -10000);
}

Test(page_file, the_filters_hold_for_the_charts_too)
{
    g_autoptr(json_t) trace = json_array();
    trace_span(trace, "outer", 1, 0, 100);
    trace_span(trace, "wanted", 1, 10, 20);
    trace_save(trace);
    make_page(TRACE, "--name", "wanted");
    g_autoptr(json_t) data = data_of_page();

    assert_equal(number_in(data, "flame.total"), 2);
    assert_equal(number_in(data, "flame.rows.0.4"), 20000);
    assert_equal(number_in(data, "timelines.0.total"), 1);
}

Test(page_file, a_recording_of_the_example_has_its_steps_spans_and_counters)
{
    sandbox_start_daemon();
    assert_tapline(0, "saved", "run", "-o", "app.tap", "--", BUILD_DIR "/examples/inference", "1");
    make_page("app.tap");
    g_autoptr(json_t) data = data_of_page();

    /* The longest span of a step is the one around the whole network. */
    const size_t name = (size_t)number_in(data, "timelines.0.rows.0.1");
    assert_text(json_string_value(json_at(json_array_get(json_at(data, "names"), name), "0")),
                "infer");
    cr_assert(number_in(data, "timelines.0.rows.0.5") <=
              number_in(data, "step_stats.slowest.dur_ns"));
    assert_equal(number_in(data, "counters.total"), 3);
    assert_equal(number_in(data, "flame.rows.1.3"), number_in(data, "steps.total"));
}
