/* With no daemon running, a command starts one. */
#include "tests/cli/workload.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <unistd.h>

SANDBOXED_SUITE(daemon_start);

/* Returns a pidfd. */
static int find_daemon(void)
{
    g_autoptr(outcome) listed = run_to_end(ARGV(TAPLINE, "ps"));
    assert_outcome(listed, 0, getenv("TAPLINE_RUNTIME_DIR"));
    int daemon = pidfd_open((pid_t)strtol(strpbrk(listed->err, "123456789"), NULL, 10), 0);
    cr_assert(daemon >= 0);
    return daemon;
}

static void await_end(int daemon)
{
    assert_equal(poll(&(struct pollfd){daemon, POLLIN}, 1, -1), 1);
    close(daemon);
    cr_assert(!g_file_test("run/control.sock", G_FILE_TEST_EXISTS));
}

static void end_daemon(void)
{
    int daemon = find_daemon();
    pidfd_send_signal(daemon, SIGTERM, NULL, 0);
    await_end(daemon);
}

/* Reading a command's output to its end also shows that the daemon holds none of its streams. */
Test(daemon_start, commands_that_start_together_share_one_daemon)
{
    const char *files[] = {"a.tap", "b.tap", "c.tap", "d.tap"};
    child *runs[G_N_ELEMENTS(files)];
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        runs[i] = child_start(ARGV(TAPLINE, "run", "-o", files[i], WORKLOAD, "spans 5 op"));

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        assert_ends(runs[i], 0, "1 process ");
        assert_equal(count_in(files[i], "op"), 5);
        child_free(runs[i]);
    }
    end_daemon();
}

Test(daemon_start, the_first_listing_has_programs_that_were_already_running)
{
    g_autoptr(child) app = workload_start();
    cr_assert(!is_timeline_on(app->pid));
    end_daemon();
}

Test(daemon_start, it_leaves_by_itself_once_idle)
{
    await_end(find_daemon());
}
