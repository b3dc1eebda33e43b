/* What is saved when a process, or the daemon, ends badly. */
#include "tests/keep/kept.h"

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>

SANDBOXED_SUITE(deaths);

static child *start_kept(void)
{
    child *app = puppet_start();
    keep_on(app, "1h");
    return app;
}

Test(deaths, a_kill_is_saved_and_the_report_leads_with_where_each_thread_was)
{
    sandbox_start_daemon();
    g_autoptr(child) app = start_kept();
    puppet_do(app, "thread_name main; counter model loss 1; set 0 41; spans op 100; begin step; "
                   "begin allreduce; set 0 42");
    pid_t pid = app->pid;
    kill(pid, SIGKILL);
    child_wait(app);

    g_autoptr(json_t) rows = TAPLINE_JSON("ls");
    assert_equal(json_array_size(rows), 1);
    const json_t *row = json_array_get(rows, 0);
    assert_equal(int_at(row, "pid"), pid);
    assert_contains(text_at(row, "reason"), "killed");
    cr_assert(json_is_true(json_object_get(row, "automatic")) &&
              json_is_true(json_object_get(row, "complete")));

    g_autoptr(json_t) report = report_of(row);
    assert_equal(count_of(report, "op"), 100);
    assert_contains(finding_at(report, 0), "killed");
    assert_contains(finding_at(report, 1), "Thread main (");
    assert_contains(finding_at(report, 1), "was inside step > allreduce, for ");
    assert_text(finding_at(report, 2), "Last counter values: model/loss 42.");
}

/* It is not waited for, so that any kernel still knows. */
Test(deaths, the_reason_names_the_signal_or_the_status)
{
    sandbox_start_daemon();
    cr_assert(setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0);
    const char *inherited = getenv("ASAN_OPTIONS");
    g_autofree char *options = g_strconcat(inherited ? inherited : "", ":handle_abort=0", NULL);
    setenv("ASAN_OPTIONS", options, true); /* or ASan would take the signal for a finding */
    g_autoptr(child) aborted = start_kept(), failed = start_kept();

    kill(aborted->pid, SIGABRT);
    g_autoptr(json_t) first = await_stored(1);
    assert_text(text_at(first, "reason"), "puppet was killed by signal 6 (SIGABRT)");
    child_send(failed, "exit 3");
    g_autoptr(json_t) second = await_stored(2);
    assert_text(text_at(second, "reason"), "puppet exited with 3");
}

Test(deaths, the_status_is_known_even_if_the_daemon_looks_late)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) failed = start_kept(), fine = start_kept();
    kill(daemon->pid, SIGSTOP);
    child_send(failed, "exit 3");
    assert_equal(child_wait(failed), 3);
    puppet_finish(fine);
    kill(daemon->pid, SIGCONT);

    g_autoptr(json_t) row = await_stored(1);
    assert_text(text_at(row, "reason"), "puppet exited with 3");
}

Test(deaths, one_that_is_not_watched_or_only_closes_its_descriptors_leaves_nothing)
{
    sandbox_start_daemon();
    g_autoptr(child) unwatched = puppet_start(), careless = start_kept();
    kill(unwatched->pid, SIGKILL);
    child_wait(unwatched);
    puppet_do(careless, "take_descriptors own");
    assert_equal(count_stored(), 0);
}

Test(deaths, run_tells_where_it_was_saved_and_passes_on_the_status)
{
    sandbox_start_daemon();
    g_autoptr(child) launcher = puppet_start_as(ARGV(TAPLINE, "run", "--keep", "1h", "--", PUPPET));
    kill((pid_t)puppet_do(launcher, "begin work; pid"), SIGKILL);
    assert_ends(launcher, 128 + SIGKILL, ".tap (puppet was killed by signal 9 (SIGKILL))");
    assert_equal(count_stored(), 1);
}

