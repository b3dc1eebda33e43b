/* top on a real terminal: a tmux server of the test's own, which dies with it. */
#include "tests/cli/workload.h"

#include <signal.h>

SANDBOXED_SUITE(top_screen);

#define TMUX(...) ARGV("tmux", "-u", "-f", "/dev/null", "-S", "tmux.sock", __VA_ARGS__)
#define tmux(...) assert_runs(TMUX(__VA_ARGS__), 0, "")

/* The shell then shows how top ended, and whether the terminal's modes are as they were. */
static const char script[] = "ulimit -c 0; echo earlier text; modes=$(stty -g);"
                             "sh -c 'echo $$ >pid; exec \"$0\" top -i 100ms' \"$0\"; status=$?;"
                             "[ \"$modes\" = \"$(stty -g)\" ] && echo \"restored after $status\";"
                             "read -r _";

static void await_screen(const char *pattern)
{
    for (int64_t deadline = g_get_monotonic_time() + 60 * G_TIME_SPAN_SECOND;;) {
        g_autoptr(outcome) screen = run_to_end(TMUX("capture-pane", "-p"));
        if (g_regex_match_simple(pattern, screen->out, G_REGEX_MULTILINE, 0))
            return;
        cr_assert(g_get_monotonic_time() < deadline, "no '%s' in:\n%s", pattern, screen->out);
    }
}

static child *start_top_in_tmux(void)
{
    g_autofree char *installed = g_find_program_in_path("tmux");
    if (!installed)
        cr_skip_test("it needs tmux");

    setenv("LC_ALL", "C.UTF-8", true);
    child *server = child_start(TMUX("-D"));
    for (int status = 1; status != 0;) {
        g_autoptr(outcome) attempt = run_to_end(
            TMUX("-N", "new-session", "-d", "-x", "120", "-y", "24", "sh", "-c", script, TAPLINE));
        status = attempt->status;
    }
    await_screen("^From .* events lost$");
    return server;
}

Test(top_screen, keys_sort_pause_switch_and_quit_and_it_follows_the_size)
{
    sandbox_start_daemon();
    g_autoptr(child) program = workload_start();
    G_GNUC_UNUSED g_autoptr(child) server = start_top_in_tmux();

    tmux("send-keys", "a", "c");
    workload_do(program, "spans 30 zebra 斑马\033[2J");
    workload_do(program, "spans 20 _ZN2at6native18elementwise_kernelILi128EEEviPKfS3_Pf");
    await_screen("^From the start(.|\n)* 30 .* zebra 斑马\\\\x1b\\[2J\n"
                 ".* 20 .*elementwise_kernel<128>(.|\n)* 3 .* test/depth$");
    tmux("send-keys", "n");
    await_screen("elementwise.*\n.*zebra");

    tmux("resize-window", "-x", "50", "-y", "9");
    await_screen("COUNT  NAME\n.* 20  \\S.{5,20}\n.*zebra(.|\n)*^p:pause");

    tmux("send-keys", "p");
    await_screen("^PAUSED");
    workload_do(program, "spans 7 later");
    tmux("send-keys", "c");
    await_screen("zebra.*\n.* 20 .*\n\n(.|\n)*^PAUSED");
    tmux("send-keys", "p");
    await_screen(" 7  later$");

    tmux("send-keys", "a");
    await_screen("^From \\d.*\nSteps: none finished\n\n(?!.*SELF)");
    tmux("send-keys", "q");
    await_screen("^earlier text\nrestored after 0$");
}

static void end_top_with(int signal_number, const char *expected)
{
    sandbox_start_daemon();
    G_GNUC_UNUSED g_autoptr(child) server = start_top_in_tmux();
    g_autofree char *pid = NULL;
    cr_assert(g_file_get_contents("pid", &pid, NULL, NULL));

    kill((pid_t)g_ascii_strtoll(pid, NULL, 10), signal_number);
    await_screen(expected);
}

Test(top_screen, the_terminal_is_restored_after_a_signal)
{
    end_top_with(SIGTERM, "^earlier text\nrestored after 0$");
}

Test(top_screen, the_terminal_is_restored_after_a_crash)
{
    end_top_with(SIGABRT, "^earlier text\n(.*\n)?restored after 134$");
}

Test(top_screen, a_message_outlives_the_screen)
{
    child *daemon = sandbox_start_daemon();
    G_GNUC_UNUSED g_autoptr(child) server = start_top_in_tmux();
    kill(daemon->pid, SIGKILL);
    child_wait(daemon);
    await_screen("^earlier text\ntapline: lost the daemon\n.*\nrestored after 1$");
}
