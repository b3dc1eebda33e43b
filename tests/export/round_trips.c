/* Exports that tapline itself reads back: tap and chrome. */
#include "capture/formats/export.h"
#include "tests/capture/describe.h"
#include "tests/export/samples.h"

#include <unistd.h>

SANDBOXED_SUITE(export_tap);
SANDBOXED_SUITE(export_chrome);

#define ASSERT_SAME(command, one, other, key, ...)                                                 \
    assert_same_json(ARGV(TAPLINE, command, one, "--json", ##__VA_ARGS__),                         \
                     ARGV(TAPLINE, command, other, "--json", ##__VA_ARGS__), key)

static void assert_tap_is_the_same(const char *path)
{
    EXPORT(path, "out.tap");
    ASSERT_SAME("info", path, "out.tap", NULL);
    ASSERT_SAME("report", path, "out.tap", NULL);
}

Test(export_tap, of_every_real_trace_gives_the_same_info_and_report)
{
    g_autofree char *list = trace_path("expected.json");
    g_autoptr(json_t) expected = json_load_file(list, 0, NULL);
    json_t *files = json_object_get(expected, "files");
    cr_assert_gt(json_object_size(files), 0);

    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at)) {
        g_autofree char *path = trace_path(json_object_iter_key(at));
        assert_tap_is_the_same(path);
    }
}

Test(export_tap, of_a_damaged_capture_still_says_so)
{
    g_autoptr(script) made = script_random(1, 100);
    script_save(made, "a.tap", 5);
    cr_assert(truncate("a.tap", 6000) == 0);
    assert_tap_is_the_same("a.tap");
    assert_tapline(0, "Incomplete: the recording is cut off", "export", "out.tap");
}

Test(export_tap, keeps_odd_text_loss_and_open_spans)
{
    save_awkward_capture("a.tap");
    assert_tap_is_the_same("a.tap");
}

Test(export_tap, with_a_filter_holds_just_what_passes)
{
    for (uint32_t seed = 0; seed < 60; seed++) {
        g_autoptr(script) made = script_random(seed, 100);
        int64_t end = script_end_time(made);
        const tl_filter filter = {
            seed & 1 ? end / 4 : INT64_MIN, seed & 2 ? end / 2 : INT64_MAX, .by_pid = seed & 4,
            tl_catalog_process(made->source.catalog, 1)->pid, seed & 8 ? "op[12]*" : NULL};
        made->source.filter = &filter;

        tl_totals totals;
        FILE *file = fopen("out.tap", "wbe");
        cr_assert(tl_export_tap(&made->source, file, &totals, NULL));
        fclose(file);

        g_autoptr(tl_source) read = open_source("out.tap");
        assert_same_lines(describe_walk(read, NULL, FINISHED_AND_OPEN),
                          describe_walk(&made->source, &filter, FINISHED_AND_OPEN), DECIMAL(seed));
        assert_equal(read->catalog->notes->len, 0); /* so no time went back */

        /* A span that passes may lose its end after the filter's times. */
        uint64_t n_lost = tl_walk(read, &(tl_visitor){0}).lost_events;
        cr_assert(filter.until < INT64_MAX ? n_lost >= totals.lost_events
                                           : n_lost == totals.lost_events);
    }
}

Test(export_tap, of_3_steps_in_100_holds_just_those)
{
    g_autoptr(script) made = script_new();
    uint32_t thread = script_thread(made, 1, 1, "");
    SCRIPT(made, thread, BEGIN(0, "train"));
    for (int64_t i = 1; i <= 100; i++)
        SCRIPT(made, thread, STEP(100 * i, i), BEGIN(100 * i, "work"), END(101 * i),
               STEP_END(101 * i));
    script_save(made, "a.tap", 10);

    EXPORT("a.tap", "out.tap", "--step", "40-42");
    g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");
    assert_equal(length_at(report, "steps"), 3);
    assert_equal(length_at(report, "ops"), 1);
    assert_equal(int_at(row_named(report, "ops", "work"), "total_ns"), 40 + 41 + 42);
}

#define OPS                                                                                        \
    "select name, kind, count(*), sum(dur), sum(self), sum(step), count(launch), sum(open),"       \
    " sum(device), sum(stream) from span where kind != 'step' and name not glob 'tapline: *'"      \
    " group by 1, 2"
#define STEPS "select step, dur from span where kind = 'step' order by 1, 2"

static void assert_chrome_is_the_same(const char *path)
{
    EXPORT(path, "out.json");
    g_autoptr(json_t) strict = json_load_file("out.json", JSON_REJECT_DUPLICATES, NULL);
    cr_assert(strict, "the export of %s is not JSON", path);
    ASSERT_SAME("query", path, "out.json", NULL, OPS);
    ASSERT_SAME("query", path, "out.json", NULL, STEPS);
}

Test(export_chrome, of_the_inference_example_gives_the_same_ops_and_steps)
{
    record_example("a.tap");
    assert_chrome_is_the_same("a.tap");
}

Test(export_chrome, of_kineto_traces_gives_the_same_ops_steps_and_kernels)
{
    static const char *const names[] = {"kineto_a100_sync.json.gz", "kineto_a100_ddp.json.gz",
                                        "kineto_2020_array.json.gz"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = trace_path(names[i]);
        assert_chrome_is_the_same(path);
        ASSERT_SAME("report", path, "out.json", "gpu");
    }
}

Test(export_chrome, of_kinetos_memory_events_gives_their_counters_once)
{
    cr_assert(g_file_set_contents(
        "in.json",
        "[{\"ph\":\"i\",\"name\":\"[memory]\",\"pid\":1,\"tid\":1,\"ts\":5,\"args\":"
        "{\"Device Type\":0,\"Total Allocated\":64,\"Total Reserved\":128}}]",
        -1, NULL));
    EXPORT("in.json", "out.json");
    assert_equal(total_in("out.json", "samples"), 2);
    ASSERT_SAME("report", "in.json", "out.json", "counters");
}

Test(export_chrome, of_an_xspace_gives_the_same_steps_and_kernels)
{
    g_autofree char *path = trace_path("tf_v100.xplane.pb");
    EXPORT(path, "out.json");
    ASSERT_SAME("query", path, "out.json", NULL, STEPS);
    ASSERT_SAME("query", path, "out.json", NULL,
                "select name, count(*), sum(dur), count(launch) from span where kind = 'kernel'"
                " group by 1");
}

Test(export_chrome, is_strict_json_that_keeps_odd_text_and_which_twin_is_the_parent)
{
    save_awkward_capture("a.tap");
    EXPORT("a.tap", "out.json");
    g_autoptr(json_t) trace = json_load_file("out.json", JSON_REJECT_DUPLICATES, NULL);
    const json_t *args =
        json_object_get(row_named(trace, "traceEvents", odd_text_made_valid()), "args");
    assert_text(text_at(args, odd_text_made_valid()), odd_text_made_valid());

    g_autoptr(json_t) report = TAPLINE_JSON("report", "out.json");
    assert_equal(int_at(row_named(report, "ops", "outer twin"), "self_ns"), 0);
    assert_equal(int_at(row_named(report, "ops", "inner twin"), "self_ns"), 20);
}

Test(export_chrome, keeps_adjacent_10_ns_spans_exact_in_wall_time)
{
    g_autoptr(script) made = script_ticking(10);
    script_save(made, "a.tap", 0);

    EXPORT("a.tap", "out.json");
    ASSERT_SAME("info", "a.tap", "out.json", "start_wall_ns");
    ASSERT_SAME("query", "a.tap", "out.json", NULL,
                "select ts - (select min(ts) from span), dur, depth from span order by 1");
}

Test(export_chrome, writes_picoseconds_with_six_decimals)
{
    g_autoptr(script) made = script_new();
    made->source.header->tick_ps = 1;
    SCRIPT(made, script_thread(made, 1, 1, ""), BEGIN(1, "tick"), END(1235));
    script_save(made, "a.tap", 0);

    g_autoptr(outcome) result =
        run_to_end(ARGV(TAPLINE, "export", "a.tap", "--format", "chrome", "-o", "-"));
    assert_contains(result->out, "\"baseTimeNanoseconds\":1789999000000000000,");
    assert_contains(result->out, "\"ts\":1000123456.789001,\"dur\":0.001234,");
}
