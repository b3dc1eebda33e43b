/* Other profilers' traces against an independent count, HTA and TensorFlow: as they are, and as
 * .tap. */
#include "tests/analysis/reports.h"
#include "tests/support/traces.h"

SANDBOXED_SUITE(real_traces);

#define assert_same(report, path, expected, expected_path, scale, tolerance)                       \
    check_near(__FILE__, __LINE__, path, number_in(report, path),                                  \
               number_in(expected, expected_path) * (scale), tolerance)
#define assert_exact(report, path, expected, expected_path)                                        \
    assert_same(report, path, expected, expected_path, 1, 0)
#define assert_as_hta(report, path, expected, expected_path)                                       \
    assert_same(report, path, expected, expected_path, 1000, 10.5)
#define assert_as_tf(report, path, expected, expected_path, scale)                                 \
    assert_same(report, path, expected, expected_path, scale,                                      \
                1e-6 * (scale)*number_in(expected, expected_path))

typedef void checker(const json_t *report, const json_t *expected);

static void check_both_ways(const char *name, checker *check, const char *option)
{
    g_autofree char *path = trace_path(name);
    g_autoptr(json_t) expected = trace_expects(name, NULL);

    json_decref(TAPLINE_JSON("export", path, "--format", "tap", "-o", "copy.tap"));
    const char *const files[] = {path, "copy.tap"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(json_t) report = TAPLINE_JSON("report", files[i], option);
        check(report, expected);
    }
}

static void check_streams(const json_t *report, const json_t *expected, double scale,
                          double tolerance)
{
    const json_t *streams = json_at(report, "gpu.streams");
    assert_equal(json_array_size(streams), json_object_size(expected));

    for (size_t i = 0; i < json_array_size(streams); i++) {
        const json_t *ours = json_array_get(streams, i);
        g_autofree char *key = g_strdup_printf("%" PRId64, int_at(ours, "stream"));
        const json_t *theirs = json_object_get(expected, key);
        assert_same(ours, "host_wait_ns", theirs, "host_wait", scale, tolerance);
        assert_same(ours, "kernel_wait_ns", theirs, "kernel_wait", scale, tolerance);
        assert_same(ours, "other_ns", theirs, "other", scale, tolerance);
    }
}

static void check_count(const json_t *report, const json_t *expected)
{
    const json_t *count = json_at(expected, "count"), *time = json_at(count, "gpu_time"),
                 *launch = json_at(count, "launch");
    const char *key;
    json_t *value;

    json_object_foreach((json_t *)time, key, value)
        assert_exact(json_at(report, "gpu"), key, time, key);
    json_object_foreach((json_t *)launch, key, value)
        assert_exact(json_at(report, "gpu.launch"), key, launch, key);
    check_streams(report, json_at(count, "idle_ns_by_stream"), 1, 0);

    const json_t *steps = json_at(count, "steps");
    assert_equal(json_array_size(json_at(report, "steps")), json_array_size(steps));
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *ours = json_array_get(json_at(report, "steps"), i),
                     *theirs = json_array_get(steps, i);
        assert_exact(ours, "number", theirs, "step");
        assert_exact(ours, "dur_ns", theirs, "host_ns");
        assert_exact(ours, "kernels", theirs, "kernels");
        assert_exact(ours, "kernel_ns", theirs, "kernel_ns");

        int64_t sum = 0;
        json_object_foreach(json_object_get(ours, "breakdown_ns"), key, value) sum +=
            json_integer_value(value);
        assert_equal(sum, int_at(ours, "dur_ns"));
    }
}

static void check_count_and_hta(const json_t *report, const json_t *expected)
{
    const json_t *hta = json_at(expected, "hta_whole");
    check_count(report, expected);

    assert_as_hta(report, "gpu.span_ns", hta, "temporal.span_us");
    assert_as_hta(report, "gpu.idle_ns", hta, "temporal.idle_us");
    assert_as_hta(report, "gpu.compute_ns", hta, "temporal.compute_us");
    assert_as_hta(report, "gpu.non_compute_ns", hta, "temporal.non_compute_us");
    assert_same(report, "gpu.comm_overlap_percent", hta, "comm_overlap_pct", 1, 0.01);
    assert_exact(report, "gpu.launch.matched", hta, "launch.rows");
    assert_as_hta(report, "gpu.launch.delay_total_ns", hta, "launch.delay_total_us");
    assert_as_hta(report, "gpu.launch.delay_max_ns", hta, "launch.delay_max_us");
    check_streams(report, json_at(hta, "idle_us_by_stream"), 1000, 10.5);
}

/* HTA takes other events for device work in these two, which leaves its gaps on each stream right.
 */
static void check_count_and_hta_streams(const json_t *report, const json_t *expected)
{
    check_count(report, expected);
    check_streams(report, json_at(expected, "hta_whole.idle_us_by_stream"), 1000, 10.5);
}

#define TRACE_TEST(title, file, check, option)                                                     \
    Test(real_traces, title)                                                                       \
    {                                                                                              \
        check_both_ways(file, check, option);                                                      \
    }

