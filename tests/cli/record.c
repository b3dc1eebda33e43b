#include "tests/cli/workload.h"

#include <signal.h>
#include <unistd.h>

SANDBOXED_SUITE(record);

static child *start_with_daemon(void)
{
    sandbox_start_daemon();
    return workload_start();
}

Test(record, takes_what_happens_between_attaching_and_ctrl_c)
{
    g_autoptr(child) app = start_with_daemon();
    workload_do(app, "spans 3 op");
    workload_do(app, "count 100");

    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(app->pid));
    workload_do(app, "spans 40 op");
    workload_do(app, "count 5");
    g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");

    assert_equal(count_of(report, "op"), 40);
    assert_equal(int_at(row_named(report, "counters", "items"), "total"), 5);
    cr_assert(!is_timeline_on(app->pid));
}

Test(record, stops_at_its_time_limit_and_samples_the_chosen_counters_at_the_chosen_period)
{
    g_autoptr(child) app = start_with_daemon();
    g_autoptr(json_t) result = TAPLINE_JSON("record", "--pid", DECIMAL(app->pid), "-d", "200ms",
                                            "--counters", "dep*", "--period", "50ms");
    assert_text(text_at(result, "reason"), "time limit");
    cr_assert(int_at(result, "dur_ns") >= 200000000);

    g_autoptr(json_t) report = TAPLINE_JSON("report", text_at(result, "path"));
    assert_equal(length_at(report, "counters"), 1);
    int64_t samples = int_at(row_named(report, "counters", "depth"), "samples");
    cr_assert(samples >= 2 && samples <= int_at(result, "dur_ns") / 50000000 + 3);
}

Test(record, a_hang_up_ends_it_except_under_nohup)
{
    g_autoptr(child) app = start_with_daemon();
    const char *pid = DECIMAL(app->pid);
    signal(SIGHUP, SIG_DFL);
    g_autoptr(child) plain = START_RECORDER("plain.tap", "--pid", pid);
    g_autoptr(child) immune = recorder_await_start(
        child_start(ARGV("nohup", TAPLINE, "record", "-o", "immune.tap", "--pid", pid)));

    kill(immune->pid, SIGHUP);
    kill(plain->pid, SIGHUP);
    assert_ends(plain, 0, "interrupted");
    child_wait(app);
    assert_ends(immune, 0, "target ended");
}

Test(record, ends_with_its_target)
{
    g_autoptr(child) app = start_with_daemon();
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(app->pid));
    workload_do(app, "spans 6 op");
    kill(app->pid, SIGKILL);

    assert_ends(recorder, 0, "target ended");
    assert_equal(count_in("out.tap", "op"), 6);
}

Test(record, a_step_limit_keeps_just_the_first_steps)
{
    g_autoptr(child) app = start_with_daemon();
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(app->pid), "--steps=5");
    workload_do(app, "spans 1 before");
    workload_do(app, "steps 1000");

    g_autoptr(json_t) report = recorder_finish(recorder, "out.tap");
    assert_equal(length_at(report, "steps"), 5);
    assert_equal(int_at(json_array_get(json_object_get(report, "steps"), 4), "number"), 4);
    assert_equal(count_of(report, "op"), 10);
    assert_equal(count_of(report, "before"), 0);
}

Test(record, a_step_limit_is_exact_with_several_threads)
{
    g_autoptr(child) app = start_with_daemon();
    workload_do(app, "loop 4");
    for (int steps = 1; steps < 1000; steps *= 3) {
        g_autoptr(child) recorder =
            SPAWN_RECORDER("out.tap", "-f", "--pid", DECIMAL(app->pid), "--steps", DECIMAL(steps));
        g_autoptr(json_t) report = recorder_finish(recorder, "out.tap");
        assert_equal(length_at(report, "steps"), steps);
        cr_assert(count_of(report, "op") >= 2L * steps);
    }
}

Test(record, a_step_limit_on_a_program_without_steps_says_why_nothing_was_kept)
{
    g_autoptr(child) app = start_with_daemon();
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(app->pid), "--steps=5");
    workload_do(app, "spans 3 op");
    child_wait(app);
    assert_ends(recorder, 0, "no step began");
}

Test(record, all_may_start_empty_and_takes_in_later_processes)
{
    sandbox_start_daemon();
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--all");
    for (int i = 0; i < 2; i++) {
        g_autoptr(child) app = workload_start();
        /* It has switched on by the time that it confirms a second recording. */
        G_GNUC_UNUSED g_autoptr(child) second =
            START_RECORDER("/dev/null", "--pid", DECIMAL(app->pid));
        workload_do(app, "spans 4 op");
        child_wait(app);
    }
    g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");
    assert_equal(count_of(report, "op"), 8);
}

