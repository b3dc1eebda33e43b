#include "tests/daemon/armnn_app.h"
#include "tests/faults/strangers.h"
#include "tests/keep/kept.h"

#include <signal.h>

SANDBOXED_SUITE(triggers);

#define ADD_TRIGGER(...) assert_tapline(0, "watching", "trigger", "add", __VA_ARGS__)

static int64_t times_fired(size_t index)
{
    g_autoptr(json_t) rows = TAPLINE_JSON("trigger", "ls");
    return int_at(json_array_get(rows, index), "fired");
}

static child *start_watched(const char *job)
{
    g_autofree char *setting = g_strconcat("TAPLINE_JOB=", job, NULL);
    child *app = puppet_start_as(ARGV("env", setting, PUPPET));
    puppet_do(app, "await_recording 1");
    return app;
}

/* The daemon has then read all that the process did. */
static void catch_up(const child *app)
{
    json_decref(take_snapshot(app, "caught-up.tap"));
}

Test(triggers, one_catches_the_stall_of_the_example_and_the_report_names_its_cause_first)
{
    write_config("[trigger stall]\nname = stalling_server\nspan = request\nover = 150ms\n");
    sandbox_start_daemon();
    g_autoptr(child) server =
        child_start(ARGV(BUILD_DIR "/examples/stalling_server", "100", "1.5"));

    g_autoptr(json_t) row = await_stored(1);
    assert_equal(int_at(row, "pid"), server->pid);
    assert_text(text_at(row, "reason"), "trigger: request took over 150 ms");
    g_autoptr(json_t) report = report_of(row);
    assert_contains(finding_at(report, 0), " of that in wait_for_table, while thread reloader (");
    assert_contains(finding_at(report, 0), " in reload_table.");
    cr_assert_gt(count_of(report, "score"), 10);
}

Test(triggers, a_span_that_never_ends_is_caught_with_what_is_inside_it)
{
    sandbox_start_daemon();
    g_autoptr(child) app = puppet_start();
    ADD_TRIGGER("--pid", DECIMAL(app->pid), "--span", "req*", "--over", "300ms", "--after", "0");
    puppet_do(app, "begin request; begin lock");

    g_autoptr(json_t) row = await_stored(1);
    g_autoptr(json_t) report = report_of(row);
    assert_contains(finding_at(report, 0), "request took over 300 ms. It had not ended after ");
    assert_contains(finding_at(report, 0), " of that in lock.");
}

Test(triggers, a_hang_is_saved_with_the_steps_before_it_and_where_the_threads_are)
{
    sandbox_start_daemon();
    ADD_TRIGGER("--all", "--no-step-for", "500ms", "--after", "0");
    g_autoptr(child) loader = start_watched(""), app = start_watched("");
    puppet_do(loader, "spans load 1");
    puppet_do(app, "step_begin 1; step_begin 2; begin allreduce");

    g_autoptr(json_t) row = await_stored(1);
    assert_equal(int_at(row, "pid"), app->pid);
    assert_text(text_at(row, "reason"), "trigger: no step for 500 ms");
    g_autoptr(json_t) report = report_of(row);
    assert_equal(length_at(report, "steps"), 1);
    assert_contains(finding_at(report, 1), "was inside allreduce");
    assert_equal(times_fired(0), 1);
}

Test(triggers, a_process_that_had_hung_before_it_was_named_is_caught)
{
    sandbox_start_daemon();
    g_autoptr(child) app = puppet_start();
    ADD_TRIGGER("--pid", DECIMAL(app->pid), "--no-step-for", "50ms", "--after", "0");
    g_autoptr(json_t) row = await_stored(1);
    assert_equal(int_at(row, "pid"), app->pid);
}

Test(triggers, one_keeps_enough_for_the_limit_that_a_median_gives)
{
    sandbox_start_daemon();
    g_autoptr(child) app = puppet_start();
    ADD_TRIGGER("--name", "puppet", "--step", "--over-median", "1e8");
    for (int i = 0; i < 9; i++)
        puppet_do(app, "step_begin %d", i);

    int64_t kept_ns;
    do {
        g_autoptr(json_t) rows = TAPLINE_JSON("ps");
        kept_ns = int_at(json_array_get(rows, 0), "keep_ns");
    } while (kept_ns == 6000000000);
    cr_assert_gt(kept_ns, 6000000000 + 100000000);
}

Test(triggers, a_counter_past_its_threshold_is_caught)
{
    sandbox_start_daemon();
    g_autoptr(child) app = puppet_start();
    puppet_do(app, "counter server depth 1; counter server other 1; set 1 500");
    ADD_TRIGGER("--name", "puppet", "--counter", "depth", "--above", "100", "--after", "0");
    puppet_do(app, "set 0 101");

    g_autoptr(json_t) row = await_stored(1);
    assert_text(text_at(row, "reason"), "trigger: server/depth was 101, above 100");
}