TRACE_TEST(rank_0_agrees_with_hta, "kineto_2rank_nccl/rank0.json.gz", check_count_and_hta, NULL)
TRACE_TEST(rank_1_agrees_with_hta, "kineto_2rank_nccl/rank1.json.gz", check_count_and_hta, NULL)
TRACE_TEST(fractional_times_agree_with_hta, "kineto_a100_ddp.json.gz", check_count_and_hta, NULL)
TRACE_TEST(a_large_trace_agrees_with_hta, "kineto_v100_large.json.gz", check_count_and_hta, NULL)
TRACE_TEST(syncs_are_no_device_work, "kineto_a100_sync.json.gz", check_count_and_hta_streams, NULL)
TRACE_TEST(driver_launches_count, "kineto_b200_eager.json.gz", check_count_and_hta_streams, NULL)
TRACE_TEST(kernels_without_a_launch_have_no_step, "kineto_2020_array.json.gz", check_count, NULL)

static void check_kernels_and_host_ops(const json_t *report, const json_t *expected)
{
    const json_t *tf = json_at(expected, "tf219"), *top = json_at(tf, "kernel_reports.top");

    assert_text(text_at(json_at(report, "environment"), "device_type"),
                text_at(json_at(tf, "run_environment"), "device_type"));
    assert_exact(report, "environment.device_core_count", tf, "run_environment.device_core_count");
    assert_exact(report, "environment.host_count", tf, "run_environment.host_count");
    assert_exact(report, "environment.task_count", tf, "run_environment.task_count");
    assert_equal(json_array_size(json_at(report, "steps")), json_array_size(json_at(tf, "steps")));

    assert_equal(json_array_size(json_at(report, "kernels")), number_in(tf, "kernel_reports.rows"));
    for (size_t i = 0; i < json_array_size(top); i++) {
        const json_t *ours = json_array_get(json_at(report, "kernels"), i),
                     *theirs = json_array_get(top, i);
        assert_text(text_at(ours, "name"), text_at(theirs, "name"));
        cr_assert(json_equal(json_at(ours, "grid"), json_at(theirs, "grid")));
        cr_assert(json_equal(json_at(ours, "block"), json_at(theirs, "block")));
        assert_exact(ours, "count", theirs, "occurrences");
        assert_as_tf(ours, "total_ns", theirs, "total_ns", 1);
        assert_as_tf(ours, "min_ns", theirs, "min_ns", 1);
        assert_as_tf(ours, "max_ns", theirs, "max_ns", 1);
    }

    top = json_at(tf, "host_ops.top");
    assert_as_tf(report, "op_totals.host.idle_ns", tf, "host_ops.idle_us", 1000);
    for (size_t i = 0; i < json_array_size(top); i++) {
        const json_t *ours = json_array_get(json_at(report, "host_ops"), i),
                     *theirs = json_array_get(top, i);
        assert_text(text_at(ours, "name"), text_at(theirs, "name"));
        assert_text(text_at(ours, "type"), text_at(theirs, "type"));
        assert_exact(ours, "count", theirs, "occurrences");
        assert_as_tf(ours, "total_ns", theirs, "total_us", 1000);
        assert_as_tf(ours, "self_ns", theirs, "self_us", 1000);
    }
}

static void check_tensorflow_step(const json_t *report, const json_t *expected)
{
    const json_t *count = json_at(expected, "count"),
                 *parts = json_at(count, "steps.0.breakdown_with_host_ps");
    const json_t *step = json_at(report, "steps.0"), *tf = json_at(expected, "tf219");
    const double ps = 1e-3, exactly = 1e-4;
    const char *key;
    json_t *value;

    check_kernels_and_host_ops(report, expected);
    assert_same(step, "dur_ns", count, "steps.0.step_ps", ps, exactly);
    assert_equal(json_object_size(json_at(step, "breakdown_ns")), json_object_size(parts));
    json_object_foreach((json_t *)parts, key, value)
        assert_same(json_at(step, "breakdown_ns"), key, parts, key, ps, exactly);
    assert_same(report, "precision.compute_16bit_ns", count, "precision_ps.compute_16bit", ps,
                exactly);
    assert_same(report, "precision.compute_32bit_ns", count, "precision_ps.compute_32bit", ps,
                exactly);

    assert_as_tf(step, "dur_ns", tf, "steps.0.step_time_ms", 1e6);
    assert_near(number_in(step, "breakdown_ns.device_compute_16") +
                    number_in(step, "breakdown_ns.device_compute_32"),
                number_in(tf, "steps.0.device_compute_ms") * 1e6, 1);
    assert_as_tf(report, "precision.compute_16bit_percent", tf,
                 "precision_pct.device_compute_16bit_percent", 1);
    assert_as_tf(report, "op_totals.device.idle_ns", tf, "device_ops.idle_us", 1000);
    assert_equal(json_array_size(json_at(report, "device_ops")), number_in(tf, "device_ops.rows"));
}

TRACE_TEST(a_tensorflow_trace_agrees_with_its_converter, "tf_v100.xplane.pb", check_tensorflow_step,
           "--as-tensorflow")
Test(real_traces, an_xspace_without_steps_has_a_precision_but_xla_names_make_no_finding)
{
    g_autofree char *path = trace_path("jax_mi300.xplane.pb");
    g_autoptr(json_t) report = TAPLINE_JSON("report", path);

    assert_equal(number_in(report, "precision.compute_32bit_ns"),
                 number_in(report, "gpu.compute_ns"));
    assert_text(finding_of(report, "precision"), "");
}

TRACE_TEST(a_jax_trace_agrees_with_the_converter, "jax_mi300.xplane.pb", check_kernels_and_host_ops,
           "--as-tensorflow")
