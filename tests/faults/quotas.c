/* One user takes all that the daemon allows, and another is served as before. */
#include "common/socket.h"
#include "protocol/directory.h"
#include "protocol/ring.h"
#include "tests/agent/puppeteer.h"
#include "tests/daemon/mock_client.h"
#include "tests/faults/control_client.h"
#include "tests/faults/probes.h"
#include "tests/faults/strangers.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

SANDBOXED_SUITE(quotas);

static child *start_shared_daemon(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    if (files.rlim_max < 5000 || setrlimit(RLIMIT_NOFILE, &files) < 0)
        cr_skip_test("it needs 5,000 descriptors");
    open_sandbox_to_others();
    return sandbox_start_daemon();
}

static GPtrArray *new_crowd(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)mock_free);
}

static mock *join_crowd(GPtrArray *crowd)
{
    act_as(STRANGER);
    mock *client = mock_connect(false);
    act_as(0);
    g_ptr_array_add(crowd, client);
    return client;
}

static void share_memory(mock *client, int fd)
{
    mock_put_metadata(client, "hog", true);
    mock_send_with_fd(client, fd);
    mock_expect(client, TL_PACKET_ACK);
}

static void assert_is_served(uid_t user)
{
    g_autofree char *file = g_strdup_printf("%u.tap", user);
    assert_runs(AS(user, TAPLINE, "run", "--strict", "-o", file, "sh", "-c",
                   "printf 'init\\nspans op 10\\n' | " PUPPET),
                0, "saved");
    assert_equal(total_in(file, "spans"), 10);
}

/* Its charges end with its connections. */
static void assert_harms_only_itself_and_only_for_now(GPtrArray *crowd)
{
    assert_is_served(OWNER);
    g_ptr_array_set_size(crowd, 0);
    for (size_t n_listed = 1; n_listed > 0;) {
        g_autoptr(json_t) rows = TAPLINE_JSON("ps");
        n_listed = json_array_size(rows);
    }
    assert_is_served(STRANGER);
}

Test(quotas, leave_room_for_500_processes_at_once_and_for_256_threads)
{
    sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start_recorded("--strict");
    assert_equal(puppet_do(puppet, "threads op 1000 256; crowd 500 1000"), 500);
    g_autoptr(json_t) rows = TAPLINE_JSON("ps");
    assert_equal(json_array_size(rows), 501);
    puppet_finish(puppet);
    assert_equal(total_in("out.tap", "spans"), (256 + 500) * 1000);
}

Test(quotas, a_user_may_have_2048_processes_mapped_and_4096_agents_connected)
{
    child *daemon = start_shared_daemon();
    g_autoptr(GPtrArray) crowd = new_crowd();
    int fd = mock_make_ring();

    for (int i = 0; i < 2048; i++)
        share_memory(join_crowd(crowd), fd);
    cr_assert_not(has_logged(daemon));
    share_memory(join_crowd(crowd), fd);
    g_autofree char *problem = await_problem(getpid());
    assert_contains(problem, "2,048 processes of its user");

    while (crowd->len < 4096)
        join_crowd(crowd);
    mock *last_admitted = crowd->pdata[crowd->len - 1], *refused = join_crowd(crowd);
    assert_equal(read(refused->fd, refused->received, 1), 0);
    await_line(daemon->err, "4,096 agents");
    mock_put_metadata(last_admitted, "hog", false);
    mock_send(last_admitted);
    mock_expect(last_admitted, TL_PACKET_ACK);

    assert_harms_only_itself_and_only_for_now(crowd);
    close(fd);
}

Test(quotas, a_user_may_have_256_commands_connected)
{
    int idle[256];
    start_shared_daemon();
    act_as(STRANGER);
    for (size_t i = 0; i < G_N_ELEMENTS(idle); i++)
        idle[i] = tl_socket_connect("run/" TL_CONTROL_SOCKET, 0);
    act_as(0);

    assert_runs(AS(STRANGER, TAPLINE, "ls"), 1, "256 commands");
    assert_is_served(OWNER);
    shutdown(idle[0], SHUT_WR);
    assert_equal(read(idle[0], &(char){0}, 1), 0);
    assert_runs(AS(STRANGER, TAPLINE, "ls"), 0, "");
}

Test(quotas, packets_that_never_end_are_bounded)
{
    child *daemon = start_shared_daemon();
    g_autoptr(GPtrArray) crowd = new_crowd();

    while (!has_logged(daemon)) {
        mock *client = join_crowd(crowd);
        mock_put_metadata(client, "hog", false);
        tl_put_u32(&client->out, TL_PACKET_COUNTER_DIRECTORY);
        tl_put_u32(&client->out, TL_PACKET_MAX_BODY);
        tl_buffer_element(&client->out, TL_PACKET_MAX_BODY - 1, 1);
        mock_send(client);
        tl_buffer_clear(&client->out);
        cr_assert_leq(crowd->len, 256 / 16 + 2);
    }
    await_line(daemon->err, "unfinished packets");
    assert_harms_only_itself_and_only_for_now(crowd);
}

static void declare(tl_buffer *log, tl_declaration_type type, uint32_t number, const void *body,
                    uint16_t size)
{
    tl_put_bytes(log, &(tl_declaration_header){(uint16_t)type, size, number},
                 sizeof(tl_declaration_header));
    tl_put_bytes(log, body, size);
}