Test(triggers, a_call_is_answered_under_keep_with_what_follows_it_even_if_the_program_exits)
{
    sandbox_start_daemon();
    assert_tapline(0, "", "run", "--keep", "1h", "--", WORKLOAD, "spans 2 before",
                   "trigger 0 loss is NaN", "spans 3 after");

    g_autoptr(json_t) row = await_stored(1);
    assert_text(text_at(row, "reason"), "trigger: the program asked: loss is NaN");
    assert_equal(count_in(text_at(row, "path"), "before"), 2);
    assert_equal(count_in(text_at(row, "path"), "after"), 3);
}

Test(triggers, a_call_makes_one_snapshot_however_many_keep_the_process)
{
    sandbox_start_daemon();
    g_autoptr(child) app = puppet_start();
    keep_on(app, "1h");
    keep_on(app, "2h");
    ADD_TRIGGER("--pid", DECIMAL(app->pid), "--on-call", "--after", "0");
    puppet_do(app, "trigger -");
    json_decref(await_stored(1));

    assert_tapline(0, "saved", "timeline", "off", "--all");
    assert_equal(count_stored(), 3);
    cr_assert(is_timeline_on(app->pid));
}

Test(triggers, one_saves_its_own_steps_and_counters_beside_a_longer_keep_without_them)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    assert_tapline(0, "keeps", "timeline", "on", "--all", "--keep", "1h", "--counters", "");
    ADD_TRIGGER("--all", "--on-call", "--after", "0", "--step-span", "op");
    workload_do(app, "spans 4 op");
    workload_do(app, "trigger 0 now");

    g_autoptr(json_t) row = await_stored(1);
    g_autoptr(json_t) report = report_of(row);
    assert_equal(length_at(report, "steps"), 4);
    assert_equal(length_at(report, "counters"), 2);
}

Test(triggers, one_rests_between_snapshots_and_stops_at_its_maximum_for_each_job)
{
    sandbox_start_daemon();
    ADD_TRIGGER("--all", "--on-call", "--after", "0", "--cooldown", "1h");
    ADD_TRIGGER("--all", "--on-call", "--after", "0", "--cooldown", "0", "--max", "3");
    g_autoptr(child) noisy = start_watched("a"), quiet = start_watched("b");

    for (int i = 0; i < 5; i++)
        puppet_do(noisy, "trigger again");
    catch_up(noisy);
    assert_equal(times_fired(0), 1);
    assert_equal(times_fired(1), 3);

    puppet_do(quiet, "trigger once");
    json_decref(await_stored(6));
}

Test(triggers, one_saves_every_process_of_the_job_and_no_other)
{
    sandbox_start_daemon();
    g_autoptr(child) culprit = puppet_start_as(ARGV("env", "TAPLINE_JOB=7", PUPPET));
    g_autoptr(child) stranger = puppet_start_as(ARGV("env", "TAPLINE_JOB=8", PUPPET));
    keep_on(stranger, "1h");
    ADD_TRIGGER("--pid", DECIMAL(culprit->pid), "--on-call", "--after", "0", "--before", "1h");
    g_autoptr(child) fellow = start_watched("7");

    puppet_do(fellow, "spans fellow 2");
    puppet_do(stranger, "spans stranger 2");
    puppet_do(culprit, "trigger now");
    g_autoptr(json_t) row = await_stored(1);
    assert_equal(int_at(row, "pid"), culprit->pid);
    assert_equal(count_in(text_at(row, "path"), "fellow"), 2);
    assert_equal(count_in(text_at(row, "path"), "stranger"), 0);
}

Test(triggers, one_leaves_out_a_process_that_had_ended_before_its_time)
{
    sandbox_start_daemon();
    assert_tapline(0, "keeps", "timeline", "on", "--all", "--keep", "1h");
    ADD_TRIGGER("--job", "7", "--on-call", "--after", "0", "--before", "0");
    g_autoptr(child) early = start_watched("7"), culprit = start_watched("7");
    puppet_do(early, "begin work");
    kill(early->pid, SIGKILL);
    json_decref(await_stored(1));

    puppet_do(culprit, "trigger now");
    g_autoptr(json_t) row = await_stored(2);
    g_autoptr(json_t) info = TAPLINE_JSON("info", text_at(row, "path"));
    assert_equal(length_at(info, "processes"), 1);
    assert_equal(int_at(info, "open_spans"), 0);
}

