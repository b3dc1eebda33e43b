#include "client/link.h"

#include "client/gate.h"
#include "client/guest.h"
#include "client/memory.h"
#include "client/relay.h"
#include "common/clock.h"
#include "common/environment.h"
#include "common/socket.h"
#include "protocol/agent_state.h"
#include "protocol/counters.h"
#include "protocol/handshake.h"

#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#define RECONNECT_INTERVAL (500 * TL_MS)
#define UPDATE_INTERVAL TL_SECOND
#define SEND_SLICE_MS 5
#define STALLED_AFTER (250 * TL_MS) /* without taking a byte, a server counts as stopped */
#define LONGEST_EXIT (10 * TL_SECOND)

enum {
    RECEIVE_SIZE = 4096
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_relaying;
static _Atomic int64_t exit_deadline;

/* Under the lock. */
static struct link {
    tl_agent_state state;
    tl_ring *ring; /* NULL without memory: then the link only tells the server so */
    char server[TL_RUNTIME_DIR_MAX]; /* TAPLINE_SOCKET, or empty to look for taplined */
    tl_runtime_dir dirs[2];
    size_t n_dirs;
    int64_t next_update;

    tl_guarded_fd socket;
    tl_framer in;
    tl_buffer out;
    bool is_broken;
    bool should_resume; /* the host closed the socket in the middle of a recording */
    bool has_offered, has_sent_memory;
    tl_relay *relay; /* with a plain PIPE server */
} self;

/* Holds the agent's thread, and no other, for as long as the server takes. Meanwhile writers go on
 * waiting for room only while the server is seen to read. */
static void flush_with_fd(int passed_fd)
{
    int64_t last_progress = tl_now();

    self.is_broken |= self.out.failed;
    for (size_t sent = 0; sent < self.out.size && !self.is_broken;) {
        int fd = tl_guarded_fd_get(&self.socket);
        ssize_t r = tl_socket_send(fd, self.out.data + sent, self.out.size - sent, passed_fd);
        int64_t now = tl_now();
        if (r > 0) {
            sent += (size_t)r;
            passed_fd = -1;
            last_progress = now;
        } else if (r == -EAGAIN) {
            poll(&(struct pollfd){fd, POLLOUT}, 1, SEND_SLICE_MS);
        } else {
            self.is_broken = true;
        }

        bool is_stalled = now - last_progress > STALLED_AFTER;
        if (self.relay && !is_stalled)
            self.ring->heartbeat++;
        if (exit_deadline && (is_stalled || now > exit_deadline))
            self.is_broken = true;
    }
    self.out.size = 0;
}

static void flush(void)
{
    flush_with_fd(-1);
}

static int dial(void)
{
    int fd = self.server[0] ? tl_socket_connect(self.server, SOCK_NONBLOCK) : -1;
    for (size_t i = 0; !self.server[0] && fd < 0 && i < self.n_dirs; i++)
        fd = tl_runtime_dir_connect(&self.dirs[i], TL_AGENT_SOCKET, SOCK_NONBLOCK);

    if (fd >= 0 && !tl_socket_server_is_trusted(fd)) {
        close(fd);
        return -1;
    }
    return fd;
}

static const char *software_version(void)
{
    if (!self.ring)
        return "tapline " TL_VERSION " " TL_NO_MEMORY_TOKEN;
    return self.has_offered ? "tapline " TL_VERSION " " TL_EXTENSION_TOKEN
                            : "tapline " TL_VERSION " (no shared memory)";
}

static void send_metadata(int passed_fd)
{
    tl_metadata metadata;
    tl_metadata_init(&metadata);
    metadata.pid = (uint32_t)getpid();
    metadata.info = tl_text_of("tapline");
    metadata.software_version = tl_text_of(software_version());
    metadata.process_name = tl_text_shorten(program_invocation_short_name, TL_RING_MAX_THREAD_NAME);

    tl_metadata_encode(&self.out, &metadata);
    flush_with_fd(passed_fd);
}

/* With the memory lock held, so that a fork cannot copy a socket that the child knows nothing of.
 * The metadata goes at once: gatord serves nobody else until it has come. */
static void connect_and_introduce(bool start_on)
{
    if (!tl_guarded_fd_adopt(&self.socket, dial())) {
        tl_gate_set(false);
        return;
    }

    tl_agent_advance(&self.state, TL_AGENT_ON_CONNECTED);
    tl_memory_recover(self.should_resume);
    self.ring = tl_memory_ring();
    self.in.knows_order = true;

    int memory_fd = tl_memory_fd();
    self.has_offered = memory_fd >= 0;
    self.has_sent_memory = self.has_offered && !self.server[0];
    start_on &= self.has_sent_memory;
    if (self.ring)
        self.ring->started_on = start_on;
    send_metadata(self.has_sent_memory ? memory_fd : -1);
    tl_gate_set(start_on && !self.is_broken);
}

static void start_session(tl_reader ack)
{
    if (!self.ring)
        return;
    if (!self.has_offered || !(tl_ack_features(ack) & TL_FEATURE_SHARED_MEMORY)) {
        self.relay = tl_relay_new(self.ring, &self.out, flush);
        self.is_broken |= !self.relay;
        is_relaying = self.relay != NULL;
    } else if (!self.has_sent_memory) {
        tl_memory_lock();
        int memory_fd = tl_memory_fd();
        tl_memory_unlock();
        tl_packet_put_empty(&self.out, TL_PACKET_MEMORY);
        self.is_broken |= memory_fd < 0;
        flush_with_fd(memory_fd);
    }
}

static void select_counters(const tl_packet *packet)
{
    if (self.relay)
        tl_relay_select(self.relay, tl_selection_decode(*packet));
    else /* the daemon samples for itself; the echo tells it that earlier commands took effect */
        tl_packet_put_empty(&self.out, TL_PACKET_PERIODIC_SELECTION);
}

static void set_timeline(bool on)
{
    if (self.relay)
        tl_relay_set_timeline(self.relay, on);
    else
        tl_gate_set(on && self.ring);
}

static void close_connection(void)
{
    tl_gate_set(false);
    if (self.ring)
        self.ring->started_on = false;

    is_relaying = false;
    tl_relay_free(self.relay);
    self.relay = NULL;
    tl_guarded_fd_close(&self.socket);
    tl_framer_clear(&self.in);
    tl_buffer_clear(&self.out);
    self.is_broken = false;
}

static void advance(tl_agent_event event, const tl_packet *packet)
{
    switch (tl_agent_advance(&self.state, event)) {
    case TL_AGENT_DO_NOTHING:
        break;
    case TL_AGENT_DO_CONNECT:
        tl_memory_lock();
        connect_and_introduce(self.should_resume);
        self.should_resume = false;
        tl_memory_unlock();
        break;
    case TL_AGENT_DO_SEND_METADATA:
        send_metadata(-1);
        break;
    case TL_AGENT_DO_START:
        start_session(packet->body);
        break;
    case TL_AGENT_DO_SEND_DIRECTORIES:
        if (self.relay)
            tl_relay_send_directories(self.relay);
        break;
    case TL_AGENT_DO_SELECT:
        select_counters(packet);
        break;
    case TL_AGENT_DO_ACTIVATE:
        set_timeline(true);
        break;
    case TL_AGENT_DO_DEACTIVATE:
        set_timeline(false);
        break;
    case TL_AGENT_DO_CLOSE:
        close_connection();
        break;
    }
}

static void receive(void)
{
    uint8_t *room = tl_buffer_room(&self.in.bytes, RECEIVE_SIZE);
    ssize_t r = room ? tl_socket_receive(tl_guarded_fd_get(&self.socket), room, RECEIVE_SIZE, NULL)
                     : -ENOMEM;
    if (r == -EAGAIN)
        return;

    tl_packet packet;
    self.in.bytes.size += r > 0 ? (size_t)r : 0;
    while (tl_framer_next(&self.in, &packet))
        advance(tl_agent_event_of(packet.header), &packet);
    self.is_broken |= r <= 0 || self.in.problem;
}

static void schedule_update(void)
{
    bool is_connected = self.state != TL_AGENT_NOT_CONNECTED;
    self.next_update = tl_now() + (is_connected ? UPDATE_INTERVAL : RECONNECT_INTERVAL);
}

/* Returns when there will be more to do. */
static int64_t do_what_is_due(void)
{
    if (self.state != TL_AGENT_NOT_CONNECTED)
        receive();
    if (tl_now() >= self.next_update) {
        advance(TL_AGENT_ON_UPDATE, &(tl_packet){0});
        schedule_update();
    }

    int64_t relay_due = self.relay ? tl_relay_run(self.relay) : INT64_MAX;
    flush();
    if (self.is_broken) {
        self.should_resume = tapline_recording() && tl_guarded_fd_get(&self.socket) < 0;
        advance(TL_AGENT_ON_DISCONNECTED, &(tl_packet){0});
        if (self.should_resume)
            advance(TL_AGENT_ON_UPDATE, &(tl_packet){0});
        schedule_update();
    }
    return TL_MIN(self.next_update, relay_due);
}

static void *run(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "tapline");
    tl_memory_lock(); /* until tl_link_start() is done */
    tl_memory_unlock();

