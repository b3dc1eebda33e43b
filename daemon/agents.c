#include "daemon/agents.h"

#include "common/socket.h"
#include "daemon/charge.h"
#include "daemon/fate.h"
#include "daemon/handover.h"
#include "daemon/log.h"
#include "daemon/process.h"
#include "daemon/turn.h"
#include "protocol/server_state.h"

#include <errno.h>
#include <unistd.h>

#define REFUSAL_LOG_INTERVAL (60 * TL_SECOND)

enum {
    READ_SIZE = 64 << 10,
    READS_PER_TURN = 8, /* more than a socket holds, yet one peer cannot keep the loop */
};

typedef struct {
    int fd;
    identity peer;
    watch *watch;
    turn turn;
    charge connection, unfinished, entrusted;
    tl_framer framer;
    tl_server_state state;
    commands *commands;
    bool is_acknowledged, is_arm_nn;
    bool is_resuming; /* what was sent to an earlier daemon is being skipped */

    int memory_fd;    /* from when it arrives until it is mapped */
    GBytes *metadata; /* until the process starts */
    process *process;
} agent;

static GQueue agents;
static bool has_successor;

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
    turn_cancel(&self->turn);
    if (self->entrusted.amount > 0)
        handover_withdraw(self->fd);
    charge_release(&self->entrusted);
    charge_release(&self->unfinished);
    charge_release(&self->connection);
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

static bool has_no_memory(const tl_metadata *metadata)
{
    tl_text version = metadata->software_version;
    return g_strstr_len(version.data, (gssize)version.size, TL_NO_MEMORY_TOKEN);
}

/* One that cannot be decoded is listed all the same, so that `ps` and recordings can say why. */
static void start_process(agent *self, int memory_fd)
{
    size_t size;
    const void *bytes = g_bytes_get_data(self->metadata, &size);
    tl_reader body = {bytes, size, self->framer.bytes.big_endian};
    tl_metadata metadata;
    tl_problem problem = tl_metadata_decode(body, &metadata);

    if (!rights_accept_data(&self->peer))
        problem = "it belongs to another user, and this daemon serves only its own";
    if (!problem) {
        self->process = process_new(self->peer, &metadata, memory_fd, self->commands, &problem);
        if (!self->process)
            self->process = process_new(self->peer, &metadata, -1, self->commands, NULL);
        if (has_no_memory(&metadata))
            problem = "its agent could get no memory to record in";
        process_announce(self->process);
    }

    if (problem)
        reject(self, problem);
    g_clear_pointer(&self->metadata, g_bytes_unref);
}