Test(triggers, they_are_listed_with_their_defaults_and_removed)
{
    sandbox_start_daemon();
    g_autoptr(child) app = puppet_start();
    ADD_TRIGGER("--name", "pup*", "--step", "--over-median", "3");
    ADD_TRIGGER("--name", "pup*", "--step", "--over-median", "3");

    g_autoptr(json_t) rows = TAPLINE_JSON("trigger", "ls");
    const json_t *row = json_array_get(rows, 0);
    assert_equal(json_array_size(rows), 1);
    assert_text(text_at(row, "target"), "--name 'pup*'");
    assert_text(text_at(row, "condition"), "step over 3 times its median");
    assert_equal(int_at(row, "before_ns"), 5000000000);
    assert_equal(int_at(row, "after_ns"), 1000000000);
    assert_equal(int_at(row, "processes"), 1);

    assert_tapline(0, "", "trigger", "rm", "1");
    assert_tapline(1, "you have none with that number", "trigger", "rm", "1");
    while (is_timeline_on(app->pid))
        continue;
    assert_equal(count_stored(), 0);
}

Test(triggers, arm_nn_is_watched_at_their_own_period_and_its_hang_and_death_are_saved)
{
    armnn_app_require();
    sandbox_isolate_network();
    sandbox_start_daemon();
    g_autoptr(child) app =
        armnn_app_load(ARGV(ARMNN_APP, "150", ARMNN_PAUSE_US, "net=mlp", "step=1"));
    keep_on(app, "1h");
    ADD_TRIGGER("--all", "--counter", "Inferences run", "--above", "100", "--period", "1h",
                "--after", "0");
    ADD_TRIGGER("--all", "--no-step-for", "2s", "--before", "1h", "--after", "0");
    armnn_app_go_on_to(app, "ran");

    g_autoptr(json_t) hang = await_stored(2);
    assert_text(text_at(hang, "reason"), "trigger: no step for 2.00 s");
    assert_equal(times_fired(0), 1);

    kill(app->pid, SIGKILL);
    g_autoptr(json_t) death = await_stored(3);
    g_autoptr(json_t) report = report_of(death);
    assert_layers(report, "", armnn_mlp, 150);
}

Test(triggers, another_user_reaches_neither_them_nor_a_past_nor_its_snapshots)
{
    open_sandbox_to_others();
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start_with(AS(OWNER, "env", "TAPLINE_JOB=7", WORKLOAD, "-"));
    g_autoptr(child) other =
        workload_start_with(AS(STRANGER, "env", "TAPLINE_JOB=7", WORKLOAD, "-"));
    assert_runs(AS(OWNER, TAPLINE, "trigger", "add", "--all", "--on-call", "--after", "0"), 0,
                "watching 1");
    workload_do(app, "spans 3 secret");

    assert_runs(AS(STRANGER, TAPLINE, "trigger", "ls"), 0, "there is no trigger");
    assert_runs(AS(STRANGER, TAPLINE, "trigger", "rm", "1"), 1, "you have none");
    assert_runs(AS(STRANGER, TAPLINE, "snapshot", "--all", "-o", "no.tap"), 1, "nothing is kept");
    assert_runs(AS(STRANGER, TAPLINE, "trigger", "add", "--job", "7", "--on-call", "--after", "0"),
                0, "watching 1");
    workload_do(other, "trigger 0 now");
    g_autoptr(json_t) own = await_stored(1);
    assert_equal(count_in(text_at(own, "path"), "secret"), 0);

    kill(app->pid, SIGKILL);
    g_autoptr(json_t) death = await_stored(2);
    const char *path = text_at(death, "path");
    assert_runs(AS(STRANGER, TAPLINE, "get", path), 1, "no capture of yours");
    assert_runs(AS(OWNER, TAPLINE, "get", path, "-o", "out.tap"), 0, "");
    assert_equal(count_in("out.tap", "secret"), 3);
}

Test(triggers, a_wrong_call_names_its_cause)
{
    assert_tapline(2, "needs a target", "trigger", "add", "--on-call");
    assert_tapline(2, "exactly one of", "trigger", "add", "--all");
    assert_tapline(2, "exactly one of", "trigger", "add", "--all", "--on-call", "--no-step-for",
                   "1s");
    assert_tapline(2, "goes together with over", "trigger", "add", "--all", "--span", "x");
    assert_tapline(2, "goes together with above", "trigger", "add", "--all", "--counter", "x");
    assert_tapline(2, "over: '5' is not a duration", "trigger", "add", "--all", "--step", "--over",
                   "5");
    assert_tapline(2, "must be above 1", "trigger", "add", "--all", "--step", "--over-median", "1");
    assert_tapline(2, "not a trigger's number", "trigger", "rm", "1", "x");
    sandbox_start_daemon();
    assert_tapline(1, "no process has that pid", "trigger", "add", "--pid", "2147483647",
                   "--on-call");
}