Test(record, a_pid_brings_its_descendants_and_their_later_children)
{
    sandbox_start_daemon();
    g_autoptr(child) launcher = workload_start_with(ARGV("sh", "-c", "\"$0\" -; true", WORKLOAD));
    g_autoptr(child) other = workload_start();
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(launcher->pid));
    workload_do(launcher, "spans 2 op");
    workload_do(launcher, "fork 3");
    workload_do(other, "spans 50 op");
    child_wait(launcher);

    g_autoptr(json_t) report = recorder_finish(recorder, "out.tap");
    assert_equal(count_of(report, "op"), 2);
    assert_equal(count_of(report, "forked"), 3);
}

Test(record, names_and_jobs_choose_among_processes)
{
    sandbox_start_daemon();
    g_autoptr(child) first = workload_start_named("a_server_with_a_long_name");
    setenv("SLURM_JOB_ID", "771", true);
    g_autoptr(child) second = workload_start_named("a_trainer");

    g_autoptr(child) by_name = START_RECORDER("name.tap", "--name", "a_server_with_a_long_name");
    g_autoptr(child) by_glob = START_RECORDER("glob.tap", "--name", "a_*");
    g_autoptr(child) by_job = START_RECORDER("job.tap", "--job", "771");
    workload_do(first, "spans 1 op");
    workload_do(second, "spans 10 op");
    child_wait(first);
    child_wait(second);

    assert_ends(by_name, 0, "target ended");
    assert_ends(by_glob, 0, "2 processes");
    assert_ends(by_job, 0, "target ended");
    assert_equal(count_in("name.tap", "op"), 1);
    assert_equal(count_in("glob.tap", "op"), 11);
    assert_equal(count_in("job.tap", "op"), 10);
}

Test(record, overlapping_recordings_each_get_their_own_part)
{
    g_autoptr(child) app = start_with_daemon();
    g_autoptr(child) first = START_RECORDER("first.tap", "--pid", DECIMAL(app->pid));
    workload_do(app, "spans 1 op");
    g_autoptr(child) second = START_RECORDER("second.tap", "--pid", DECIMAL(app->pid));
    workload_do(app, "spans 10 op");
    g_autoptr(json_t) early = recorder_interrupt(first, "first.tap");
    workload_do(app, "spans 100 op");
    g_autoptr(json_t) late = recorder_interrupt(second, "second.tap");

    assert_equal(count_of(early, "op"), 11);
    assert_equal(count_of(late, "op"), 110);
}

Test(record, a_killed_recorder_leaves_nothing_recording)
{
    g_autoptr(child) app = start_with_daemon();
    child_free(START_RECORDER("out.tap", "--pid", DECIMAL(app->pid)));
    cr_assert(!is_timeline_on(app->pid));

    g_autoptr(GDir) store = g_dir_open("store", 0, NULL);
    cr_assert_null(g_dir_read_name(store));
}

Test(record, a_reader_that_stalls_neither_slows_the_program_nor_loses_a_span)
{
    g_autoptr(child) app = start_with_daemon();
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(app->pid));
    kill(recorder->pid, SIGSTOP);
    workload_do(app, "spans 10000000 op");
    child_wait(app);
    kill(recorder->pid, SIGCONT);

    g_autoptr(json_t) report = recorder_finish(recorder, "out.tap");
    assert_equal(count_of(report, "op"), 10000000);
}

Test(record, a_target_that_matches_nothing_says_why)
{
    sandbox_start_daemon();
    assert_tapline(1, "no process has that pid", "record", "--pid", "2147483647");
    assert_tapline(1, "has an agent connected", "record", "--pid", DECIMAL(getpid()));
    assert_tapline(1, "has such a name", "timeline", "on", "--name", "nobody");
    assert_tapline(1, "has such a name", "timeline", "off", "--name", "nobody");
    assert_tapline(1, "has that job id", "counters", "--job", "1");
    assert_tapline(1, "has that job id", "record", "--job", "1", "-o", "out.tap");
    cr_assert(!g_file_test("out.tap", G_FILE_TEST_EXISTS));
}

Test(record, counters_lists_what_a_process_declared)
{
    g_autoptr(child) app = start_with_daemon();
    g_autoptr(json_t) rows = TAPLINE_JSON("counters", "--pid", DECIMAL(app->pid));
    assert_equal(json_array_size(rows), 2);
    assert_text(text_at(json_array_get(rows, 0), "class"), "delta");
    assert_text(text_at(json_array_get(rows, 1), "name"), "depth");
}

Test(record, progress_shows_on_a_terminal_and_nowhere_else)
{
    g_autoptr(child) app = start_with_daemon();
    g_autofree char *call = g_strdup_printf("'%s' record --pid %d -d 1s", TAPLINE, app->pid);
    g_autoptr(child) on_terminal = child_start(ARGV("script", "-qec", call, "/dev/null"));
    g_autoptr(outcome) on_pipe =
        run_to_end(ARGV(TAPLINE, "record", "--pid", DECIMAL(app->pid), "-d", "1s", "-o", "p.tap"));

    await_line(on_terminal->out, "\033[Krecording: ");
    assert_outcome(on_pipe, 0, "saved");
    cr_assert_null(strpbrk(on_pipe->err, "\r\033"));
    assert_ends(on_terminal, 0, "");
}
