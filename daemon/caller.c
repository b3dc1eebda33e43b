#include "daemon/caller.h"

#include "common/socket.h"
#include "daemon/charge.h"
#include "daemon/turn.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

enum {
    READ_SIZE = 4096,
    PIECE_SIZE = 128 << 10,
    PIECES_PER_TURN = 4,
};

struct caller {
    int fd;
    identity peer;
    watch *watch;
    turn turn;
    charge connection, unread;
    caller_handlers handlers;
    void *state;

    tl_buffer in, out;
    size_t n_sent; /* of `out` */
    tl_buffer last_reply;
    bool is_finishing;

    int file;
    bool is_spool;
    off_t file_offset, freed_offset;
};

static GQueue callers;

static void close_caller(caller *self)
{
    g_queue_remove(&callers, self);
    self->handlers.on_close(self->state);

    watch_free(self->watch);
    turn_cancel(&self->turn);
    charge_release(&self->unread);
    charge_release(&self->connection);
    close(self->fd);
    if (self->file >= 0)
        close(self->file);
    tl_buffer_clear(&self->in);
    tl_buffer_clear(&self->out);
    tl_buffer_clear(&self->last_reply);
    g_free(self);
}

const identity *caller_identity(const caller *self)
{
    return &self->peer;
}

static void wake(caller *self)
{
    watch_set(self->watch, UV_READABLE | UV_WRITABLE);
}

void caller_reply(caller *self, const Ctl__Reply *reply)
{
    tl_control_put(&self->out, &reply->base);
    wake(self);
}

static void put_last(tl_buffer *out, Ctl__Reply last)
{
    last.done = !last.failure;
    last.daemon_pid = getpid();
    tl_buffer_clear(out);
    tl_control_put(out, &last.base);
}

static void put_failure(tl_buffer *out, const char *what, const char *because, const char *cure)
{
    Ctl__Failure failure = CTL__FAILURE__INIT;
    Ctl__Reply reply = CTL__REPLY__INIT;

    failure.what = (char *)what;
    failure.because = (char *)because;
    failure.cure = (char *)cure;
    reply.failure = &failure;
    put_last(out, reply);
}

void caller_fail(caller *self, const char *what, const char *because, const char *cure)
{
    put_failure(&self->last_reply, what, because, cure);
    self->is_finishing = true;
    wake(self);
}

void caller_finish(caller *self, const Ctl__Reply *reply)
{
    tl_problem problem = charge_set(&self->unread, ctl__reply__get_packed_size(reply));
    if (problem) {
        caller_fail(self, "the daemon cannot answer", problem, "choose fewer processes");
        return;
    }
    put_last(&self->last_reply, *reply);
    self->is_finishing = true;
    wake(self);
}

void caller_send_file(caller *self, int fd, bool is_spool)
{
    if (self->file < 0)
        self->file = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (self->file < 0)
        caller_fail(self, "cannot send the capture", g_strerror(errno), "");
    self->is_spool = is_spool;
    wake(self);
}

static void free_what_was_sent(caller *self)
{
    off_t whole = self->file_offset / PIECE_SIZE * PIECE_SIZE;
    if (self->is_spool && whole > self->freed_offset)
        fallocate(self->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, self->freed_offset,
                  whole - self->freed_offset);
    self->freed_offset = whole;
}

/* False if there is nothing more to send for now. */
static bool queue_more(caller *self)
{
    static uint8_t piece[PIECE_SIZE];
    ssize_t size = self->file >= 0 ? pread(self->file, piece, sizeof piece, self->file_offset) : 0;
    if (size < 0)
        caller_fail(self, "cannot send the capture", g_strerror(errno), "");

    if (size > 0) {
        Ctl__Reply reply = CTL__REPLY__INIT;
        reply.data = (ProtobufCBinaryData){(size_t)size, piece};
        tl_control_put(&self->out, &reply.base);
        self->file_offset += size;
        free_what_was_sent(self);
    } else {
        tl_put_bytes(&self->out, self->last_reply.data, self->last_reply.size);
        tl_buffer_clear(&self->last_reply);
    }
    return self->out.size > 0;
}

/* Both are false once the connection is over. */

static bool send_some(caller *self)
{
    for (int piece = 0; piece < PIECES_PER_TURN; piece++) {
        if (self->out.size == 0 && !queue_more(self)) {
            watch_set(self->watch, UV_READABLE);
            return !self->is_finishing;
        }

        ssize_t sent = tl_socket_send(self->fd, self->out.data + self->n_sent,
                                      self->out.size - self->n_sent, -1);
        if (sent < 0)
            return sent == -EAGAIN;
        self->n_sent += (size_t)sent;
        if (self->n_sent == self->out.size)
            self->n_sent = self->out.size = 0;
    }
    return !self->out.failed;
}

static bool receive_some(caller *self)
{
    uint8_t bytes[READ_SIZE];
    ssize_t size = tl_socket_receive(self->fd, bytes, sizeof bytes, NULL);
    if (size <= 0 || self->is_finishing)
        return size > 0 || size == -EAGAIN;

    tl_put_bytes(&self->in, bytes, (size_t)size);
    tl_problem problem = NULL;
    for (Ctl__Request *request;
         !self->is_finishing && (request = tl_control_take(&self->in, &ctl__request__descriptor,
                                                           TL_MAX_REQUEST, &problem));) {
        self->handlers.on_request(self, request, &self->state);
        ctl__request__free_unpacked(request, NULL);
    }
    if (problem)
        caller_fail(self, "the daemon cannot understand the request", problem, "");
    return true;
}

static void on_ready(void *context)
{
    caller *self = context;
    if (!turn_yield(&self->turn) && (!receive_some(self) || !send_some(self)))
        close_caller(self);
}

/* Unasked, since even waiting for the request would hold a descriptor. */
static void refuse(int fd, tl_problem problem)
{
    tl_auto_buffer out = {0};
    put_failure(&out, "the daemon refuses the connection", problem, "end some of them");
    tl_socket_send(fd, out.data, out.size, -1);
    close(fd);
}

void callers_accept(int fd, caller_handlers handlers)
{
    identity peer;
    if (!identity_of_peer(fd, &peer)) {
        close(fd);
        return;
    }

    charge connection = {CHARGE_CALLERS, peer.uid};
    tl_problem problem = charge_set(&connection, 1);
    if (problem) {
        refuse(fd, problem);
        return;
    }

    caller *self = g_new(caller, 1);
    *self = (caller){fd,
                     peer,
                     watch_new(fd, turn_take, &self->turn),
                     {TURN_OF_CALLER, peer.uid, on_ready, self},
                     connection,
                     {CHARGE_REPLY_BYTES, peer.uid},
                     handlers,
                     .file = -1};
    watch_set(self->watch, UV_READABLE);
    g_queue_push_tail(&callers, self);
}

size_t callers_count(void)
{
    return callers.length;
}

void callers_close_all(void)
{
    while (callers.head)
        close_caller(callers.head->data);
}
