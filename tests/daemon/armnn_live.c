/* An unmodified application on the installed Arm NN. */
#include "tests/daemon/armnn_app.h"

#include <signal.h>

SANDBOXED_SUITE(armnn_live);

static child *prepare(void)
{
    armnn_app_require();
    sandbox_isolate_network();
    return sandbox_start_daemon();
}

Test(armnn_live, it_is_listed_with_its_counters)
{
    prepare();
    g_autoptr(child) app = armnn_app_load(ARGV(ARMNN_APP, "0", "0", "step=1"));

    g_autoptr(json_t) processes = TAPLINE_JSON("ps");
    assert_equal(int_at(json_array_get(processes, 0), "pid"), app->pid);
    assert_text(text_at(json_array_get(processes, 0), "name"), "armnn_app");
    cr_assert(!is_timeline_on(app->pid));

    g_autoptr(json_t) counters = TAPLINE_JSON("counters", "--name", "armnn_app");
    assert_equal(json_array_size(counters), 5);
    assert_text(text_at(json_array_get(counters, 4), "name"), "Inferences run");
    assert_ends(app, 0, "");
}

Test(armnn_live, each_toggle_stores_just_the_inferences_in_between)
{
    prepare();
    g_autoptr(child) app =
        armnn_app_load(ARGV(ARMNN_APP, "5", ARMNN_PAUSE_US, "net=mlp", "rounds=6", "step=1"));

    for (int i = 0; i < 3; i++) {
        armnn_app_go_on_to(app, "ran");
        assert_tapline(0, "is on", "timeline", "on", "--pid", DECIMAL(app->pid));
        armnn_app_go_on_to(app, "ran");
        g_autoptr(json_t) stored = TAPLINE_JSON("timeline", "off", "--pid", DECIMAL(app->pid));

        g_autoptr(json_t) report =
            TAPLINE_JSON("report", text_at(json_array_get(stored, 0), "path"));
        assert_layers(report, "", armnn_mlp, 5);
        assert_equal(length_at(report, "steps"), 5);
        cr_assert(int_at(row_named(report, "counters", "Inferences run"), "total") <= 5);
    }
    assert_ends(app, 0, "");
}

Test(armnn_live, branches_and_threads_keep_their_layer_names_after_a_late_attach)
{
    static const char *const branch[] = {"input",   "left",   "right", "sum",
                                         "product", "output", NULL};
    prepare();
    g_autoptr(child) app = armnn_app_load(
        ARGV(ARMNN_APP, "8", ARMNN_PAUSE_US, "net=branch", "threads=2", "timeline=0", "step=1"));
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(app->pid));
    armnn_app_go_on_to(app, "ran");

    g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");
    assert_layers(report, "t0_", branch, 8);
    assert_layers(report, "t1_", branch, 8);
    assert_equal(count_of(report, "<Unnamed>"), 16);
    assert_equal(length_at(report, "steps"), 16);
    assert_ends(app, 0, "");
}

Test(armnn_live, attaching_amid_inferences_gives_whole_steps)
{
    prepare();
    g_autoptr(child) app = armnn_app_load(
        ARGV(ARMNN_APP, "1000000", ARMNN_PAUSE_US, "net=mlp", "width=256", "step=1"));
    child_send(app, "go");

    for (int i = 0; i < 3; i++) {
        g_autoptr(child) recorder =
            SPAWN_RECORDER("out.tap", "--force", "--pid", DECIMAL(app->pid), "--steps", "7");
        g_autoptr(json_t) report = recorder_finish(recorder, "out.tap");
        assert_layers(report, "", armnn_mlp, 7);
        assert_equal(length_at(report, "steps"), 7);
    }
    kill(app->pid, SIGTERM);
    assert_equal(child_wait(app), 128 + SIGTERM);
}

Test(armnn_live, it_outlives_a_daemon_that_is_told_to_stop)
{
    child *daemon = prepare();
    g_autoptr(child) app = armnn_app_load(ARGV(ARMNN_APP, "20", ARMNN_PAUSE_US, "step=1"));
    assert_tapline(0, "is on", "timeline", "on", "--pid", DECIMAL(app->pid));

    kill(daemon->pid, SIGTERM);
    assert_ends(daemon, 0, "");
    sandbox_start_daemon();
    assert_ends(app, 0, "");
}

Test(armnn_live, run_records_it_from_start_to_end)
{
    prepare();
    assert_tapline(0, "saved", "run", "--armnn", "--strict", "-o", "out.tap", "--", ARMNN_APP, "20",
                   ARMNN_PAUSE_US, "net=mlp");

    g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");
    assert_layers(report, "", armnn_mlp, 20);
    assert_equal(length_at(report, "steps"), 20);
    assert_equal(int_at(row_named(report, "counters", "Network loads"), "total"), 1);
}