static void declare_name(tl_buffer *log, uint16_t size)
{
    g_autofree char *text = g_strnfill(size - 1u, 'x');
    declare(log, TL_DECLARE_NAME, 1, text, size);
}

static int make_ring_with(const tl_buffer *log)
{
    int fd = mock_make_ring();
    assert_equal(pwrite(fd, log->data, log->size, offsetof(tl_ring, log)), log->size);
    assert_equal(pwrite(fd, &(uint32_t){(uint32_t)log->size}, 4, offsetof(tl_ring, log_size)), 4);
    return fd;
}

Test(quotas, definitions_are_bounded_for_each_process_and_for_each_user)
{
    tl_auto_buffer log = {0};
    declare_name(&log, 152);
    declare(&log, TL_DECLARE_ENTITY, 1, NULL, 0);
    for (uint32_t i = 1; i <= 1000000; i++)
        declare(&log, TL_DECLARE_LABEL, i, &(tl_fact_declaration){1, 1, 1},
                sizeof(tl_fact_declaration));

    child *daemon = start_shared_daemon();
    g_autoptr(GPtrArray) crowd = new_crowd();
    int fd = make_ring_with(&log);
    for (int i = 0; i < 5; i++) {
        share_memory(join_crowd(crowd), fd);
        assert_runs(AS(STRANGER, TAPLINE, "counters", "--all"), 0, "");
        g_free(await_problem(getpid()));
        assert_contains(await_line(daemon->err, "no longer decoding"),
                        i < 4 ? "take 256 MiB" : "of its user take 1 GiB");
    }
    cr_assert(IS_SANITIZED || status_kib(daemon->pid, "VmHWM") < 1100 << 10);
    assert_harms_only_itself_and_only_for_now(crowd);
    close(fd);
}

Test(quotas, the_graph_of_a_plain_client_is_bounded_within_a_single_packet)
{
    child *daemon = start_shared_daemon();
    g_autoptr(GPtrArray) crowd = new_crowd();
    g_autofree char *type = g_strnfill(1000, 'x');
    mock *client = join_crowd(crowd);

    mock_put_metadata(client, "hog", false);
    mock_put_vocabulary(client);
    mock_put_layer(client, type); /* declares the label */
    for (int i = 0; i < 200000; i++)
        mock_put_entity(client, type);
    mock_send(client);

    await_line(daemon->err, "take 256 MiB");
    cr_assert(IS_SANITIZED || status_kib(daemon->pid, "VmHWM") < 300 << 10);
    assert_harms_only_itself_and_only_for_now(crowd);
}

Test(quotas, replies_that_are_never_read_are_bounded)
{
    tl_auto_buffer log = {0};
    const tl_counter_declaration wordy = {1, 1, 1, 1, .cores = 2000, .resolution = 1};
    declare_name(&log, TL_RING_MAX_TEXT + 1);
    declare(&log, TL_DECLARE_COUNTER, 1, &wordy, sizeof wordy);

    start_shared_daemon();
    g_autoptr(GPtrArray) crowd = new_crowd();
    int fd = make_ring_with(&log), unread[8];
    share_memory(join_crowd(crowd), fd);

    for (size_t i = 0; i < G_N_ELEMENTS(unread); i++) {
        act_as(STRANGER);
        unread[i] = control_send_listing(CTL__REQUEST__WHAT_LIST_COUNTERS);
        act_as(0);
        poll(&(struct pollfd){unread[i], POLLIN}, 1, -1);
    }

    assert_runs(AS(STRANGER, TAPLINE, "counters", "--all"), 1, "unread replies");
    assert_runs(AS(STRANGER, TAPLINE, "ps"), 0, "");
    assert_harms_only_itself_and_only_for_now(crowd);
    close(fd);
}

/* Each small packet describes 10,000 counters, and a bad one marks the end of a connection's. */
Test(quotas, costly_packets_on_many_connections_hold_up_no_other_user)
{
    tl_pipe_device device = {1, 10000, tl_text_of("chip")};
    tl_pipe_category category = {tl_text_of("npu"), 1};
    tl_pipe_counter counter = {0,
                               9999,
                               device.uid,
                               .multiplier = 1,
                               .name = tl_text_of("load"),
                               .description = tl_text_of("Busy")};
    const child *daemon = start_shared_daemon();
    g_autoptr(GPtrArray) crowd = new_crowd();
    assert_tapline(0, "", "ps"); /* the first one waits for agents */

    freeze(daemon);
    while (crowd->len < 200) {
        mock *client = join_crowd(crowd);
        mock_put_metadata(client, "hog", false);
        while (client->out.size < 100000)
            tl_directory_encode(&client->out,
                                &(tl_directory){&device, NULL, &category, &counter, 1, 0, 1, 1});
        tl_packet_put_empty(&client->out, TL_PACKET_ACK);
        mock_send(client);
    }
    int fd = control_send_listing(CTL__REQUEST__WHAT_LIST_PROCESSES);
    kill(daemon->pid, SIGCONT);

    g_autoptr(Ctl__Reply) reply = control_finish(fd);
    size_t n_finished = 0;
    for (size_t i = 0; i < reply->n_processes; i++)
        n_finished += *reply->processes[i]->problem != '\0';
    assert_equal(reply->n_processes, crowd->len);
    cr_assert_lt(n_finished, crowd->len / 2);
    assert_is_served(OWNER);
}
