/* Containers, closed doors, the network, and a machine that is out of memory. */
#include "common/socket.h"
#include "tests/agent/puppeteer.h"
#include "tests/faults/probes.h"
#include "tests/faults/strangers.h"

#include <sys/stat.h>

#define IN_CONTAINER(...)                                                                          \
    ARGV("unshare", "--map-current-user", "--pid", "--fork", "--mount-proc", "--kill-child",       \
         __VA_ARGS__)

SANDBOXED_SUITE(surroundings);

Test(surroundings, two_processes_that_are_each_pid_1_stay_apart_and_show_both_pids)
{
    g_autoptr(outcome) trial = run_to_end(IN_CONTAINER("true"));
    if (trial->status != 0)
        cr_skip_test("it needs a pid namespace: %s", trial->err);
    sandbox_start_daemon();
    g_autoptr(child) first = puppet_start_as(IN_CONTAINER(PUPPET));
    g_autoptr(child) second = puppet_start_as(IN_CONTAINER(PUPPET));

    g_autoptr(json_t) rows = TAPLINE_JSON("ps");
    const json_t *one = json_array_get(rows, 0), *other = json_array_get(rows, 1);
    assert_equal(int_at(one, "inner_pid"), 1);
    assert_equal(int_at(other, "inner_pid"), 1);
    cr_assert_neq(int_at(one, "pid"), int_at(other, "pid"));

    g_autoptr(child) both = START_RECORDER("both.tap", "--all");
    g_autoptr(child) alone = START_RECORDER("alone.tap", "--pid", DECIMAL(int_at(other, "pid")));
    puppet_do(first, "spans op 1");
    puppet_do(second, "spans op 10");
    g_autoptr(json_t) report = recorder_interrupt(alone, "alone.tap");
    assert_equal(count_of(report, "op"), 10);

    json_decref(recorder_interrupt(both, "both.tap"));
    g_autoptr(json_t) counts = TAPLINE_JSON(
        "query", "both.tap", "select pid, count(*) as n from span group by pid order by n");
    assert_equal(int_at(json_array_get(counts, 0), "pid"), int_at(one, "pid"));
    assert_equal(int_at(json_array_get(counts, 1), "pid"), int_at(other, "pid"));
}

Test(surroundings, sockets_with_mode_000_leave_the_workload_running_and_the_command_explains)
{
    open_sandbox_to_others();
    sandbox_start_daemon();
    cr_assert(chmod("run/" TL_AGENT_SOCKET, 0) == 0 && chmod("run/" TL_CONTROL_SOCKET, 0) == 0);

    g_autoptr(child) puppet = puppet_start_as(AS(OWNER, PUPPET));
    assert_equal(puppet_do(puppet, "spans op 1000000; recording"), false);
    puppet_finish(puppet);
    assert_runs(AS(OWNER, TAPLINE, "run", "-o", "out.tap", "sh", "-c", "exit 5"), 5,
                "keeps you out");

    g_autoptr(outcome) refusal = run_to_end(AS(OWNER, TAPLINE, "ps"));
    assert_outcome(refusal, 1, "/run/" TL_CONTROL_SOCKET " keeps you out: it has mode 0000");
    assert_contains(refusal->err, "try: ");
}

Test(surroundings, the_daemon_has_no_socket_on_the_network)
{
    sandbox_isolate_network();
    const child *daemon = sandbox_start_daemon();
    assert_tapline(0, "saved", "run", "--strict", "--armnn", "-o", "out.tap", "sh", "-c",
                   "echo init | " PUPPET);

    static const char *const tables[] = {"unix", "tcp", "tcp6", "udp", "udp6"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/net/%s", daemon->pid, tables[i]),
                        *text = NULL;
        bool has_rows = g_file_get_contents(path, &text, NULL, NULL) && strchr(text, '\n')[1];
        cr_assert_eq(has_rows, i == 0, "%s:\n%s", path, text);
    }
}

/* A touch of a page that was not reserved adds a block here. With memory truly gone, it is SIGBUS.
 */
static int64_t blocks_of_memory(const child *puppet)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/3", puppet->pid);
    struct stat status;
    cr_assert(stat(path, &status) == 0 && status.st_blocks > 0);
    return status.st_blocks;
}

Test(surroundings, an_agent_that_cannot_reserve_more_touches_no_new_page_and_says_why_it_is_off)
{
    static const char *const needs[] = {"spans op 1000000", "threads op 10 200", "names 10000",
                                        "counter c n; add 0 1"};
    const child *daemon = sandbox_start_daemon();

    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++) {
        g_autoptr(child) puppet = puppet_start();
        g_autoptr(child) recorder =
            START_RECORDER("out.tap", "--force", "--pid", DECIMAL(puppet->pid));
        puppet_do(puppet, "spans before 10; starve");
        int64_t n_blocks = blocks_of_memory(puppet);

        freeze(daemon); /* so that the gate stays open throughout */
        puppet_do(puppet, "%s", needs[i]);
        kill(daemon->pid, SIGCONT);
        g_autofree char *problem = await_problem(puppet->pid);
        assert_contains(problem, "could not reserve shared memory");
        puppet_do(puppet, "await_recording 0");
        assert_equal(blocks_of_memory(puppet), n_blocks);
        puppet_finish(puppet);

        assert_ends(recorder, 0, "could not reserve shared memory");
        g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");
        assert_equal(count_of(report, "before"), 10);
    }
}

Test(surroundings, an_agent_that_gets_no_memory_at_all_is_listed_with_the_reason)
{
    g_autoptr(child) puppet = child_start(ARGV(PUPPET));
    puppet_do(puppet, "starve; init; counter c n; add 0 1; spans op 1000");
    sandbox_start_daemon();

    g_autofree char *problem = await_problem(puppet->pid);
    assert_contains(problem, "could get no memory");
    assert_tapline(1, "could get no memory", "record", "--pid", DECIMAL(puppet->pid));
    assert_equal(puppet_do(puppet, "threads op 1000 4; fork 2 10"), 2);
    puppet_finish(puppet);
}
