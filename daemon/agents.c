#include "daemon/agents.h"

#include "common/socket.h"
#include "daemon/fate.h"
#include "daemon/log.h"
#include "daemon/process.h"
#include "protocol/server_state.h"

#include <errno.h>
#include <glib-unix.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10,
    READS_PER_TURN = 8, /* more than a socket holds, yet one peer cannot keep the loop */
};

typedef struct {
    int fd;
    identity peer;
    watch *watch;
    tl_framer framer;
    tl_server_state state;
    commands *commands;
    bool is_acknowledged, is_arm_nn;

    int memory_fd;    /* from when it arrives until it is mapped */
    GBytes *metadata; /* while waiting for the memory */
    process *process;
} agent;

static GQueue agents;

static void close_memory_fd(agent *self)
{
    if (self->memory_fd >= 0)
        close(self->memory_fd);
    self->memory_fd = -1;
}

static void close_agent(agent *self)
{
    g_queue_remove(&agents, self);
    g_clear_pointer(&self->process, process_free);
    commands_free(self->commands);
    watch_free(self->watch);
    close(self->fd);
    close_memory_fd(self);
    tl_framer_clear(&self->framer);
    g_bytes_unref(self->metadata);
    g_free(self);
}

static void reject(agent *self, tl_problem problem)
{
    self->state = TL_SERVER_REJECTED;
    if (self->process) {
        process_reject(self->process, problem);
        return;
    }

    log_line("not decoding process %d: %s", self->peer.pid, problem);
    if (self->is_acknowledged)
        commands_set(self->commands, false, 0, NULL);
}

static void acknowledge(agent *self, uint32_t features)
{
    commands_acknowledge(self->commands, self->framer.bytes.big_endian, features);
    self->is_acknowledged = true;
}

static void start_process(agent *self, int memory_fd)
{
    size_t size;
    const void *bytes = g_bytes_get_data(self->metadata, &size);
    tl_reader body = {bytes, size, self->framer.bytes.big_endian};
    tl_metadata metadata;
    tl_problem problem = tl_metadata_decode(body, &metadata);

    if (!rights_accept_data(&self->peer))
        problem = "it belongs to another user, and this daemon serves only its own";
    if (!problem)
        self->process = process_new(self->peer, &metadata, memory_fd, self->commands, &problem);

    if (self->process)
        process_announce(self->process);
    else
        reject(self, problem);
    g_clear_pointer(&self->metadata, g_bytes_unref);
}

static void advance(agent *self, tl_server_event event, tl_packet packet)
{
    switch (tl_server_advance(&self->state, event)) {
    case TL_SERVER_DO_NOTHING:
        break;
    case TL_SERVER_DO_REJECT:
        reject(self, event == TL_SERVER_ON_UNKNOWN_PACKET ? "it sent a packet of an unknown kind"
                                                          : "it sent a packet out of turn");
        break;
    case TL_SERVER_DO_WELCOME_PLAIN:
        self->metadata = g_bytes_new(packet.body.next, packet.body.left);
        acknowledge(self, 0);
        start_process(self, -1);
        break;
    case TL_SERVER_DO_WELCOME_EXTENDED:
        self->metadata = g_bytes_new(packet.body.next, packet.body.left);
        acknowledge(self, TL_FEATURE_SHARED_MEMORY);
        break;
    case TL_SERVER_DO_MAP_MEMORY:
        if (self->memory_fd >= 0)
            start_process(self, self->memory_fd);
        else
            reject(self, "its memory did not come with the packet that announced it");
        close_memory_fd(self);
        break;
    case TL_SERVER_DO_READ_RINGS:
        process_read_rings(self->process);
        break;
    case TL_SERVER_DO_NOTE_ECHO:
        process_note_echo(self->process);
        break;
    case TL_SERVER_DO_DECODE:
        process_decode(self->process, packet);
        break;
    }
    if (self->process && self->process->problem)
        self->state = TL_SERVER_REJECTED;
}

