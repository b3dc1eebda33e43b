#include "tests/cli/workload.h"

#include <signal.h>

#define RUN TAPLINE, "run", "-o", "out.tap"

SANDBOXED_SUITE(run);

static void assert_records_exactly(int64_t spans, const char *threads)
{
    g_autofree char *count = g_strdup_printf("%" G_GINT64_FORMAT, spans);
    sandbox_start_daemon();

    g_autoptr(outcome) ran = run_to_end(
        ARGV(TAPLINE, "run", "--strict", "-o", "out.tap", "--", FLOOD, count, threads, "0"));
    cr_assert(ran->status == 0, "%s", ran->err);

    g_autoptr(json_t) info = TAPLINE_JSON("info", "out.tap");
    assert_equal(int_at(info, "spans"), spans);
    assert_equal(int_at(info, "open_spans"), 0);
    assert_equal(int_at(info, "cut_spans"), 0);
    assert_equal(int_at(info, "lost_events"), 0);
    cr_assert(json_is_true(json_object_get(info, "complete")));
}

Test(run, records_every_span_of_a_program_that_lives_a_moment)
{
    assert_records_exactly(100, "1");
}

Test(run, records_fifty_million_spans_from_one_thread)
{
    assert_records_exactly(50000000, "1");
}

Test(run, records_fifty_million_spans_from_eight_threads)
{
    assert_records_exactly(50000000, "8");
}

Test(run, loses_no_span_of_many_children_that_each_live_a_moment)
{
    sandbox_start_daemon();
    assert_runs(ARGV(RUN, "--strict", "sh", "-c",
                     "for i in $(seq 100); do \"$0\" 'spans 7 brief' 'fork 3' & done; wait",
                     WORKLOAD),
                0, "200 processes");
    assert_equal(count_in("out.tap", "brief"), 700);
    assert_equal(count_in("out.tap", "forked"), 300);
}

Test(run, is_exact_each_time_that_it_is_repeated)
{
    sandbox_start_daemon();
    for (int i = 0; i < 30; i++) {
        assert_runs(ARGV(RUN, "--force", WORKLOAD, "spans 9 brief", "count 4"), 0, "saved out.tap");
        g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");
        assert_equal(count_of(report, "brief"), 9);
        assert_equal(int_at(row_named(report, "counters", "items"), "total"), 4);
    }
}

Test(run, leaves_out_processes_that_it_did_not_start)
{
    sandbox_start_daemon();
    g_autoptr(child) inside = workload_start_with(ARGV(RUN, WORKLOAD, "-"));
    g_autoptr(child) outside = workload_start();
    cr_assert(!is_timeline_on(outside->pid));
    assert_ends(inside, 0, "1 process ");
}

Test(run, passes_on_streams_options_and_the_exit_status)
{
    sandbox_start_daemon();
    g_autoptr(child) ran =
        child_start(ARGV(RUN, "sh", "-c", "cat; echo \"$@\" >&2; exit 7", "sh", "-o", "--", "-h"));
    child_send(ran, "in");

    g_autoptr(outcome) result = child_finish(ran);
    assert_outcome(result, 7, "-o -- -h\n");
    assert_text(result->out, "in\n");
}

Test(run, leaves_the_command_the_descriptors_and_signal_settings_that_it_would_have_had)
{
    const char *show = "grep '^Sig[BI]' /proc/self/status; ls /proc/self/fd";
    sandbox_start_daemon();
    g_autoptr(outcome) alone = run_to_end(ARGV("sh", "-c", show));
    g_autoptr(outcome) recorded = run_to_end(ARGV(RUN, "sh", "-c", show));
    assert_text(recorded->out, alone->out);
}

Test(run, passes_on_signals_and_keeps_what_a_killed_command_did)
{
    static const int signals[] = {SIGTERM, SIGHUP, SIGUSR1};
    sandbox_start_daemon();
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        g_autoptr(child) ran = workload_start_with(ARGV(RUN, "-f", WORKLOAD, "spans 5 op", "-"));
        kill(ran->pid, signals[i]);
        await_line(ran->err, "killed by signal");
        assert_equal(child_wait(ran), 128 + signals[i]);
        assert_equal(count_in("out.tap", "op"), 5);
    }
}

Test(run, a_command_that_cannot_start_gives_the_shells_status_and_no_file)
{
    sandbox_start_daemon();
    assert_runs(ARGV(RUN, "./missing"), 127, "cannot run ./missing");
    assert_runs(ARGV(RUN, "./run"), 126, "Permission denied");
    cr_assert(!g_file_test("out.tap", G_FILE_TEST_EXISTS));
}

Test(run, a_failed_recording_changes_the_status_only_when_strict)
{
    sandbox_start_daemon();
    assert_runs(ARGV(RUN, "true"), 0, "no process of the command connected");
    assert_runs(ARGV(RUN, "-f", "--strict", "true"), 1, "no process of the command connected");
    assert_tapline(0, "No space left", "run", "-o", "/dev/full", WORKLOAD, "spans 1 op");
    assert_tapline(1, "No space left", "run", "-o", "/dev/full", "--strict", WORKLOAD);
}

Test(run, the_command_runs_even_if_no_daemon_can)
{
    cr_assert(g_file_set_contents("run", "in the way", -1, NULL));
    assert_runs(ARGV(RUN, "sh", "-c", "exit 5"), 5, "without recording it");
}

Test(run, the_command_outlives_a_killed_daemon)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) ran = workload_start_with(ARGV(RUN, WORKLOAD, "-"));
    kill(daemon->pid, SIGKILL);
    child_wait(daemon);

    workload_do(ran, "spans 2000000 op");
    assert_ends(ran, 0, "lost the daemon");
}

Test(run, idle_records_nothing_until_something_attaches)
{
    sandbox_start_daemon();
    g_autoptr(child) app =
        workload_start_with(ARGV(TAPLINE, "run", "--idle", WORKLOAD, "spans 5 op", "-"));
    cr_assert(!is_timeline_on(app->pid));

    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(app->pid));
    workload_do(app, "spans 2 op");
    g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");
    assert_equal(count_of(report, "op"), 2);
}
