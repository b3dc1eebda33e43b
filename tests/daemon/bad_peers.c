/* Whatever a peer sends, the daemon says why it stops listening, hangs up on no agent, and lives.
 */
#include "common/socket.h"
#include "protocol/control.h"
#include "protocol/ring.h"
#include "tests/daemon/mock_client.h"
#include "tests/faults/control_client.h"
#include "tests/faults/probes.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define UNKNOWN_PACKET 0x00FF0000u

SANDBOXED_SUITE(bad_peers);

static void fill_at_random(GRand *random, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)g_rand_int(random);
}

static void send_with_memory(mock *client, int fd)
{
    mock_send_with_fd(client, fd);
    close(fd);
}

/* More than a socket holds, so it returns only if the daemon goes on reading. */
static void assert_is_drained(mock *client)
{
    *(uint8_t *)tl_buffer_element(&client->out, 1 << 20, 1) = 1;
    mock_send(client);
}

typedef enum {
    NEW = 1,
    AWAITING_MEMORY = 2,
    PLAIN = 4,
    SHARED = 8,
    REJECTED = 16,
} peer_state;

static mock *peer_in(peer_state state, bool big_endian, child *daemon)
{
    mock *client = state == PLAIN ? mock_arrive(big_endian) : mock_connect(big_endian);
    if (state & (NEW | PLAIN))
        return client;

    mock_put_metadata(client, "mock", true);
    if (state == SHARED)
        send_with_memory(client, mock_make_ring());
    mock_send(client);
    cr_assert(mock_expect(client, TL_PACKET_ACK).body.left > 0);
    if (state == REJECTED) {
        tl_packet_put_empty(&client->out, TL_PACKET_MEMORY);
        mock_send(client);
        await_line(daemon->err, "its memory did not come");
        mock_obey(client, false);
    }
    return client;
}

static void send_well_formed(mock *client, uint32_t header)
{
    if (header == TL_PACKET_METADATA)
        mock_put_metadata(client, "mock", false);
    else if (header == TL_PACKET_COUNTER_DIRECTORY)
        mock_put_counter_directory(client);
    else if (header == TL_PACKET_MESSAGE_DIRECTORY)
        mock_put_message_directory(client);
    else if (header >> 24 == TL_PACKET_PERIODIC_CAPTURE >> 24)
        mock_put_value(client, header, 0, 1);
    else
        tl_packet_put_empty(&client->out, header);

    mock_put_metadata(client, "mock", false); /* so that even an empty packet is 12 bytes in all */
    if (header == TL_PACKET_MEMORY)
        send_with_memory(client, mock_make_ring());
    mock_send(client);
}

Test(bad_peers, every_packet_in_every_state_is_taken_or_refused_with_a_reason)
{
    static const struct {
        uint32_t header;
        unsigned welcome_in;
    } packets[] = {
        {TL_PACKET_METADATA, NEW | AWAITING_MEMORY | PLAIN | SHARED},
        {TL_PACKET_COUNTER_DIRECTORY, PLAIN},
        {TL_PACKET_PERIODIC_SELECTION, PLAIN | SHARED},
        {TL_PACKET_JOB_SELECTION, PLAIN},
        {TL_PACKET_MESSAGE_DIRECTORY, PLAIN},
        {TL_PACKET_TIMELINE, PLAIN},
        {TL_PACKET_PERIODIC_CAPTURE, PLAIN},
        {TL_PACKET_JOB_CAPTURE_BEFORE, PLAIN},
        {TL_PACKET_JOB_CAPTURE_AFTER, PLAIN},
        {TL_PACKET_MEMORY, AWAITING_MEMORY},
        {TL_PACKET_NUDGE, SHARED},
        {TL_PACKET_ACK},
        {TL_PACKET_REQUEST_DIRECTORY},
        {TL_PACKET_ACTIVATE},
        {TL_PACKET_DEACTIVATE},
        {UNKNOWN_PACKET},
    };
    child *daemon = sandbox_start_daemon();

    for (int big_endian = 0; big_endian < 2; big_endian++) {
        for (peer_state state = NEW; state <= REJECTED; state <<= 1) {
            for (size_t i = 0; i < G_N_ELEMENTS(packets); i++) {
                g_autoptr(mock) client = peer_in(state, big_endian, daemon);
                send_well_formed(client, packets[i].header);

                bool is_refused = !(state & (packets[i].welcome_in | REJECTED));
                cr_assert(has_logged(daemon) == is_refused, "packet %08x in state %d",
                          packets[i].header, state);
                if (is_refused) {
                    await_line(daemon->err, "decoding process");
                    assert_is_drained(client);
                }
            }
        }
    }
}