static void take_packet(agent *self, tl_packet packet)
{
    tl_server_event event = tl_server_event_of(packet.header);
    if (event != TL_SERVER_ON_METADATA || self->state != TL_SERVER_WAITING_FOR_METADATA) {
        advance(self, event, packet);
        return;
    }

    tl_metadata metadata;
    tl_problem problem = tl_metadata_decode(packet.body, &metadata);
    if (problem) {
        reject(self, problem);
    } else if (!tl_metadata_offers_extension(&metadata)) {
        self->is_arm_nn = is_from_arm_nn(&metadata);
        advance(self, TL_SERVER_ON_METADATA, packet);
    } else {
        advance(self, TL_SERVER_ON_EXTENDED_METADATA, packet);
        if (self->memory_fd >= 0) /* on agent.sock it comes with the first packet */
            advance(self, TL_SERVER_ON_MEMORY, packet);
    }
}

static void take_bytes(agent *self, const uint8_t *bytes, size_t size)
{
    if (self->state == TL_SERVER_REJECTED)
        return;

    tl_put_bytes(&self->framer.bytes, bytes, size);
    for (tl_packet packet;
         self->state != TL_SERVER_REJECTED && tl_framer_next(&self->framer, &packet);)
        take_packet(self, packet);

    if (self->framer.problem || self->framer.bytes.failed)
        reject(self, self->framer.problem ? self->framer.problem : "the daemon is out of memory");
    if (self->state == TL_SERVER_REJECTED)
        tl_framer_clear(&self->framer);
}

static void read_agent(void *context)
{
    static uint8_t bytes[READ_SIZE];
    agent *self = context;

    for (int turn = 0; turn < READS_PER_TURN; turn++) {
        bool wants_memory = self->memory_fd < 0 && (self->state == TL_SERVER_WAITING_FOR_METADATA ||
                                                    self->state == TL_SERVER_WAITING_FOR_MEMORY);
        ssize_t size = tl_socket_receive(self->fd, bytes, sizeof bytes,
                                         wants_memory ? &self->memory_fd : NULL);
        if (size == -EAGAIN)
            return;
        if (size <= 0) {
            if (self->process)
                fate_note(self->process, self->fd);
            close_agent(self);
            return;
        }
        take_bytes(self, bytes, (size_t)size);
    }
    /* libuv stops watching a socket that reports an error, though it may hold more to read. */
    watch_set(self->watch, UV_READABLE);
}

void agents_accept(int fd)
{
    identity peer;
    if (!identity_of_peer(fd, &peer)) {
        close(fd);
        return;
    }

    agent *self = g_new(agent, 1);
    *self = (agent){fd,
                    peer,
                    watch_new(fd, read_agent, self),
                    .state = TL_SERVER_WAITING_FOR_METADATA,
                    .commands = commands_new(fd),
                    .memory_fd = -1};
    watch_set(self->watch, UV_READABLE);
    g_queue_push_tail(&agents, self);
    read_agent(self);
}

void agents_catch_up(void)
{
    for (GList *link = agents.head, *next; link; link = next) {
        next = link->next;
        read_agent(link->data);
    }
}

size_t agents_count(void)
{
    return agents.length;
}

static void leave_terminal(void *unused)
{
    (void)unused;
    setsid();
}

/* Arm NN 20.08 aborts when its server hangs up, so cat holds the socket for as long as it lives. */
static void leave_to_cat(const agent *self)
{
    g_autoptr(GError) error = NULL;
    if (!g_unix_set_fd_nonblocking(self->fd, false, &error) ||
        !g_spawn_async_with_fds(NULL, (char *[]){"cat", NULL}, NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                                    G_SPAWN_STDERR_TO_DEV_NULL,
                                leave_terminal, NULL, NULL, self->fd, -1, -1, &error))
        log_line("hanging up on process %d: %s", self->peer.pid, error->message);
}

void agents_close_all(void)
{
    for (agent *each; (each = g_queue_peek_head(&agents)); close_agent(each))
        if (each->is_arm_nn)
            leave_to_cat(each);
}