Test(deaths, it_is_saved_when_run_is_killed_first)
{
    sandbox_start_daemon();
    g_autoptr(child) launcher = puppet_start_as(ARGV(TAPLINE, "run", "--keep", "1h", "--", PUPPET));
    pid_t pid = (pid_t)puppet_do(launcher, "spans op 1; pid");
    kill(launcher->pid, SIGKILL);
    cr_assert(is_timeline_on(pid));
    puppet_do(launcher, "spans op 2");
    kill(pid, SIGKILL);

    g_autoptr(json_t) row = await_stored(1);
    assert_equal(count_in(text_at(row, "path"), "op"), 3);
}

Test(deaths, a_whole_recording_tells_of_it_too)
{
    sandbox_start_daemon();
    g_autoptr(child) launcher = puppet_start_recorded();
    kill((pid_t)puppet_do(launcher, "begin work; pid"), SIGKILL);
    child_wait(launcher);

    g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");
    assert_contains(finding_at(report, 0), "was killed by signal 9 (SIGKILL).");
    assert_contains(finding_at(report, 1), "was inside work");
    assert_equal(count_stored(), 0);
}

static bool has_reached_the_disk(const char *name)
{
    glob_t parts = {0};
    glob(PARTS, 0, NULL, &parts);
    bool is_there = false;
    for (size_t i = 0; i < parts.gl_pathc; i++)
        is_there |= count_in(parts.gl_pathv[i], name) > 0;
    globfree(&parts);
    return is_there;
}

Test(deaths, with_the_daemon_killed_too_the_next_one_lists_what_was_held)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) one = start_kept(), other = start_kept();
    puppet_do(one, "spans early 5; begin forward");
    json_decref(take_snapshot(one, "before.tap")); /* which starts a second part */
    puppet_do(one, "spans late 7");
    while (!has_reached_the_disk("late"))
        continue;

    pid_t pid = one->pid;
    child *all[] = {daemon, one, other};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        kill(all[i]->pid, SIGKILL);
    child_wait(daemon);
    sandbox_start_daemon();

    g_autoptr(json_t) rows = TAPLINE_JSON("ls");
    assert_equal(json_array_size(rows), 2);
    const json_t *row = json_array_get(rows, int_at(json_array_get(rows, 0), "pid") != pid);
    assert_contains(text_at(row, "reason"), "recovered after the daemon was killed");

    g_autoptr(json_t) report = report_of(row);
    assert_equal(count_of(report, "early"), 5);
    assert_equal(count_of(report, "late"), 7);
    assert_contains(finding_at(report, 1), "was inside forward");
    assert_equal(kept_bytes(), 0);
}

Test(deaths, parts_are_not_joined_across_one_that_is_missing)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) app = start_kept();
    const char *const parts[] = {"begin first", "end; begin second", "end"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        puppet_do(app, "%s", parts[i]);
        json_decref(take_snapshot(app, "now.tap")); /* which ends a part */
    }
    kill(daemon->pid, SIGKILL);
    child_wait(daemon);
    g_autofree char *middle = kept_part(1);
    cr_assert(remove(middle) == 0);

    sandbox_start_daemon();
    g_autoptr(json_t) later = await_stored(2);
    assert_equal(count_in(text_at(later, "path"), "first"), 0);
    assert_equal(count_in(text_at(later, "path"), "second"), 1);
}

Test(deaths, a_second_daemon_leaves_the_parts_of_a_living_one_alone)
{
    sandbox_start_daemon();
    g_autoptr(child) app = start_kept();
    puppet_do(app, "spans op 5");
    g_autoptr(child) second =
        child_start(ARGV("env", "TAPLINE_RUNTIME_DIR=other", TAPLINED, "--no-armnn"));
    await_line(second->err, "listening in");

    g_autoptr(json_t) report = take_snapshot(app, "now.tap");
    assert_equal(count_of(report, "op"), 5);
    assert_equal(count_stored(), 0);
}
