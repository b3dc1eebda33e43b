#include "tests/keep/kept.h"

SANDBOXED_SUITE(doctor);

static void assert_tells(const char *const *argv, int status, const char *finding, const char *cure)
{
    g_autoptr(outcome) result = run_to_end(argv);
    assert_contains(result->out, finding);
    assert_contains(strstr(result->out, finding), cure);
    assert_equal(result->status, status);
}

Test(doctor, finds_no_problem_where_there_is_none)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    keep_on(app, "30s");
    assert_tells(ARGV(TAPLINE, "doctor"), 0, "can be recorded; the daemon keeps its last 30.0 s",
                 "");

    g_autoptr(json_t) rows = TAPLINE_JSON("doctor", "--pid", DECIMAL(app->pid));
    const json_t *last = json_array_get(rows, json_array_size(rows) - 1);
    assert_text(text_at(last, "status"), "ok");
    assert_text(text_at(last, "what"), "process");
}

Test(doctor, tells_why_a_process_is_not_there)
{
    sandbox_start_daemon();
    g_autoptr(child) plain = child_start(ARGV("cat"));
    g_autoptr(child) elsewhere =
        workload_start_with(ARGV("env", "TAPLINE_RUNTIME_DIR=far", WORKLOAD, "-"));
    g_autoptr(child) guided =
        workload_start_with(ARGV("env", "TAPLINE_SOCKET=other.sock", WORKLOAD, "-"));

    assert_tells(ARGV(TAPLINE, "doctor", "--pid", DECIMAL(plain->pid)), 1, "has an agent connected",
                 "link it with libtapline");
    assert_tells(ARGV(TAPLINE, "doctor", "--pid", DECIMAL(elsewhere->pid)), 1,
                 "looks for its daemon in far", "the same TAPLINE_RUNTIME_DIR");
    assert_tells(ARGV(TAPLINE, "doctor", "--pid", DECIMAL(guided->pid)), 1,
                 "told to talk to other.sock", "without TAPLINE_SOCKET");
}

Test(doctor, tells_of_a_store_or_a_daemon_that_cannot_be_had)
{
    cr_assert(g_file_set_contents("store", "in the way", -1, NULL));
    sandbox_start_daemon();
    assert_tells(ARGV(TAPLINE, "doctor"), 1, "cannot create a file in the store",
                 "TAPLINE_DATA_DIR");
    assert_tells(ARGV("env", "TAPLINE_RUNTIME_DIR=store/run", TAPLINE, "doctor"), 1,
                 "cannot reach a daemon", "TAPLINE_RUNTIME_DIR");
    assert_tells(ARGV("prlimit", "--fsize=1000000", TAPLINE, "doctor"), 1, "limit on a file's size",
                 "ulimit -f");
}
