/* The user's units under a real systemd, with the real Arm NN.
 *
 * The manager sees a /run of its own. Its control groups are plain folders whose
 * lists of processes lead to /dev/null, so it neither moves nor finds any process of the machine.
 */
#include "protocol/handshake.h"
#include "tests/daemon/armnn_app.h"
#include "tests/daemon/mock_client.h"
#include "tests/faults/strangers.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <unistd.h>

#define SYSTEMD "/lib/systemd/systemd"
#define UNITS "/run/units"

static child *manager;

#define SYSTEMCTL(...) assert_runs(ARGV("systemctl", "--user", __VA_ARGS__), 0, "")

static void stop_manager(void)
{
    if (manager)
        outcome_free(run_to_end(ARGV("systemctl", "--user", "stop", "taplined.socket")));
    g_clear_pointer(&manager, child_free);
    sandbox_leave();
}

TestSuite(service, .init = sandbox_enter, .fini = stop_manager, .timeout = TEST_TIMEOUT);

static void make_folder(const char *path)
{
    cr_assert(g_mkdir_with_parents(path, 0700) == 0, "%s", path);
}

static void fake_control_groups(void)
{
    static const char *const groups[] = {"", "init.scope", "app.slice",
                                         "app.slice/taplined.service", "app.slice/taplined.socket"};
    cr_assert(unshare(CLONE_NEWCGROUP) == 0);
    cr_assert(mount("none", "/sys/fs/cgroup", "tmpfs", 0, NULL) == 0);
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        g_autofree char *folder = g_build_filename("/sys/fs/cgroup/systemd", groups[i], NULL);
        g_autofree char *members = g_build_filename(folder, "cgroup.procs", NULL);
        make_folder(folder);
        cr_assert(symlink("/dev/null", members) == 0);
    }
}

static void write_unit(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(UNITS, name, NULL);
    cr_assert(g_file_set_contents(path, text, -1, NULL));
}

/* As it ships, but for where the daemon and its sockets lie. --on-demand ends a daemon that a
 * failed test leaves behind. */
static void install_unit(const char *name, const char *source)
{
    g_autofree char *text = NULL;
    cr_assert(g_file_get_contents(source, &text, NULL, NULL));
    g_autoptr(GString) unit = g_string_new(text);
    g_string_replace(unit, "@BINDIR@/taplined", BUILD_DIR "/taplined --on-demand", 0);
    g_string_replace(unit, "/tmp/tapline-%U", getenv("TAPLINE_RUNTIME_DIR"), 0);
    write_unit(name, unit->str);
}

static void start_manager(void)
{
    if (!g_file_test(SYSTEMD, G_FILE_TEST_IS_EXECUTABLE))
        cr_skip_test("it needs " SYSTEMD);
    armnn_app_require();
    isolate_mounts();
    sandbox_isolate_network();
    fake_control_groups();
    cr_assert(mount("none", "/run", "tmpfs", 0, NULL) == 0);
    make_folder("/run/systemd/system");
    make_folder("/run/user");
    make_folder(UNITS);

    install_unit("taplined.service", SOURCE_DIR "/systemd/user.service.in");
    install_unit("taplined.socket", SOURCE_DIR "/systemd/user.socket");
    write_unit("basic.target", "[Unit]\n");
    write_unit("default.target", "[Unit]\n");

    setenv("HOME", "/run/user", true);
    setenv("XDG_RUNTIME_DIR", "/run/user", true);
    setenv("SYSTEMD_UNIT_PATH", UNITS, true);
    setenv("SYSTEMD_GENERATOR_PATH", "/run/none", true);
    setenv("SYSTEMD_ENVIRONMENT_GENERATOR_PATH", "/run/none", true);
    setenv("LSAN_OPTIONS", "detect_leaks=0", true); /* it needs ptrace, which the unit forbids */
    unsetenv("DBUS_SESSION_BUS_ADDRESS");
    manager = child_start(ARGV(SYSTEMD, "--user", "--log-target=null"));
    for (int status = 1; status != 0;) {
        g_autoptr(outcome) asked =
            run_to_end(ARGV("systemctl", "--user", "start", "taplined.socket"));
        status = asked->status;
    }
}

static int64_t property(const char *name)
{
    g_autoptr(outcome) shown =
        run_to_end(ARGV("systemctl", "--user", "show", "--value", "-p", name, "taplined"));
    assert_outcome(shown, 0, "");
    return g_ascii_strtoll(shown->out, NULL, 10);
}

