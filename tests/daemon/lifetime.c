/* How taplined starts and ends. */
#include "common/socket.h"
#include "tests/cli/workload.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

SANDBOXED_SUITE(lifetime);

Test(lifetime, a_second_daemon_exits_with_1_and_leaves_the_first_alone)
{
    child *first = sandbox_start_daemon();
    assert_runs(ARGV(TAPLINED, "--no-armnn"), 1, "already running");
    assert_tapline(0, DECIMAL(first->pid), "ps");
}

Test(lifetime, sigterm_finishes_every_capture)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    g_autoptr(json_t) stored = TAPLINE_JSON("timeline", "on", "--pid", DECIMAL(app->pid));
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(app->pid));
    workload_do(app, "spans 12 op");

    kill(daemon->pid, SIGTERM);
    assert_ends(daemon, 0, "");
    assert_ends(recorder, 0, "the daemon stopped");
    assert_equal(count_in("out.tap", "op"), 12);
    g_autoptr(json_t) info = TAPLINE_JSON("info", text_at(stored, "path"));
    assert_equal(int_at(info, "spans"), 12);
    cr_assert(json_is_true(json_object_get(info, "complete")));
    assert_ends(app, 0, "");
}

Test(lifetime, after_a_crash_the_next_daemon_finds_the_programs_and_the_cut_capture)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    workload_switch_on(app);
    kill(daemon->pid, SIGKILL);
    child_wait(daemon);

    sandbox_start_daemon();
    g_autoptr(json_t) rows = TAPLINE_JSON("ls");
    assert_text(text_at(json_array_get(rows, 0), "reason"), "cut off");

    workload_switch_on(app);
    workload_do(app, "spans 2 op");
    g_autofree char *path = workload_switch_off(app);
    assert_equal(count_in(path, "op"), 2);
}

Test(lifetime, a_full_disk_ends_the_recording_and_not_the_daemon)
{
    child *daemon = sandbox_start_daemon();
    cr_assert(prlimit(daemon->pid, RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}, NULL) == 0);
    assert_tapline(1, "File too large", "run", "--strict", "-o", "cut.tap", FLOOD, "3000000", "1",
                   "0");
    cr_assert(total_in("cut.tap", "spans") > 0);
    assert_tapline(0, "saved", "run", "--strict", "-o", "out.tap", WORKLOAD);
}

static int bind_notify_socket(const char *path)
{
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    cr_assert(tl_socket_address(path, &address) == 0);
    cr_assert(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

static void assert_notified(int fd, const char *state)
{
    char message[64] = "";
    cr_assert(recv(fd, message, sizeof message - 1, 0) > 0);
    assert_text(message, state);
}

Test(lifetime, it_takes_its_sockets_from_systemd_and_reports_its_state)
{
    g_autofree char *activator = g_find_program_in_path("systemd-socket-activate");
    if (!activator)
        cr_skip_test("it needs systemd-socket-activate");

    g_autofree char *agents = g_canonicalize_filename("run/" TL_AGENT_SOCKET, NULL);
    g_autofree char *control = g_canonicalize_filename("run/" TL_CONTROL_SOCKET, NULL);
    g_autofree char *notify = g_canonicalize_filename("notify", NULL);
    int notifications = bind_notify_socket(notify);
    g_autofree char *setting = g_strconcat("NOTIFY_SOCKET=", notify, NULL);

    g_autoptr(child) daemon =
        child_start(ARGV(activator, "-l", control, "-l", agents, "-E", "TAPLINE_RUNTIME_DIR", "-E",
                         "TAPLINE_DATA_DIR", "-E", setting, TAPLINED, "--no-armnn"));
    await_line(daemon->err, TL_AGENT_SOCKET);
    assert_tapline(0, "saved", "run", "--strict", "-o", "out.tap", WORKLOAD, "spans 3 op");
    assert_equal(count_in("out.tap", "op"), 3);
    assert_notified(notifications, "READY=1");

    kill(daemon->pid, SIGTERM);
    assert_notified(notifications, "STOPPING=1");
    assert_ends(daemon, 0, "");
    cr_assert(g_file_test(control, G_FILE_TEST_EXISTS), "the sockets are systemd's");
    close(notifications);
}
