/* One daemon, several users. */
#include "common/socket.h"
#include "tests/cli/workload.h"
#include "tests/daemon/mock_client.h"
#include "tests/faults/strangers.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

SANDBOXED_SUITE(users);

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

Test(users, the_tapline_group_sees_and_controls_everything)
{
    open_sandbox_to_others();
    isolate_mounts();
    g_autofree char *groups = g_strdup_printf("tapline:x:%d:\n", SERVICE);
    cr_assert(g_file_set_contents("group", groups, -1, NULL));
    cr_assert(mount("group", "/etc/group", NULL, MS_BIND, NULL) == 0);
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start_with(AS(OWNER, WORKLOAD, "-"));
    const char *pid = DECIMAL(app->pid);

    assert_equal(count_rows(AS(STRANGER, TAPLINE, "ps", "--json")), 0);
    assert_equal(count_rows(AS_MEMBER(STRANGER, OWNER, TAPLINE, "ps", "--json")), 0);
    assert_equal(count_rows(AS_MEMBER(STRANGER, SERVICE, TAPLINE, "ps", "--json")), 1);
    assert_equal(count_rows(ARGV(TAPLINE, "ps", "--json")), 1);

    assert_runs(AS(OWNER, TAPLINE, "timeline", "on", "--pid", pid), 0, "is on");
    workload_do(app, "spans 3 op");
    g_autoptr(json_t) stored =
        run_for_json(AS_MEMBER(STRANGER, SERVICE, TAPLINE, "timeline", "off", "--all", "--json"));
    const char *path = text_at(json_array_get(stored, 0), "path");
    assert_runs(AS_MEMBER(STRANGER, SERVICE, TAPLINE, "get", path, "-o", "out.tap"), 0, "");
    assert_equal(count_in("out.tap", "op"), 3);

    /* What a member records is the member's, even if the process is not. */
    assert_runs(AS_MEMBER(STRANGER, SERVICE, TAPLINE, "timeline", "on", "--pid", pid), 0, "is on");
    assert_runs(AS(OWNER, TAPLINE, "timeline", "off", "--all"), 0, "");
    cr_assert(is_timeline_on(app->pid));
    g_free(workload_switch_off(app));
    assert_equal(count_rows(AS(OWNER, TAPLINE, "ls", "--json")), 1);
    assert_equal(count_rows(ARGV(TAPLINE, "ls", "--json")), 2);
    assert_runs(AS_MEMBER(STRANGER, SERVICE, TAPLINE, "rm", path), 0, "");
}

Test(users, a_recordings_token_is_of_no_use_to_another_user)
{
    open_sandbox_to_others();
    sandbox_start_daemon();
    g_autoptr(child) ran =
        child_start(AS(OWNER, TAPLINE, "run", "-o", "out.tap", "sh", "-c", "env; cat"));
    g_autofree char *token = g_strdup(await_line(ran->out, "TAPLINE_TOKEN="));

    assert_runs(AS(STRANGER, "env", token, WORKLOAD, "spans 5 forged"), 0, "");
    assert_runs(AS(OWNER, "env", token, WORKLOAD, "spans 5 own"), 0, "");
    assert_ends(ran, 0, "1 process ");
    assert_equal(count_in("out.tap", "own"), 5);
    assert_equal(count_in("out.tap", "forged"), 0);
}

/* Arm NN, unlike our agent, sends to whoever listens. */
Test(users, a_users_own_daemon_discards_the_data_of_others_even_of_root)
{
    static const uid_t senders[] = {STRANGER, 0, OWNER};
    open_sandbox_to_others();
    g_autoptr(child) daemon = child_start(AS(OWNER, TAPLINED, "--no-armnn"));
    await_line(daemon->err, "listening in");
    cr_assert(chmod("run", 0755) == 0);
    g_autoptr(child) recorder =
        recorder_await_start(child_start(AS(OWNER, TAPLINE, "record", "--all", "-o", "out.tap")));

    for (size_t i = 0; i < G_N_ELEMENTS(senders); i++) {
        act_as(senders[i]);
        g_autoptr(mock) client = mock_connect(false);
        act_as(0);
        mock_put_metadata(client, "mock", false);
        mock_put_vocabulary(client);
        mock_put_span(client, mock_put_layer(client, "op"), 10, 20);
        mock_send(client);
        mock_expect(client, TL_PACKET_ACK);
        mock_obey(client, senders[i] == OWNER);
        if (senders[i] != OWNER)
            await_line(daemon->err, "belongs to another user");
    }
    g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");
    assert_equal(count_of(report, "op"), 1);
}

static bool agent_confides_in(uid_t server)
{
    struct sockaddr_un address;
    tl_socket_address("run/" TL_AGENT_SOCKET, &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    cr_assert(chmod(address.sun_path, 0666) == 0);
    act_as(server);
    assert_equal(listen(listener, 1), 0);
    act_as(0);

    assert_runs(AS(OWNER, WORKLOAD, "spans 1 op"), 0, "");
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    ssize_t size = read(fd, &(char){0}, 1);
    cr_assert_geq(size, 0);
    close(fd);
    close(listener);
    unlink(address.sun_path);
    return size > 0;
}

Test(users, an_agent_speaks_only_to_its_own_user_root_and_the_services_user)
{
    open_sandbox_to_others();
    isolate_mounts();
    cr_assert(mount("none", "/run", "tmpfs", 0, "mode=755") == 0 && mkdir("run", 0755) == 0);

    cr_assert(agent_confides_in(OWNER));
    cr_assert(agent_confides_in(0));
    cr_assert_not(agent_confides_in(SERVICE));

    cr_assert(mkdir(TL_SYSTEM_RUNTIME_DIR, 0755) == 0 &&
              chown(TL_SYSTEM_RUNTIME_DIR, SERVICE, SERVICE) == 0);
    cr_assert(agent_confides_in(SERVICE));
    cr_assert_not(agent_confides_in(STRANGER));
}
