/* The cases that TensorFlow's own tests of its XSpace-to-OpStats conversion assert. */
#include "tests/analysis/reports.h"
#include "tests/xspace/builder.h"

SANDBOXED_SUITE(op_stats);

static json_t *report_of(xspace *space)
{
    xspace_save(space, "test.xplane.pb");
    return TAPLINE_JSON("report", "test.xplane.pb");
}

#define assert_ps(report, path, ps) assert_near(number_in(report, path), (ps) / 1000.0, 1e-12)

static void add_gpu(xspace *space, int major, int minor, int cores, int clock_khz)
{
    XPLANE(space, "/device:GPU::0", XINT("clock_rate", clock_khz), XINT("core_count", cores),
           XUINT("memory_bandwidth", 900000000000), XINT("compute_cap_major", major),
           XINT("compute_cap_minor", minor));
}

Test(op_stats, peaks_follow_from_the_first_gpu_plane)
{
    g_autoptr(xspace) space = xspace_new();
    add_gpu(space, 7, 0, 80, 1530000);
    g_autoptr(json_t) report = report_of(space);

    assert_near(number_in(report, "peaks.tflops_2020"), 141, 0.01);
    assert_near(number_in(report, "peaks.gb_per_s"), 900, 0.01);
    assert_near(number_in(report, "peaks.ridge_point_2020"), 156.67, 0.01);
    assert_near(number_in(report, "peaks.tflops"), 125.3376, 1e-6);
    assert_near(number_in(report, "peaks.ridge_point"), 139.264, 1e-6);
    assert_near(number_in(report, "peaks.tflops_by_precision.fp32"), 15.7, 0.05);
}

Test(op_stats, the_headline_peak_is_the_vendors_published_one_or_unknown)
{
    static const struct {
        int major, minor, cores, clock_khz;
        double tflops;
    } parts[] = {
        {6, 0, 56, 1480000, 21.2},   {6, 1, 30, 1531000, 11.8},     {7, 5, 40, 1590000, 65.1},
        {8, 0, 108, 1410000, 311.9}, {8, 6, 84, 1740000, 149.7},    {8, 9, 128, 2520000, 330.3},
        {9, 0, 114, 1620000, 756.4}, {10, 0, 148, 1830000, 2218.7}, {12, 0, 170, 2407000, 419.0},
        {11, 0, 20, 1000000, 0},     {13, 0, 200, 2000000, 0}};

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autoptr(xspace) space = xspace_new();
        add_gpu(space, parts[i].major, parts[i].minor, parts[i].cores, parts[i].clock_khz);
        g_autoptr(json_t) report = report_of(space);
        if (parts[i].tflops > 0)
            assert_near(number_in(report, "peaks.tflops"), parts[i].tflops, 0.06);
        else
            cr_assert(json_is_null(json_at(report, "peaks.tflops")));
    }
}

Test(op_stats, empty_gpu_planes_count_as_devices)
{
    g_autoptr(xspace) space = xspace_new();
    XPLANE(space, "/device:GPU:0");
    XPLANE(space, "/device:GPU:1");
    g_autoptr(json_t) report = report_of(space);

    const json_t *environment = json_at(report, "environment");
    assert_text(text_at(environment, "device_type"), "GPU");
    assert_equal(int_at(environment, "host_count"), 1);
    assert_equal(int_at(environment, "task_count"), 1);
    assert_equal(int_at(environment, "device_core_count"), 2);
}

static xspace *space_with_a_step(void)
{
    xspace *space = xspace_new();
    XPLANE(space, "/host:CPU");
    xspace_line(space, 0, "main", 0);
    XEVENT(space, "TraceContext", 0, 100, XINT("step_num", 123));
    XEVENT(space, "FunctionRun", 10, 90, XINT("id", 0));
    xspace_line(space, 1, "executor", 0);
    return space;
}

Test(op_stats, a_step_on_the_cpu_is_grouped_across_threads)
{
    g_autoptr(xspace) space = space_with_a_step();
    XEVENT(space, "ExecutorState::Process", 20, 80, XINT("id", 0));
    XEVENT(space, "matmul", 30, 70);
    g_autoptr(json_t) report = report_of(space);

    assert_equal(json_array_size(json_at(report, "steps")), 1);
    assert_text(text_at(json_at(report, "steps.0"), "name"), "TraceContext 123");
    assert_ps(report, "steps.0.dur_ns", 100);
    assert_ps(report, "steps.0.breakdown_ns.host_compute", 80);
    assert_ps(report, "steps.0.breakdown_ns.unknown", 20);
}

