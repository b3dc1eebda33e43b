/* One daemon, several users. */
#include "tests/cli/workload.h"

#include <sys/stat.h>
#include <unistd.h>

#define AS(id, ...)                                                                                \
    ARGV("setpriv", "--reuid", id, "--regid", id, "--clear-groups", "--pdeathsig", "keep",         \
         __VA_ARGS__)
#define OWNER "64001"
#define STRANGER "64002"

SANDBOXED_SUITE(users);

static void open_sandbox_to_others(void)
{
    if (geteuid() != 0)
        cr_skip_test("only root can act as other users");
    g_autoptr(outcome) trial = run_to_end(AS(OWNER, TAPLINE, "--version"));
    if (trial->status != 0)
        cr_skip_test("other users cannot run the build: %s", trial->err);
    cr_assert(chmod(".", 01777) == 0);
}

static size_t count_rows(const char *const *argv)
{
    g_autoptr(json_t) rows = run_for_json(argv);
    return json_array_size(rows);
}

Test(users, another_user_sees_nothing_of_ones_processes_and_captures)
{
    open_sandbox_to_others();
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start_with(AS(OWNER, WORKLOAD, "-"));
    const char *pid = DECIMAL(app->pid);

    assert_equal(count_rows(AS(OWNER, TAPLINE, "ps", "--json")), 1);
    assert_equal(count_rows(AS(STRANGER, TAPLINE, "ps", "--json")), 0);
    assert_equal(count_rows(AS(STRANGER, TAPLINE, "counters", "--all", "--json")), 0);
    assert_runs(AS(STRANGER, TAPLINE, "record", "--pid", pid), 1, "belongs to another user");
    assert_runs(AS(STRANGER, TAPLINE, "record", "--all", "-d", "1ms"), 0, "0 processes");

    assert_runs(AS(OWNER, TAPLINE, "timeline", "on", "--pid", pid), 0, "is on");
    workload_do(app, "spans 3 op");
    assert_runs(AS(STRANGER, TAPLINE, "timeline", "off", "--all"), 0, "nothing that matches");
    g_autofree char *path = workload_switch_off(app); /* root may */

    assert_equal(count_rows(AS(STRANGER, TAPLINE, "ls", "--json")), 0);
    assert_runs(AS(STRANGER, TAPLINE, "get", path), 1, "no capture of yours");
    assert_runs(AS(STRANGER, TAPLINE, "rm", path), 1, "no capture of yours");
    assert_runs(AS(STRANGER, TAPLINE, "info", path), 1, "Permission denied");
    assert_runs(AS(OWNER, TAPLINE, "get", path, "-o", "out.tap"), 0, "");
    assert_equal(count_in("out.tap", "op"), 3);
}

Test(users, a_users_own_daemon_keeps_others_out)
{
    open_sandbox_to_others();
    g_autoptr(child) daemon = child_start(AS(OWNER, TAPLINED, "--no-armnn"));
    await_line(daemon->err, "listening in");
    assert_runs(AS(STRANGER, TAPLINE, "ls"), 1, "keeps you out");

    cr_assert(chmod("run", 0755) == 0);
    assert_runs(AS(STRANGER, TAPLINE, "ls"), 1, "another user runs the daemon");
    assert_runs(AS(OWNER, TAPLINE, "ls"), 0, "");
}