/* The listener, and two for each connection. */
static void await_stored_connections(int64_t count)
{
    while (property("NFileDescriptorStore") != 1 + 2 * count)
        continue;
}

static child *start_app(void)
{
    assert_tapline(0, "", "ps", "--armnn");
    return armnn_app_load(ARGV(ARMNN_APP, "5", ARMNN_PAUSE_US, "net=mlp", "rounds=6", "step=1"));
}

static void switch_on(const child *app)
{
    assert_tapline(0, "is on for 1 process", "timeline", "on", "--pid", DECIMAL(app->pid));
}

static void assert_can_be_recorded(child *app)
{
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--force", "--pid", DECIMAL(app->pid));
    armnn_app_go_on_to(app, "ran");
    g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");
    assert_layers(report, "", armnn_mlp, 5);
    assert_equal(length_at(report, "steps"), 5);

    g_autoptr(json_t) counters = TAPLINE_JSON("counters", "--name", "armnn_app");
    assert_equal(json_array_size(counters), 5);
}

Test(service, arm_nn_is_recorded_again_after_a_restart_and_after_sigkill)
{
    start_manager();
    g_autoptr(child) app = start_app();
    switch_on(app);
    armnn_app_go_on_to(app, "ran");
    await_stored_connections(1);
    SYSTEMCTL("restart", "taplined");
    assert_can_be_recorded(app);

    /* It dies with the timeline on, and a backlog in the socket. */
    switch_on(app);
    pid_t daemon = (pid_t)property("MainPID");
    cr_assert_gt(daemon, 0);
    kill(daemon, SIGSTOP);
    armnn_app_go_on_to(app, "ran");
    kill(daemon, SIGKILL);
    assert_can_be_recorded(app);

    await_stored_connections(1);
    assert_ends(app, 0, "");
    await_stored_connections(0);
}

Test(service, arm_nn_may_leave_and_arrive_while_there_is_no_daemon)
{
    start_manager();
    g_autoptr(child) leaver = start_app();
    await_stored_connections(1);
    pid_t daemon = (pid_t)property("MainPID");
    cr_assert_gt(daemon, 0);

    kill(daemon, SIGSTOP);
    kill(leaver->pid, SIGKILL);
    child_wait(leaver);
    g_autoptr(child) arriver =
        child_start(ARGV(ARMNN_APP, "5", ARMNN_PAUSE_US, "net=mlp", "step=1"));
    kill(daemon, SIGKILL);

    await_line(arriver->out, "ready");
    armnn_app_go_on_to(arriver, "loaded");
    assert_can_be_recorded(arriver);
    await_stored_connections(1);
    assert_ends(arriver, 0, "");
}

Test(service, a_user_has_256_places_in_the_store_and_each_keeps_its_byte_order)
{
    g_autoptr(GPtrArray) clients = g_ptr_array_new_with_free_func((GDestroyNotify)mock_free);
    tl_metadata metadata;
    tl_metadata_init(&metadata);
    metadata.info = metadata.hardware_version = metadata.software_version = metadata.process_name =
        tl_text_of("ArmNN");
    start_manager();
    assert_tapline(0, "", "ps", "--armnn");

    while (clients->len < 256 + 1) {
        mock *client = mock_connect(clients->len % 2);
        g_ptr_array_add(clients, client);
        tl_metadata_encode(&client->out, &metadata);
        mock_send(client);
        mock_expect(client, TL_PACKET_ACK);
        mock_obey(client, false);
    }
    await_stored_connections(256);

    SYSTEMCTL("restart", "taplined");
    for (guint i = 0; i < 256; i++) {
        mock_expect(clients->pdata[i], TL_PACKET_ACK);
        mock_obey(clients->pdata[i], false);
        mock_expect(clients->pdata[i], TL_PACKET_REQUEST_DIRECTORY);
    }
    g_autoptr(json_t) rows = TAPLINE_JSON("ps");
    assert_equal(json_array_size(rows), 256);
}

Test(service, arm_nn_outlives_a_stop_which_empties_the_store)
{
    start_manager();
    g_autoptr(child) app = start_app();
    await_stored_connections(1);
    SYSTEMCTL("stop", "taplined.socket", "taplined.service");
    assert_equal(property("NFileDescriptorStore"), 0);
    assert_ends(app, 0, "");
}
