/* One request to the daemon, and its replies. Failures are reported here. */
#pragma once
#include "cli/options.h"
#include "common/socket.h"

#define DAEMON_TIMEOUT_MS 15000

typedef struct {
    int fd;
    tl_runtime_dir dir;
    tl_buffer in;
    bool has_failed; /* and has said why */
} connection;

static inline void reply_free(Ctl__Reply *reply)
{
    ctl__reply__free_unpacked(reply, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ctl__Reply, reply_free)

/* Finds the daemon, or starts one, and sends the request. Close it even if this fails. */
bool connection_open(connection *self, const options *given, Ctl__Request request);
void connection_close(connection *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(connection, connection_close)

bool connection_send(connection *self, const Ctl__Request *request);

/* A reply that has already arrived, or NULL. A refusal is reported, and sets `has_failed`. */
Ctl__Reply *connection_take_reply(connection *self);

/* The same, but waits for one, unless the daemon falls silent. */
Ctl__Reply *connection_await_reply(connection *self);

/* For a request with one reply. `ret_dir` may be NULL. */
Ctl__Reply *ask_daemon(const options *given, Ctl__Request request, tl_runtime_dir *ret_dir);

#define REQUEST(name, field, value)                                                                \
    ((Ctl__Request){PROTOBUF_C_MESSAGE_INIT(&ctl__request__descriptor),                            \
                    .what_case = CTL__REQUEST__WHAT_##name, .field = (value)})
