/* Made-up traces whose causes are known. */
#include "tests/analysis/reports.h"
#include "tests/support/recorder.h"

#include <unistd.h>

SANDBOXED_SUITE(explaining);

#define EVENT(cat, name, pid, tid, ts, dur, args)                                                  \
    "{'ph':'X','cat':'" cat "','name':'" name "','pid':" #pid ",'tid':" #tid ",'ts':" #ts          \
    ",'dur':" #dur ",'args':{" args "}}"
#define STEP(n, ts, dur) EVENT("user_annotation", "ProfilerStep#" #n, 9, 9, ts, dur, "")
#define OP(name, ts, dur, args) "," EVENT("cpu_op", name, 9, 9, ts, dur, args)
#define LOADER(ts, dur)                                                                            \
    "," EVENT("user_annotation", "enumerate(DataLoader)#__next__", 9, 9, ts, dur, "")
#define LAUNCH(id, ts)                                                                             \
    "," EVENT("cuda_runtime", "cudaLaunchKernel", 9, 9, ts, 5, "'correlation':" #id)
#define KERNEL(name, id, stream, ts, dur)                                                          \
    "," EVENT("kernel", name, 0, stream, ts, dur,                                                  \
              "'device':0,'stream':" #stream ",'correlation':" #id)

#define PRODUCT "'Input Dims':[[100,200],[200,50]],'Input type':['float','float']"

/* clang-format off */
static const char starved[] =
    STEP(1, 0, 1000) LOADER(0, 330) OP("aten::mm", 400, 20, PRODUCT) LAUNCH(1, 405) KERNEL("sgemm", 1, 7, 410, 590) ","
    STEP(2, 1000, 1000) LOADER(1000, 330) OP("aten::mm", 1400, 20, PRODUCT) LAUNCH(2, 1405) KERNEL("sgemm", 2, 7, 1410, 590);

/* The GPU runs a whole step behind. */
static const char lagging[] =
    STEP(1, 0, 100) OP("aten::relu", 10, 20, "") LAUNCH(1, 15) KERNEL("_Z4reluPfi", 1, 7, 100, 100) ","
    STEP(2, 100, 100) OP("nccl:all_reduce", 110, 20, "") LAUNCH(2, 115) KERNEL("ncclKernel_AllReduce", 2, 8, 150, 200);

static const char uneven[] =
    STEP(1, 0, 100) OP("forward", 0, 60, "") OP("lock", 10, 10, "") ","
    STEP(2, 100, 400) OP("forward", 100, 350, "") OP("lock", 110, 300, "") ","
    STEP(3, 500, 90) OP("forward", 500, 60, "") OP("lock", 510, 10, "");
/* clang-format on */

Test(explaining, the_first_finding_names_what_starves_the_gpu)
{
    g_autoptr(json_t) report = KINETO_REPORT(starved);

    assert_text(
        text_at(json_at(report, "findings.0"), "text"),
        "GPU idle 41% of a step (820 us of 2.00 ms in all); 33% while the host was in DataLoader.");
    assert_equal(number_in(report, "gpu.idle_causes.0.idle_ns"), 660000);
    assert_equal(number_in(report, "gpu.idle_outside_spans_ns"), 140000);
    assert_equal(
        number_in(row_named(json_at(report, "gpu"), "idle_causes", "aten::mm"), "innermost_ns"),
        10000);
    assert_equal(number_in(report, "steps.1.breakdown_ns.host_wait_input"), 330000);

    g_autoptr(outcome) text = run_to_end(ARGV(TAPLINE, "report", "trace.json"));
    cr_assert(g_str_has_prefix(text->out, "Findings\n- GPU idle 41%"), "%s", text->out);
}

Test(explaining, flops_come_from_shapes_and_are_timed_by_the_kernels)
{
    g_autoptr(json_t) report = KINETO_REPORT(starved, "--peak-tflops", "0.01", "--peak-gbs", "100");
    const json_t *product = row_named(report, "roofline", "aten::mm");

    assert_equal(number_in(product, "flops"), 2 * 2 * 100 * 200 * 50);
    assert_equal(number_in(product, "bytes"), 2 * 4 * (100 * 200 + 200 * 50 + 100 * 50));
    assert_equal(number_in(product, "time_ns"), 2 * 590000);
    assert_text(text_at(product, "bound_by"), "compute");
    assert_equal(number_in(row_named(report, "device_ops", "aten::mm"), "self_ns"), 2 * 590000);
}

Test(explaining, a_convolution_counts_only_if_its_stride_is_known)
{
#define SHAPES                                                                                     \
    "'Input Dims':[[2,3,32,32],[8,3,3,3],[],[],[],[],[],[],[]],'Input type':['c10::Half']"
    g_autoptr(json_t) report = KINETO_REPORT(
        STEP(1, 0, 100) OP("aten::convolution", 0, 10, SHAPES)
            OP("aten::convolution", 20, 10,
               SHAPES
               ",'Concrete Inputs':['','','','[2, 2]','[1, 1]','[1, 1]','False','[0, 0]','1']"));

    assert_equal(number_in(report, "roofline.0.count"), 1);
    assert_equal(number_in(report, "roofline.0.flops"), 2 * (2 * 8 * 16 * 16) * (3 * 3 * 3));
    assert_equal(number_in(report, "roofline.0.bytes"),
                 2 * (2 * 3 * 32 * 32 + 8 * 3 * 3 * 3 + 2 * 8 * 16 * 16));
}

Test(explaining, device_work_belongs_to_the_step_of_its_launch)
{
    g_autoptr(json_t) report = KINETO_REPORT(lagging);
    assert_equal(number_in(report, "steps.0.kernel_ns"), 100000);
    assert_equal(number_in(report, "steps.1.kernel_ns"), 200000);
    assert_equal(number_in(report, "steps.1.breakdown_ns.device_compute_32"), 100000);
    assert_equal(number_in(report, "gpu.comm_overlapped_ns"), 50000);
    assert_text(text_at(row_named(report, "ops", "_Z4reluPfi"), "demangled"), "relu(float*, int)");

    g_autoptr(json_t) first = TAPLINE_JSON("report", "trace.json", "--step", "1");
    assert_equal(count_of(first, "_Z4reluPfi"), 1);
    assert_equal(count_of(first, "ncclKernel_AllReduce"), 0);
}

Test(explaining, the_slowest_step_is_explained_by_self_time)
{
    g_autoptr(json_t) report = KINETO_REPORT(uneven);

    assert_equal(number_in(report, "step_stats.slowest.number"), 2);
    assert_equal(number_in(report, "step_stats.median.number"), 1);
    assert_text(text_at(json_at(report, "step_stats.differences.0"), "name"), "lock");
    assert_equal(number_in(report, "step_stats.differences.0.growth_ns"), 290000);
    assert_text(text_at(json_at(report, "step_stats.differences.1"), "name"), "(in no span)");
    assert_equal(number_in(report, "step_stats.differences.1.growth_ns"), 10000);
    assert_text(
        finding_of(report, "slow_step"),
        "Step 2 took 400 us, 4.0 times the median of 100 us; it spent 290 us more in lock.");
}

Test(explaining, any_span_can_be_the_step)
{
    g_autoptr(json_t) report = KINETO_REPORT(uneven, "--step-span", "forw*");
    assert_equal(length_at(report, "steps"), 3);
    assert_equal(number_in(report, "step_stats.slowest.number"), 1);
    assert_equal(number_in(report, "step_stats.slowest.dur_ns"), 350000);
    assert_tapline(1, "no finished span matches --step-span", "report", "trace.json", "--step-span",
                   "x");
    assert_tapline(1, "no finished span matches --step-span", "report", "trace.json", "--step-span",
                   "x", "--name", "lock");
}

Test(explaining, spans_that_are_steps_are_numbered_by_start_across_threads)
{
    sandbox_start_daemon();
    assert_tapline(0, "saved", "run", "-o", "two.tap", "--", (BUILD_DIR "/examples/inference"),
                   "0.2", "2");
    g_autoptr(json_t) report = TAPLINE_JSON("report", "two.tap", "--step-span", "fc2");

    cr_assert_gt(length_at(report, "steps"), 0);
    for (size_t i = 0; i < json_array_size(json_at(report, "steps")); i++)
        assert_equal(int_at(json_array_get(json_at(report, "steps"), i), "number"), i);
}

Test(explaining, a_step_is_named_with_its_process_where_several_have_steps)
{
    g_autoptr(json_t) report = KINETO_REPORT(
        STEP(1, 0, 100) "," EVENT("user_annotation", "ProfilerStep#1", 8, 8, 0, 300, ""));
    cr_assert(g_str_has_prefix(finding_of(report, "slow_step"), "Step 1 of process 8 took 300 us"));
}

#define BEGIN(name, ts)                                                                            \
    ",{'ph':'B','cat':'user_annotation','name':'" name "','pid':9,'tid':9,'ts':" #ts "}"

Test(explaining, a_step_that_hangs_is_the_first_finding)
{
    g_autoptr(json_t) report = KINETO_REPORT(STEP(1, 0, 100) OP("serve", 0, 100, "")
                                                 BEGIN("serve", 100) OP("poll", 5090, 10, ""),
                                             "--step-span", "serve");
    assert_text(text_at(json_at(report, "findings.0"), "text"),
                "Step 1 had not ended after 5.00 ms; the slowest that ended took 100 us.");
}

Test(explaining, open_spans_of_a_damaged_file_are_not_taken_for_hung_ones)
{
    write_kineto("trace.json", STEP(1, 0, 100) BEGIN("serve", 100) ",{'ph':");
    g_autoptr(json_t) report = TAPLINE_JSON("report", "trace.json");
    cr_assert(strstr(json_string_value(json_at(report, "caveats.0")), "may have ended"));
}

Test(explaining, filters_keep_self_times_and_say_when_nothing_passes)
{
    g_autoptr(json_t) named = KINETO_REPORT(uneven, "--name", "forward");
    assert_equal(length_at(named, "ops"), 1);
    assert_equal(number_in(named, "ops.0.self_ns"), 150000);

    g_autoptr(json_t) timed =
        TAPLINE_JSON("report", "trace.json", "--from", "100us", "--to", "105us");
    assert_equal(count_of(timed, "forward"), 1);
    assert_equal(count_of(timed, "lock"), 0);
    g_autoptr(json_t) ranged = TAPLINE_JSON("report", "trace.json", "--step", "2-3", "--pid", "9");
    assert_equal(count_of(ranged, "lock"), 2);

    assert_tapline(1, "nothing in the capture passes", "report", "trace.json", "--pid", "8");
    assert_tapline(1, "590 us long", "report", "trace.json", "--from", "1s");
    assert_tapline(1, "its steps run from 1 to 3", "report", "trace.json", "--step", "7");
    assert_tapline(2, "such as 3-5", "report", "trace.json", "--step", "5-3");
    assert_tapline(2, "later than --from", "report", "trace.json", "--from", "2s", "--to", "1s");
}

Test(explaining, work_that_a_filter_leaves_out_still_keeps_the_gpu_busy)
{
    g_autoptr(json_t) whole = KINETO_REPORT(starved);
    g_autoptr(json_t) kernels = TAPLINE_JSON("report", "trace.json", "--name", "sgemm");
    g_autoptr(json_t) products = TAPLINE_JSON("report", "trace.json", "--name", "aten::mm");
    g_autoptr(json_t) cut = TAPLINE_JSON("report", "trace.json", "--to", "1200us");

    assert_text(finding_of(kernels, "gpu_idle"), finding_of(whole, "gpu_idle"));
    assert_text(finding_of(products, "gpu_idle"), finding_of(whole, "gpu_idle"));
    assert_text(finding_of(cut, "gpu_idle"), finding_of(whole, "gpu_idle"));
    cr_assert(json_equal(json_at(kernels, "steps"), json_at(whole, "steps")));
    cr_assert(json_equal(json_at(cut, "steps"), json_at(whole, "steps")));
    assert_equal(length_at(json_at(cut, "step_stats"), "differences"), 0);

    assert_text(text_at(json_at(kernels, "kernels.0"), "op"), "aten::mm");
    assert_equal(length_at(kernels, "host_ops"), 0);
    assert_equal(number_in(products, "roofline.0.time_ns"), 2 * 590000);
    assert_equal(length_at(products, "kernels"), 0);
}

Test(explaining, a_step_is_the_same_when_it_is_chosen_alone)
{
    g_autoptr(json_t) whole = KINETO_REPORT(lagging);
    g_autoptr(json_t) second = TAPLINE_JSON("report", "trace.json", "--step", "2");

    cr_assert(json_equal(json_at(second, "steps.0"), json_at(whole, "steps.1")));
    assert_equal(number_in(second, "gpu.idle_window.idle_ns"), 0);
    assert_equal(number_in(second, "gpu.span_ns"), 200000);
    assert_equal(number_in(second, "gpu.comm_overlapped_ns"), 50000);
    assert_equal(number_in(second, "gpu.launch.matched"), 1);
}

Test(explaining, an_op_keeps_its_self_time_when_its_children_are_left_out)
{
    g_autoptr(json_t) report = KINETO_REPORT(uneven, "--name", "forward");
    assert_equal(number_in(report, "host_ops.0.self_ns"), 150000);
    assert_equal(number_in(report, "op_totals.host.op_ns"), 150000);
}

Test(explaining, steps_that_take_no_time_and_unknown_launches_explain_no_idle_time)
{
    g_autoptr(json_t) report =
        KINETO_REPORT(STEP(1, 0, 0) KERNEL("a", 1, 7, 0, 10) KERNEL("a", 2, 7, 90, 10));
    assert_text(finding_of(report, "gpu_idle"),
                "GPU idle 80% of the time (80.0 us of 100 us in all).");
}

Test(explaining, idle_time_counts_once_for_a_name_that_recurses)
{
    g_autoptr(json_t) report =
        KINETO_REPORT(STEP(1, 0, 100) OP("f", 0, 50, "") OP("g", 5, 40, "") OP("f", 10, 30, "")
                          OP("f", 60, 30, "") LAUNCH(1, 80) KERNEL("a", 1, 7, 90, 10));
    assert_equal(number_in(row_named(json_at(report, "gpu"), "idle_causes", "f"), "idle_ns"),
                 80000);
}

Test(explaining, a_finding_about_several_gpus_says_so)
{
    g_autoptr(json_t) report = KINETO_REPORT(STEP(1, 0, 100) KERNEL("a", 1, 7, 0, 100) "," EVENT(
        "kernel", "a", 1, 7, 0, 1, "'device':1,'stream':7"));
    cr_assert(g_str_has_prefix(finding_of(report, "gpu_busy"), "At least one of 2 GPUs is busy"));
}

Test(explaining, each_kernel_has_the_precision_of_its_own_shape)
{
#define SHAPED(ts, shape) "," EVENT("kernel", "k", 0, 7, ts, 10, "'stream':7,'shape':'" shape "'")
    g_autoptr(json_t) report = KINETO_REPORT(
        STEP(1, 0, 100) SHAPED(0, "(half[2])") SHAPED(20, "(float[2])") KERNEL("k", 1, 7, 40, 10));
    assert_equal(number_in(report, "precision.compute_16bit_ns"), 10000);
    assert_equal(number_in(report, "precision.compute_32bit_ns"), 20000);
}

Test(explaining, a_large_capture_is_broken_down_around_its_median_step)
{
    sandbox_start_daemon();
    assert_tapline(0, "saved", "run", "-o", "big.tap", "--step-span", "span_3_0", "--",
                   (BUILD_DIR "/bench/flood_tapline"), "400000", "2", "0");
    g_autoptr(json_t) report = TAPLINE_JSON("report", "big.tap");

    assert_equal(length_at(report, "steps"), count_of(report, "span_3_0"));
    cr_assert_gt(number_in(report, "breakdown.steps"), 0);
    cr_assert_lt(number_in(report, "breakdown.steps"), number_in(report, "step_stats.count"));
    assert_equal(number_in(report, "step_stats.slowest.dur_ns"),
                 number_in(row_named(report, "ops", "span_3_0"), "max_ns"));

    g_autoptr(json_t) named = TAPLINE_JSON("report", "big.tap", "--name", "span_3_0");
    cr_assert_gt(number_in(named, "breakdown.steps"), 0);

    int64_t growth = 0;
    for (size_t i = 0; i < json_array_size(json_at(report, "step_stats.differences")); i++)
        growth += int_at(json_array_get(json_at(report, "step_stats.differences"), i), "growth_ns");
    assert_equal(growth, number_in(report, "step_stats.slowest.dur_ns") -
                             number_in(report, "step_stats.median.dur_ns"));
}

Test(explaining, record_counts_spans_as_its_steps)
{
    sandbox_start_daemon();
    g_autoptr(child) server = child_start(ARGV(BUILD_DIR "/examples/inference"));
    await_line(server->out, "ready");

    g_autoptr(child) recorder = SPAWN_RECORDER("out.tap", "--pid", DECIMAL(server->pid), "--steps",
                                               "5", "--step-span", "fc2");
    g_autoptr(json_t) report = recorder_finish(recorder, "out.tap");
    assert_equal(length_at(report, "steps"), 5);
    assert_equal(count_of(report, "fc2"), 5);
    assert_text(text_at(json_at(report, "steps.0"), "name"), "fc2");
}

Test(explaining, an_export_that_fails_leaves_things_as_they_were)
{
    write_kineto("trace.json", uneven);
    cr_assert(g_file_set_contents("old.tap", "precious", -1, NULL) &&
              symlink("old.tap", "link.tap") == 0);

    assert_tapline(1, "nothing in the capture passes", "export", "trace.json", "--name", "x", "-o",
                   "new.tap");
    assert_tapline(1, "nothing in the capture passes", "export", "trace.json", "--name", "x", "-fo",
                   "link.tap");
    g_autoptr(outcome) before = run_to_end(ARGV("sh", "-c", "cat old.tap; ls"));
    assert_text(before->out, "preciouslink.tap\nold.tap\ntrace.json\n");

    assert_tapline(0, "", "export", "trace.json", "-fo", "link.tap");
    cr_assert(g_file_test("link.tap", G_FILE_TEST_IS_SYMLINK));
    assert_equal(total_in("old.tap", "spans"), 6);
}