static void entrust(agent *self)
{
    if (charge_set(&self->entrusted, 1) != NULL || !handover_store(self->fd, self->metadata))
        charge_release(&self->entrusted);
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
        if (self->is_arm_nn)
            entrust(self);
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

/* Arm NN writes each packet whole, so a socket that has run dry is at the start of one. A second
 * ack is ignored, and a timeline that has been off describes the networks again when it comes on.
 */
static void finish_resuming(agent *self)
{
    self->is_resuming = false;
    self->state = TL_SERVER_PLAIN;
    acknowledge(self, 0);
    commands_set(self->commands, false, 0, NULL);
    commands_request_directories(self->commands);
    start_process(self, -1);
}

/* A greeting never waits: a process that has come and gone must be known before the next request.
 */
static bool yield(agent *self)
{
    return self->state != TL_SERVER_WAITING_FOR_METADATA && turn_yield(&self->turn);
}

static void check_framer(agent *self)
{
    tl_framer *framer = &self->framer;
    tl_problem problem = framer->bytes.failed ? "the daemon is out of memory" : framer->problem;
    if (framer->bytes.size == 0)
        tl_framer_clear(framer);
    if (!problem)
        problem = charge_set(&self->unfinished, framer->bytes.capacity);

    if (problem && self->state != TL_SERVER_REJECTED)
        reject(self, problem);
    if (self->state == TL_SERVER_REJECTED) {
        tl_framer_clear(framer);
        charge_release(&self->unfinished);
    }
}

/* False if the rest must wait for another turn. */
static bool take_packets(agent *self)
{
    bool has_yielded;
    for (tl_packet packet; !(has_yielded = yield(self)) && self->state != TL_SERVER_REJECTED &&
                           tl_framer_next(&self->framer, &packet);)
        take_packet(self, packet);
    check_framer(self);
    return !has_yielded;
}

/* Nothing sweeps the ring of a process that is not being recorded, yet `ps` should tell. */
static void check_ring(agent *self)
{
    const ring_source *rings = self->state == TL_SERVER_SHARED ? self->process->rings : NULL;
    if (rings && !self->process->problem && ring_source_problem(rings))
        reject(self, ring_source_problem(rings));
}

static void read_agent(void *context)
{
    static uint8_t bytes[READ_SIZE];
    agent *self = context;

    for (int n_reads = 0; take_packets(self) && n_reads < READS_PER_TURN; n_reads++) {
        bool wants_memory = self->memory_fd < 0 && (self->state == TL_SERVER_WAITING_FOR_METADATA ||
                                                    self->state == TL_SERVER_WAITING_FOR_MEMORY);
        ssize_t size = tl_socket_receive(self->fd, bytes, sizeof bytes,
                                         wants_memory ? &self->memory_fd : NULL);
        if (size == -EAGAIN) {
            if (self->is_resuming)
                finish_resuming(self);
            check_ring(self);
            return;
        }
        if (size <= 0) {
            if (self->process)
                fate_note(self->process, self->fd);
            close_agent(self);
            return;
        }
        if (self->state != TL_SERVER_REJECTED)
            tl_put_bytes(&self->framer.bytes, bytes, (size_t)size);
    }
    /* libuv stops watching a socket that reports an error, though it may hold more to read. */
    watch_set(self->watch, UV_READABLE);
}

/* Agents that are turned away keep coming back, so not every refusal is logged. */
static void hang_up(int fd, const identity *peer, tl_problem problem)
{
    static int64_t quiet_until;
    if (tl_now() >= quiet_until) {
        quiet_until = tl_now() + REFUSAL_LOG_INTERVAL;
        log_line("hanging up on process %d: %s", peer->pid, problem);
    }
    close(fd);
}

/* Closes `fd` if it returns NULL. */
static agent *admit(int fd)
{
    identity peer;
    if (!identity_of_peer(fd, &peer)) {
        close(fd);
        return NULL;
    }

    charge connection = {CHARGE_AGENTS, peer.uid};
    tl_problem problem = charge_set(&connection, 1);
    if (problem) {
        hang_up(fd, &peer, problem);
        return NULL;
    }

    agent *self = g_new(agent, 1);
    *self = (agent){fd,
                    peer,
                    watch_new(fd, turn_take, &self->turn),
                    {TURN_OF_AGENT, peer.uid, read_agent, self},
                    connection,
                    {CHARGE_PACKET_BYTES, peer.uid},
                    {CHARGE_ENTRUSTED, peer.uid},
                    .state = TL_SERVER_WAITING_FOR_METADATA,
                    .commands = commands_new(fd),
                    .memory_fd = -1};
    watch_set(self->watch, UV_READABLE);
    g_queue_push_tail(&agents, self);
    return self;
}

void agents_accept(int fd)
{
    agent *self = admit(fd);
    if (self)
        turn_take(&self->turn);
}

void agents_resume(int fd, GBytes *metadata)
{
    agent *self = admit(fd);
    if (!self)
        return;

    tl_reader body = tl_reader_of(g_bytes_get_data(metadata, NULL), g_bytes_get_size(metadata));
    self->framer =
        (tl_framer){{.big_endian = tl_read_u32(&body) != TL_PIPE_MAGIC}, .knows_order = true};
    self->metadata = g_bytes_ref(metadata);
    self->state = TL_SERVER_REJECTED;
    self->is_arm_nn = self->is_resuming = true;
    charge_set(&self->entrusted, 1);
    turn_take(&self->turn);
}

void agents_catch_up(void)
{
    for (GList *link = agents.head, *next; link; link = next) {
        next = link->next;
        turn_take(&((agent *)link->data)->turn);
    }
}

size_t agents_count(void)
{
    return agents.length;
}

void agents_expect_successor(void)
{
    has_successor = true;
}

void agents_close_all(void)
{
    for (agent *each; (each = g_queue_peek_head(&agents)); close_agent(each)) {
        g_autoptr(GError) error = NULL;
        if (has_successor && each->entrusted.amount > 0)
            charge_release(&each->entrusted); /* so that it stays in the store */
        else if (each->is_arm_nn && !handover_leave_to_cat(each->fd, &error))
            log_line("hanging up on process %d: %s", each->peer.pid, error->message);
    }
}