    /* The process should end with the host's last thread, as it would without us. */
    for (bool is_alone = false; !is_alone && !exit_deadline;) {
        pthread_mutex_lock(&lock);
        int64_t due = do_what_is_due(), left = due - tl_now();
        struct pollfd socket = {self.socket.fd > 0 ? self.socket.fd : -1, POLLIN};
        bool may_be_alone = due >= self.next_update;
        pthread_mutex_unlock(&lock);

        struct timespec timeout = tl_timespec(TL_MAX(left, 0));
        is_alone = ppoll(&socket, 1, &timeout, NULL) == 0 && may_be_alone && tl_is_last_thread();
    }
    return NULL;
}

void tl_link_start(bool start_on)
{
    /* Read now: the environment is not safe to read once the host's threads may change it. */
    tl_text server = tl_text_shorten(tl_getenv("TAPLINE_SOCKET"), sizeof self.server - 1);
    memcpy(self.server, server.data, server.size);
    self.n_dirs = tl_runtime_dirs(self.dirs);
    self.ring = tl_memory_ring();
    tl_agent_advance(&self.state, TL_AGENT_ON_UPDATE);

    if (!tl_start_thread(run)) {
        tl_gate_set(false);
        return;
    }

    connect_and_introduce(start_on);
    schedule_update();
}