Test(bad_peers, bad_bytes_switch_a_client_off_and_what_came_before_is_kept)
{
    static const struct {
        uint32_t header, length, word;
    } faults[] = {
        {UNKNOWN_PACKET, 4},
        {TL_PACKET_TIMELINE, 4, 99},
        {TL_PACKET_TIMELINE, 4, 3},
        {TL_PACKET_COUNTER_DIRECTORY, 4},
        {TL_PACKET_COUNTER_DIRECTORY, UINT32_MAX},
        {TL_PACKET_MESSAGE_DIRECTORY, 4},
        {TL_PACKET_PERIODIC_CAPTURE, 4},
    };
    child *daemon = sandbox_start_daemon();

    for (size_t i = 0; i < 2 * G_N_ELEMENTS(faults); i++) {
        g_autoptr(mock) client = mock_arrive(i % 2);
        g_autoptr(child) recorder = mock_start_recorder(client);
        mock_put_vocabulary(client);
        uint64_t workload = mock_put_layer(client, "op");
        mock_put_span(client, workload, 10, 20);
        mock_send(client);

        tl_put_u32(&client->out, faults[i / 2].header);
        tl_put_u32(&client->out, faults[i / 2].length);
        tl_put_u32(&client->out, faults[i / 2].word);
        mock_put_span(client, workload, 30, 40);
        mock_send(client);
        await_line(daemon->err, "no longer decoding process");
        mock_obey(client, false);
        assert_is_drained(client);
        assert_tapline(1, "cannot record", "record", "--pid", DECIMAL(getpid()), "-o", "no.tap");

        g_autoptr(json_t) report = mock_finish_recorder(client, recorder);
        assert_equal(count_of(report, "op"), 1);
    }
}

Test(bad_peers, timelines_with_random_damage_leave_a_readable_capture)
{
    sandbox_start_daemon();
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--all");

    for (int i = 0; i < 300; i++) {
        g_autoptr(mock) client = mock_connect(i % 2);
        mock_put_metadata(client, "mock", false);
        mock_put_vocabulary(client);
        uint64_t workload = mock_put_layer(client, "op");
        size_t sound = client->messages.size;
        for (uint64_t now = 0; now < 200; now += 10) {
            uint64_t inference = mock_put_entity(client, "inference");
            mock_put_start(client, inference, now, 1);
            mock_put_span(client, workload, now + 1, now + 2);
            mock_put_end(client, inference, now + 3, 1);
        }
        /* The last three quarters, so that the first inferences are whole. */
        for (int hits = 0; hits < 8; hits++) {
            size_t part = (client->messages.size - sound) / 4;
            client->messages.data[sound + part + g_rand_int(random) % (3 * part)] ^=
                (uint8_t)(1 << g_rand_int_range(random, 0, 8));
        }
        mock_send(client);
    }

    g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");
    cr_assert(count_of(report, "op") >= 300);
}