Test(op_stats, a_step_follows_its_launches_onto_the_gpu)
{
    g_autoptr(xspace) space = space_with_a_step();
    XEVENT(space, "ExecutorState::Process", 20, 20, XINT("id", 0));
    XEVENT(space, "matmul", 30, 10, XINT("correlation_id", 100));
    XPLANE(space, "/device:GPU::0");
    xspace_line(space, 0, "Stream #0", 0);
    XEVENT(space, "matmul", 50, 40, XINT("correlation_id", 100));
    g_autoptr(json_t) report = report_of(space);

    assert_equal(json_array_size(json_at(report, "steps")), 1);
    assert_ps(report, "precision.compute_16bit_ns", 0);
    assert_ps(report, "precision.compute_32bit_ns", 40);
    assert_ps(report, "steps.0.dur_ns", 100);
    assert_ps(report, "steps.0.breakdown_ns.device_compute_32", 40);
    assert_ps(report, "steps.0.breakdown_ns.host_prepare", 20);
    assert_ps(report, "steps.0.breakdown_ns.unknown", 40);
}

static void add_call(xspace *space, const char *name, int start, int duration, const char *how,
                     int tracings)
{
    XEVENT(space, name, start, duration, XTEXT("tf_function_call", how),
           XINT("tracing_count", tracings));
}

Test(op_stats, tf_function_calls_are_counted_by_mode)
{
    g_autoptr(xspace) space = xspace_new();
    XPLANE(space, "/host:CPU");
    xspace_line(space, 0, "main", 0);
    add_call(space, "increment", 10, 100, "traced-nonXla", 1);
    add_call(space, "increment", 150, 20, "notTraced-nonXla", 1);
    add_call(space, "increment", 200, 80, "traced-nonXla", 2);
    g_autoptr(json_t) report = report_of(space);

    const json_t *function = json_at(report, "tf_functions.0");
    assert_equal(json_array_size(json_at(report, "tf_functions")), 1);
    assert_equal(int_at(function, "tracing_count"), 2);
    assert_text(text_at(function, "compiler"), "other");
    assert_equal(json_object_size(json_at(function, "modes")), 2);
    assert_equal(number_in(function, "modes.traced.count"), 2);
    assert_ps(function, "modes.traced.self_ns", 180);
    assert_equal(number_in(function, "modes.not_traced.count"), 1);
    assert_ps(function, "modes.not_traced.self_ns", 20);
    assert_near(number_in(function, "expensive_percent"), 90, 1e-9);
}

Test(op_stats, self_time_leaves_out_only_nested_calls_or_ops)
{
    g_autoptr(xspace) space = xspace_new();
    XPLANE(space, "/host:CPU");
    xspace_line(space, 0, "main", 0);
    add_call(space, "outer", 0, 1000, "traced-xla", 1);
    XEVENT(space, "a/b:MatMul", 100, 800);
    XEVENT(space, "no op", 200, 600);
    add_call(space, "inner", 300, 400, "eager", 0);
    XEVENT(space, "a/Add_3:", 400, 100);
    add_call(space, "outer", 2000, 10, "notTraced-nonXla", 1);
    g_autoptr(json_t) report = report_of(space);

    assert_ps(row_named(report, "tf_functions", "outer"), "modes.traced.self_ns", 600);
    assert_text(text_at(row_named(report, "tf_functions", "outer"), "compiler"), "mixed");
    assert_ps(row_named(report, "host_ops", "a/b"), "self_ns", 700);
    assert_text(text_at(row_named(report, "host_ops", "a/Add_3"), "type"), "Add");
    assert_equal(json_array_size(json_at(report, "host_ops")), 2);
}

Test(op_stats, an_op_is_bound_by_the_peak_that_it_uses_more_of)
{
    g_autoptr(xspace) space = xspace_new();
    add_gpu(space, 7, 0, 80, 1530000);
    xspace_line(space, 0, "Stream #0", 0);
    XEVENT(space, "gemm", 0, 1000000, XTEXT("tf_op", "big:MatMul"), XINT("flops", 62668800),
           XINT("bytes_accessed", 90000));
    XEVENT(space, "add", 2000000, 1000000, XTEXT("tf_op", "sum:Add"), XINT("flops", 1000),
           XINT("bytes_accessed", 720000));
    g_autoptr(json_t) report = report_of(space);

    const json_t *big = row_named(report, "roofline", "big"),
                 *sum = row_named(report, "roofline", "sum");
    assert_text(text_at(big, "bound_by"), "compute");
    assert_near(number_in(big, "efficiency_percent"), 50, 1e-6);
    assert_text(text_at(sum, "bound_by"), "memory");
    assert_near(number_in(sum, "efficiency_percent"), 80, 1e-6);
    assert_near(number_in(sum, "attainable_gflops_per_s"), 1.25, 1e-6);
}
