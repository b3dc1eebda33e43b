/* One request on the control socket, while it is being answered, and the handlers for each kind. */
#pragma once
#include "daemon/caller.h"
#include "daemon/charge.h"
#include "daemon/recording.h"

typedef struct {
    caller *caller; /* NULL once it has gone */
    Ctl__Request *request;
    timer *settling, *pulse;
    uint64_t first_later_snapshot;

    recording *recording; /* one that is streamed to the caller, and ends with it */
    store_file *spool;    /* counted against the quota until the caller has it all */
    bool has_started;
    charge for_snapshot; /* which is work for the daemon even if its caller goes */

    GPtrArray *processes, *captures; /* for the last reply */
    unsigned n_unfinished;
} session;

/* The last reference frees it. */
session *session_new(caller *from, const Ctl__Request *request, loop_callback *carry_out);
session *session_ref(session *self);
void session_unref(session *self);
void session_close(session *self);

static inline const identity *session_identity(const session *self)
{
    return caller_identity(self->caller);
}

/* It borrows the lists, which may be NULL. */
Ctl__Reply reply_with(const GPtrArray *processes, const GPtrArray *captures);
void session_finish(session *self, const GPtrArray *processes, const GPtrArray *captures);
void session_fail_to_match(session *self, const Ctl__Target *target);

/* Ctl__Process. */
GPtrArray *session_describe_matches(session *self, const Ctl__Target *target, bool with_counters);
void session_list_processes(session *self, const Ctl__Target *target, bool with_counters);

/* In requests_recording.c. */
void answer_start(session *self, const Ctl__Start *request);
void answer_timeline_off(session *self, const Ctl__Target *target);

/* In requests_keeping.c. */
void answer_snapshot(session *self, const Ctl__Target *target);
void answer_list_triggers(session *self, const recording *only);
void answer_remove_trigger(session *self, uint32_t id);
