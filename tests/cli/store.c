/* timeline, ls, get and rm. */
#include "tests/keep/kept.h"

#include <sys/stat.h>
#include <unistd.h>

SANDBOXED_SUITE(store);

static char *store_spans(child *app, const char *order)
{
    workload_switch_on(app);
    workload_do(app, order);
    return workload_switch_off(app);
}

Test(store, each_toggle_leaves_a_private_capture_of_what_happened_in_between)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    g_autofree char *first = store_spans(app, "spans 3 op");
    workload_do(app, "spans 100 op");
    g_autofree char *second = store_spans(app, "spans 4 op");
    assert_equal(count_in(first, "op"), 3);
    assert_equal(count_in(second, "op"), 4);

    g_autoptr(json_t) rows = TAPLINE_JSON("ls");
    assert_equal(json_array_size(rows), 2);
    assert_text(text_at(json_array_get(rows, 1), "path"), second);
    assert_text(text_at(json_array_get(rows, 1), "reason"), "timeline off");
    assert_equal(int_at(json_array_get(rows, 1), "pid"), app->pid);

    struct stat status;
    cr_assert(stat(first, &status) == 0 && (status.st_mode & 077) == 0);
}

Test(store, switching_twice_changes_nothing)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    workload_switch_on(app);
    assert_tapline(0, "already on", "timeline", "on", "--pid", DECIMAL(app->pid));
    g_free(workload_switch_off(app));
    assert_tapline(0, "nothing that matches was", "timeline", "off", "--pid", DECIMAL(app->pid));
    assert_equal(count_stored(), 1);
}

Test(store, one_process_can_leave_a_capture_and_join_it_again)
{
    sandbox_start_daemon();
    g_autoptr(child) staying = workload_start(), leaving = workload_start();
    assert_tapline(0, "is on for 2", "timeline", "on", "--name", "work*");
    assert_tapline(0, "goes on for other", "timeline", "off", "--pid", DECIMAL(leaving->pid));
    cr_assert(is_timeline_on(staying->pid) && !is_timeline_on(leaving->pid));

    assert_tapline(0, "is on for 2", "timeline", "on", "--name", "work*");
    workload_do(leaving, "spans 2 op");
    g_autoptr(json_t) stored = TAPLINE_JSON("timeline", "off", "--all");
    assert_equal(json_array_size(stored), 1);
    assert_equal(count_in(text_at(json_array_get(stored, 0), "path"), "op"), 2);
}

Test(store, a_launcher_can_be_switched_off_after_its_workers_have_gone)
{
    sandbox_start_daemon();
    g_autoptr(child) worker = workload_start();
    assert_tapline(0, "is on", "timeline", "on", "--pid", DECIMAL(getpid()));
    child_wait(worker);
    assert_tapline(0, "saved", "timeline", "off", "--pid", DECIMAL(getpid()));
}

Test(store, a_capture_with_a_limit_ends_by_itself)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    assert_tapline(0, "is on", "timeline", "on", "--pid", DECIMAL(app->pid), "-d", "20ms");
    while (count_stored() == 0)
        continue;

    g_autoptr(json_t) rows = TAPLINE_JSON("ls");
    assert_text(text_at(json_array_get(rows, 0), "reason"), "time limit");
}

Test(store, get_copies_a_capture_and_rm_deletes_it)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    g_autofree char *path = store_spans(app, "spans 1000000 op");
    g_autofree char *name = g_path_get_basename(path);

    g_autoptr(json_t) copy = TAPLINE_JSON("get", path);
    assert_text(text_at(copy, "path"), name);
    assert_runs(ARGV("cmp", path, name), 0, "");
    assert_tapline(1, "it exists", "get", name);
    assert_tapline(1, "the file that is to be read", "get", name, "-f", "-o", path);

    g_autoptr(json_t) removed = TAPLINE_JSON("rm", name);
    assert_text(text_at(json_array_get(removed, 0), "path"), path);
    assert_equal(count_stored(), 0);
    assert_tapline(1, "no capture of yours", "rm", name);
}

Test(store, get_and_rm_reach_only_finished_captures_in_the_store)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    g_autoptr(json_t) running = TAPLINE_JSON("timeline", "on", "--pid", DECIMAL(app->pid));
    assert_equal(count_stored(), 0);
    assert_tapline(1, "still being recorded", "rm", text_at(running, "path"));

    cr_assert(g_file_set_contents("mine.tap", "mine", -1, NULL));
    cr_assert(symlink("../mine.tap", "store/link.tap") == 0);
    assert_tapline(1, "no capture of yours", "rm", "../mine.tap");
    assert_tapline(1, "no capture of yours", "get", "link.tap");
    cr_assert(!g_file_test("link.tap", G_FILE_TEST_EXISTS));
}

Test(store, a_store_that_cannot_be_made_is_named_in_the_error)
{
    cr_assert(g_file_set_contents("store", "in the way", -1, NULL));
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    assert_tapline(1, "TAPLINE_DATA_DIR", "timeline", "on", "--pid", DECIMAL(app->pid));
}
