/* The store's quotas, the limit on a recording's size, and a full disk. */
#include "tests/keep/kept.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>

SANDBOXED_SUITE(spaces);

static void assert_is_readable_and_says(const char *path, const char *reason)
{
    g_autoptr(json_t) info = TAPLINE_JSON("info", path);
    cr_assert_gt(int_at(info, "spans"), 0);
    cr_assert(json_is_false(json_object_get(info, "complete")));
    assert_contains(text_at(info, "reason"), reason);
}

static void flood_until_it_is_off(child *app)
{
    while (is_timeline_on(app->pid))
        workload_do(app, "spans 300000 op");
}

Test(spaces, at_the_quota_a_recording_ends_readable_and_nothing_is_deleted)
{
    write_config("[quota]\ncaptures = 1MB\n");
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    workload_switch_on(app);
    workload_do(app, "spans 5 op");
    g_autofree char *first = workload_switch_off(app);

    workload_switch_on(app);
    flood_until_it_is_off(app);
    g_autoptr(json_t) row = await_stored(2);
    assert_tapline(1, "quota for your captures, 1.00 MB, is used up", "timeline", "off", "--pid",
                   DECIMAL(app->pid));
    assert_contains(text_at(row, "reason"), "quota");
    cr_assert_leq(int_at(row, "bytes"), 1001000);
    assert_is_readable_and_says(text_at(row, "path"), "quota");
    assert_equal(count_in(first, "op"), 5);

    write_config("[quota]\ncaptures = 500kB\n");
    sandbox_start_daemon();
    assert_tapline(1, "tapline rm makes room", "timeline", "on", "--all");
    assert_tapline(1, "", "doctor");
    assert_tapline(0, "saved", "run", "--strict", "-o", "out.tap", FLOOD, "2000000", "1", "0");
    assert_tapline(0, "", "rm", text_at(row, "path"));
    assert_tapline(0, "is on", "timeline", "on", "--all");
}

Test(spaces, automatic_snapshots_make_room_for_newer_ones_and_spare_all_else)
{
    write_config("[quota]\nsnapshots = 500kB\n");
    sandbox_start_daemon();
    g_autoptr(child) first = workload_start();
    workload_switch_on(first);
    workload_do(first, "spans 2000000 op");
    g_autofree char *asked_for = workload_switch_off(first);

    pid_t last_pid = 0;
    for (int round = 0; round < 16; round++) {
        g_autoptr(child) app = workload_start();
        keep_on(app, "1h");
        workload_do(app, "spans 200000 op");
        kill(last_pid = app->pid, SIGKILL);
        child_wait(app);
    }

    g_autoptr(json_t) rows = TAPLINE_JSON("ls");
    size_t count = json_array_size(rows);
    int64_t size = 0;
    for (size_t i = 1; i < count; i++)
        size += int_at(json_array_get(rows, i), "bytes");
    cr_assert(count >= 2 && count < 17 && size <= 500000, "%zu files, %" PRId64 " bytes", count,
              size);
    assert_text(text_at(json_array_get(rows, 0), "path"), asked_for);
    assert_equal(int_at(json_array_get(rows, count - 1), "pid"), last_pid);
}

Test(spaces, the_pasts_of_processes_that_have_ended_give_way_at_the_quota)
{
    write_config("[quota]\nkept = 100kB\n");
    sandbox_start_daemon();
    assert_tapline(0, "keeps", "timeline", "on", "--all", "--keep", "1h");
    for (int i = 0; i < 8; i++) {
        g_autoptr(child) app = puppet_start();
        puppet_do(app, "await_recording 1; spans op 100000");
        puppet_finish(app);
    }

    g_autoptr(child) last = puppet_start();
    puppet_do(last, "await_recording 1; spans op 5");
    while (kept_bytes() > 110000)
        continue;
    g_autoptr(json_t) report = take_snapshot(last, "now.tap");
    assert_equal(count_of(report, "op"), 5);
}

static int64_t peak_kib_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid), *text = NULL;
    cr_assert(g_file_get_contents(path, &text, NULL, NULL));
    return strtoll(strstr(text, "VmHWM:") + strlen("VmHWM:"), NULL, 10);
}

Test(spaces, a_long_recording_takes_flat_memory_until_its_size_limit_ends_it)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    g_autoptr(child) recorder =
        START_RECORDER("long.tap", "--pid", DECIMAL(app->pid), "--max-size", "8MB");
    int64_t before[] = {peak_kib_of(app->pid), peak_kib_of(daemon->pid)};
    flood_until_it_is_off(app);

    assert_ends(recorder, 1, "it reached its size limit, 8.00 MB");
    assert_is_readable_and_says("long.tap", "size limit");
    cr_assert_gt(total_in("long.tap", "spans") * 16, 20 * (4 << 20)); /* twenty pools */
#if !IS_SANITIZED
    cr_assert_lt(peak_kib_of(app->pid) - before[0], 8 << 10);
    cr_assert_lt(peak_kib_of(daemon->pid) - before[1], 16 << 10);
#endif
    (void)before;
}

static void mount_small_store(void)
{
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        cr_skip_test("it needs a mount namespace, and may not make one");
    cr_assert(mkdir("store", 0700) == 0 && mount("none", "store", "tmpfs", 0, "size=1m") == 0);
}

/* A past that cannot be written is dropped, and may leave room just in time. */
static void assert_fails_while_full(const char *const *argv)
{
    for (bool has_said_why = false; !has_said_why;) {
        assert_runs(ARGV("sh", "-c", "cat /dev/zero >>store/filler"), 1, "No space");
        g_autoptr(outcome) result = run_to_end(argv);
        has_said_why = strstr(result->err, "No space left") || strstr(result->out, "No space left");
        assert_equal(result->status, has_said_why || strstr(result->err, "ended early"));
    }
}

Test(spaces, on_a_full_disk_a_recording_ends_readable_and_keeping_resumes_with_room)
{
    mount_small_store();
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start(), kept = workload_start();
    keep_on(kept, "1h");
    workload_switch_on(app);
    flood_until_it_is_off(app);

    g_autoptr(json_t) row = await_stored(1);
    assert_tapline(1, "No space left on device", "timeline", "off", "--pid", DECIMAL(app->pid));
    assert_is_readable_and_says(text_at(row, "path"), "No space left on device");

    workload_do(kept, "spans 250000 dropped");
    assert_fails_while_full(
        ARGV(TAPLINE, "snapshot", "--pid", DECIMAL(kept->pid), "-f", "-o", "cut.tap"));
    assert_fails_while_full(ARGV(TAPLINE, "doctor"));
    cr_assert(remove("store/filler") == 0);
    assert_tapline(0, "", "rm", text_at(row, "path"));

    for (int status = 1; status != 0;) {
        workload_do(kept, "spans 1 later");
        g_autoptr(outcome) result =
            run_to_end(ARGV(TAPLINE, "snapshot", "--all", "-f", "-o", "now.tap"));
        status = result->status;
    }
    cr_assert_gt(count_in("now.tap", "later"), 0);
    cr_assert(umount2("store", MNT_DETACH) == 0);
}
