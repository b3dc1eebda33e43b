#include "cli/connection.h"

#include "cli/launch.h"
#include "cli/message.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    READ_SIZE = 256 << 10
};

static bool give_up(connection *self, const char *what, const char *because, const char *cure)
{
    if (!self->has_failed)
        fail(what, because, cure);
    self->has_failed = true;
    return false;
}

bool connection_send(connection *self, const Ctl__Request *request)
{
    tl_auto_buffer out = {0};
    tl_control_put(&out, &request->base);
    if (out.size > TL_MAX_REQUEST)
        return give_up(self, "cannot send the request", "its arguments are over 64 KiB", NULL);

    /* If the daemon has gone, the next read says so, after whatever it had already sent. */
    tl_socket_send(self->fd, out.data, out.size, -1);
    return true;
}

bool connection_open(connection *self, const options *given, Ctl__Request request)
{
    *self = (connection){0};
    self->fd = reach_daemon(&self->dir);
    self->has_failed = self->fd < 0;
    request.armnn = given->armnn;
    return self->fd >= 0 && connection_send(self, &request);
}

void connection_close(connection *self)
{
    if (self->fd > 0)
        close(self->fd);
    self->fd = -1;
    tl_buffer_clear(&self->in);
}

/* False if nothing has come. */
static bool receive(connection *self)
{
    uint8_t *room = tl_buffer_room(&self->in, READ_SIZE);
    ssize_t size = room ? tl_socket_receive(self->fd, room, READ_SIZE, NULL) : -ENOMEM;
    if (size > 0)
        self->in.size += (size_t)size;
    else if (size != -EAGAIN)
        give_up(self, "lost the daemon", size ? g_strerror((int)-size) : "it closed the connection",
                NULL);
    return size > 0;
}

Ctl__Reply *connection_take_reply(connection *self)
{
    Ctl__Reply *reply = NULL;
    tl_problem problem = NULL;

    while (!self->has_failed && !reply && !problem) {
        reply = tl_control_take(&self->in, &ctl__reply__descriptor, TL_MAX_REPLY, &problem);
        if (!reply && !problem && !receive(self))
            break;
    }
    if (problem)
        give_up(self, "cannot understand the daemon", problem, "restart taplined");
    if (reply && reply->failure) {
        give_up(self, reply->failure->what, reply->failure->because, reply->failure->cure);
        g_clear_pointer(&reply, reply_free);
    }
    return reply;
}

Ctl__Reply *connection_await_reply(connection *self)
{
    for (;;) {
        Ctl__Reply *reply = connection_take_reply(self);
        if (reply || self->has_failed)
            return reply;

        if (poll(&(struct pollfd){self->fd, POLLIN}, 1, DAEMON_TIMEOUT_MS) == 0) {
            g_autofree char *what =
                g_strconcat("the daemon in ", self->dir.path, " does not answer", NULL);
            give_up(self, what, "it may have been stopped by a signal", "continue it, or end it");
        }
    }
}

Ctl__Reply *ask_daemon(const options *given, Ctl__Request request, tl_runtime_dir *ret_dir)
{
    g_auto(connection) daemon;
    Ctl__Reply *reply =
        connection_open(&daemon, given, request) ? connection_await_reply(&daemon) : NULL;
    while (reply && !reply->done) {
        reply_free(reply);
        reply = connection_await_reply(&daemon);
    }
    if (ret_dir)
        *ret_dir = daemon.dir;
    return reply;
}