Test(bad_peers, memory_that_could_fail_under_the_daemon_is_refused)
{
    child *daemon = sandbox_start_daemon();
    int unknown_layout = mock_make_ring();
    assert_equal(pwrite(unknown_layout, "?", 1, 0), 1);
    int ordinary_file = open("file", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    cr_assert(ftruncate(ordinary_file, sizeof(tl_ring)) == 0);

    const int bad[] = {
        mock_make_memory(sizeof(tl_ring), 0),
        mock_make_memory(4096, F_SEAL_SHRINK),
        mock_make_memory(2 * sizeof(tl_ring), F_SEAL_SHRINK),
        mock_make_memory(sizeof(tl_ring), F_SEAL_SHRINK | F_SEAL_WRITE),
        unknown_layout,
        ordinary_file,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(mock) client = mock_connect(false);
        mock_put_metadata(client, "mock", true);
        send_with_memory(client, bad[i]);
        assert_contains(await_line(daemon->err, "decoding process"), "its memory");
        mock_expect(client, TL_PACKET_ACK);
        mock_obey(client, false);
        assert_is_drained(client);
    }
}

static int make_garbage_memory(GRand *random)
{
    enum {
        CHUNKS = 4
    };
    int fd = mock_make_ring();
    tl_ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    cr_assert(ring != MAP_FAILED);

    ring->started_on = 1;
    ring->n_slots = g_rand_boolean(random) ? CHUNKS : g_rand_int(random);
    ring->log_size = g_rand_boolean(random) ? 0 : g_rand_int(random) >> g_rand_int(random) % 32;
    for (uint32_t i = 0; i < CHUNKS; i++) {
        ring->slots[i].state = g_rand_int(random) % 4;
        ring->slots[i].head = g_rand_boolean(random) ? 1 + i : g_rand_int(random);
    }
    fill_at_random(random, ring->preamble.job, sizeof ring->preamble.job);
    fill_at_random(random, (void *)ring->chunks, CHUNKS * sizeof ring->chunks[0]);
    fill_at_random(random, ring->log, 4096);
    munmap(ring, sizeof *ring);
    return fd;
}

Test(bad_peers, garbage_in_shared_memory_spoils_no_other_process_in_the_capture)
{
    sandbox_start_daemon();
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(mock) sound = mock_arrive(false);
    g_autoptr(child) recorder = mock_start_recorder(sound);

    for (int i = 0; i < 50; i++) {
        g_autoptr(mock) client = mock_connect(false);
        mock_put_metadata(client, "garbage", true);
        send_with_memory(client, make_garbage_memory(random));
        mock_expect(client, TL_PACKET_ACK);
    }
    mock_put_vocabulary(sound);
    mock_put_span(sound, mock_put_layer(sound, "op"), 10, 20);

    g_autoptr(json_t) report = mock_finish_recorder(sound, recorder);
    assert_equal(count_of(report, "op"), 1);
}

Test(bad_peers, damage_that_only_the_last_sweep_finds_is_reported)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--all");
    int fd = mock_make_ring();
    assert_equal(pwrite(fd, &(uint32_t){1}, 4, offsetof(tl_ring, started_on)), 4);
    assert_equal(pwrite(fd, &(uint32_t){1}, 4, offsetof(tl_ring, log_size)), 4);

    freeze(daemon);
    mock *client = mock_connect(false);
    mock_put_metadata(client, "short_lived", true);
    send_with_memory(client, fd);
    mock_free(client);
    kill(daemon->pid, SIGCONT);

    g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");
    assert_equal(length_at(report, "caveats"), 1);
    assert_contains(json_string_value(json_array_get(json_object_get(report, "caveats"), 0)),
                    "malformed declaration");
}

/* Sends `request` and empties it. Returns why the daemon refused it, or NULL. */
static char *refusal_of(tl_buffer *request)
{
    int fd = tl_socket_connect("run/" TL_CONTROL_SOCKET, 0);
    assert_equal(write(fd, request->data, request->size), request->size);
    request->size = 0;

    g_autoptr(Ctl__Reply) reply = control_finish(fd);
    return reply->failure ? g_strdup(reply->failure->because) : NULL;
}

static void assert_refused(tl_buffer *request, const char *reason)
{
    g_autofree char *because = refusal_of(request);
    assert_contains(because, reason);
}

Test(bad_peers, bad_control_bytes_get_a_reason)
{
    sandbox_start_daemon();
    g_autoptr(mock) client = mock_arrive(false);
    tl_auto_buffer out = {0};

    tl_put_u32(&out, UINT32_MAX);
    assert_refused(&out, "too long");
    tl_put_bytes(&out, "\2\0\0\0\xff\xff", 6);
    assert_refused(&out, "malformed");
    tl_put_u32(&out, 0);
    assert_refused(&out, "incomplete");

    Ctl__Target target = CTL__TARGET__INIT;
    Ctl__Start start = CTL__START__INIT;
    Ctl__Request request = CTL__REQUEST__INIT;
    request.what_case = CTL__REQUEST__WHAT_START;
    request.start = &start;
    tl_control_put(&out, &request.base);
    assert_refused(&out, "incomplete");

    target.by_case = CTL__TARGET__BY_PID;
    target.pid = getpid();
    start.target = &target;
    tl_control_put(&out, &request.base);
    assert_refused(&out, "period");

    start.period_ns = 10000000;
    tl_control_put(&out, &request.base);
    tl_control_put(&out, &request.base);
    assert_refused(&out, "one request");
    mock_obey(client, true);
    mock_obey(client, false);
}
