/* A connection on the control socket: takes its requests, and sends replies and files at its pace.
 * A slow caller costs one piece of a file in memory, and nothing to anyone else. */
#pragma once
#include "daemon/rights.h"
#include "protocol/control.h"

typedef struct caller caller;

/* A handler may keep `state` for the connection. `on_close` is called once, and last. */
typedef struct {
    void (*on_request)(caller *from, const Ctl__Request *request, void **state);
    void (*on_close)(void *state);
} caller_handlers;

/* Takes over `fd`, a non-blocking socket. */
void callers_accept(int fd, caller_handlers handlers);
size_t callers_count(void);
void callers_close_all(void);

const identity *caller_identity(const caller *self);

/* These only queue, so the connection never closes inside them. */
void caller_reply(caller *self, const Ctl__Reply *reply);

/* Sends the file as far as it goes, from where the last call left off. The first call copies `fd`.
 * With `is_spool`, what has been sent is freed on disk. */
void caller_send_file(caller *self, int fd, bool is_spool);

/* The last reply, which goes out after the whole file. */
void caller_finish(caller *self, const Ctl__Reply *reply);
void caller_fail(caller *self, const char *what, const char *because, const char *cure);
