/* Snapshots that take long, and floods of snapshots and triggers. */
#include "common/clock.h"
#include "tests/faults/strangers.h"
#include "tests/keep/kept.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

SANDBOXED_SUITE(slow_snapshots);

enum {
    MORE_THAN_THE_WORKERS = 6
};

static size_t count_files(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* Puts a FIFO in the place of the first part, and has snapshots wait on it. Returns that path. */
static char *stall_snapshots_of(child *app)
{
    assert_tapline(0, "watching", "trigger", "add", "--pid", DECIMAL(app->pid), "--on-call",
                   "--before", "1h", "--after", "0", "--cooldown", "0");
    workload_do(app, "spans 5 op");
    g_autofree char *path = kept_part(0);
    cr_assert(link(path, "part") == 0 && mkfifo("fifo", 0600) == 0);
    cr_assert(link("fifo", "twin") == 0 && rename("twin", path) == 0);

    for (int i = 0; i < MORE_THAN_THE_WORKERS; i++)
        workload_do(app, "trigger 0 now");
    while (count_files(PARTS) <= MORE_THAN_THE_WORKERS) /* each ends a part */
        continue;
    return g_steal_pointer(&path);
}

static void let_go(const char *path)
{
    cr_assert(rename("part", path) == 0);
}

Test(slow_snapshots, those_of_one_user_do_not_hold_up_another)
{
    open_sandbox_to_others();
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start_with(AS(OWNER, WORKLOAD, "-"));
    g_autofree char *stalled = stall_snapshots_of(app);

    assert_runs(
        AS(STRANGER, TAPLINE, "run", "--keep", "1h", "-o", "own.tap", WORKLOAD, "spans 2 op"), 0,
        "saved own.tap");
    assert_equal(count_in("own.tap", "op"), 2);
    assert_runs(AS(STRANGER, TAPLINE, "ls"), 0, "no finished capture");

    let_go(stalled);
    while (count_files("store/*.tap") < MORE_THAN_THE_WORKERS)
        close(open("fifo", O_RDWR | O_CLOEXEC));
    g_autoptr(json_t) row = await_stored(MORE_THAN_THE_WORKERS);
    assert_equal(count_in(text_at(row, "path"), "op"), 5);
}

Test(slow_snapshots, a_daemon_killed_among_them_leaves_the_past_and_no_empty_files)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    g_autofree char *stalled = stall_snapshots_of(app);
    kill(daemon->pid, SIGKILL);
    child_wait(daemon);
    let_go(stalled);

    sandbox_start_daemon();
    g_autoptr(json_t) row = await_stored(2); /* after the one that was cut off */
    assert_contains(text_at(row, "reason"), "recovered");
    assert_equal(count_in(text_at(row, "path"), "op"), 5);
}

Test(slow_snapshots, a_trigger_that_never_rests_has_a_bounded_number_to_come)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    assert_tapline(0, "watching", "trigger", "add", "--all", "--span", "op", "--over", "1ns",
                   "--before", "0", "--after", "0", "--cooldown", "0", "--max", "1000000");
    kill(daemon->pid, SIGSTOP);
    workload_do(app, "spans 5000 op");
    kill(daemon->pid, SIGCONT);

    json_decref(await_stored(256));
    g_autoptr(json_t) rows = TAPLINE_JSON("trigger", "ls");
    assert_equal(int_at(json_array_get(rows, 0), "fired"), 256);
}

/* By the daemon's processor time, so that a busy machine does not count. */
Test(slow_snapshots, many_triggers_on_many_processes_do_not_hold_up_another_user)
{
    g_autoptr(GString) config = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append_printf(config, "[trigger %d]\nspan = never\nover = 1s\n", i);
    write_config(config->str);
    open_sandbox_to_others();
    clockid_t clock;
    cr_assert(clock_getcpuclockid(sandbox_start_daemon()->pid, &clock) == 0);
    g_autoptr(child) app = puppet_start_as(ARGV("env", "TAPLINE_JOB=7", PUPPET));
    puppet_do(app, "await_recording 1; crowd 200 1");
    assert_tapline(0, "", "ps"); /* which takes them all in */

    int64_t before = tl_clock_ns(clock);
    for (int i = 0; i < 5; i++)
        assert_runs(AS(STRANGER, TAPLINE, "ps"), 0, "no process");
    int64_t spent = tl_clock_ns(clock) - before;
    cr_assert_lt(spent, 1500 * TL_MS);
}