void tl_link_nudge(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (pthread_mutex_trylock(&lock) == 0) {
        const uint32_t packet[] = {htole32(TL_PACKET_NUDGE), 0};
        if (self.state == TL_AGENT_ACTIVE && !self.relay)
            tl_socket_send(tl_guarded_fd_get(&self.socket), packet, sizeof packet, -1);
        pthread_mutex_unlock(&lock);
    }
    pthread_setcancelstate(cancel_state, NULL);
}

void tl_link_finish(void)
{
    if (!is_relaying)
        return;

    exit_deadline = tl_now() + LONGEST_EXIT;
    struct timespec give_up = tl_timespec(tl_clock_ns(CLOCK_REALTIME) + LONGEST_EXIT);
    if (pthread_mutex_timedlock(&lock, &give_up) != 0)
        return;

    if (self.relay) {
        receive();
        tl_relay_finish(self.relay);
        flush();
    }
    pthread_mutex_unlock(&lock);
}

/* The parent's thread may have been anywhere, so its buffers are left alone and forgotten. */
void tl_link_after_fork_in_child(void)
{
    tl_agent_state state = self.state;
    tl_agent_advance(&state, TL_AGENT_ON_RESET);
    tl_guarded_fd_close(&self.socket); /* in any state: it may have been about to close it */

    self = (struct link){.state = state};
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    is_relaying = false;
}
