/* A standing order to record: the processes that belong to it, and when it ends. What becomes of
 * their events is up to its sink: one file (tape.h), or each one's recent past (keep.h).
 *
 * It takes in later processes that match its target. Whatever happens to it takes effect from the
 * loop, so no caller is called back from inside its own call. */
#pragma once
#include "daemon/store.h"
#include "daemon/target.h"

#define LONGEST_TIME (TL_SECOND * 3600 * 24 * 365 * 100)

typedef struct recording recording;

typedef enum {
    RECORDING_STARTING, /* its processes have not all switched on */
    RECORDING_RUNNING,
    RECORDING_STOPPING, /* they have not all handed over their last events */
    RECORDING_FINISHED,
} recording_state;

typedef enum {
    STOPPED_BY_REQUEST,
    STOPPED_BY_ITSELF, /* at a limit, or by a failure */
    STOPPED_WITH_TARGET,
    STOPPED_WITH_DAEMON,
} stop_cause;

typedef struct {
    recording *recording;
    recording_state state;
    stop_cause cause; /* once it is stopping */
    const Ctl__Start *request;
    identity owner;
    uint64_t token;
    store_file *file;     /* may be NULL */
    Ctl__Capture capture; /* its path, size and reason; and whether it is complete */
    GPtrArray *processes; /* Ctl__Process, of those that have joined so far */
} recording_status;

/* A sink's own member starts with this. It fills in the subscription up to `on_round`. */
typedef struct {
    subscription subscription;
    recording *recording;
} member;

typedef struct sink sink;
struct sink {
    /* `note` is NULL, or what a reader of this recording should be told of the process. */
    member *(*join)(sink *self, process *joining, const char *note);
    void (*leave)(sink *self, member *leaving); /* frees it; a subscription's callback */
    /* Called ten times a second while there are members. Returns a reason to stop, or NULL. */
    const char *(*review)(sink *self, int64_t now);
    /* Frees the sink, and calls recording_conclude(), now or later. */
    void (*finish)(sink *self);

    recording_status *status;
    const GPtrArray *members;
};

/* `base` has the last two fields. `leader` is the first process, or NULL. */
typedef sink *sink_maker(sink base, const process *leader, GError **error);

/* Called when the state changes, and now and then as the file grows. After RECORDING_FINISHED the
 * recording is gone. */
typedef void recording_observer(void *context, const recording_status *status);

/* `on_arrival` is called for each new process, after the recordings have had their turn. */
void recordings_init(void (*on_arrival)(process *arrived));
const GPtrArray *recordings_all(void);

/* Why the daemon will not take such a request from that user, or NULL. */
const char *recording_find_fault(const Ctl__Start *request, const identity *owner);

/* Whether more can be expected once no process matches. A trigger waits for later ones. */
bool recording_expects_more(const Ctl__Start *request, const identity *owner);

/* `first` are the processes that match now. */
recording *recording_start(const Ctl__Start *request, const identity *owner, const GPtrArray *first,
                           sink_maker *make_sink, GError **error);
void recording_stop(recording *self, stop_cause cause, const char *reason);

/* Adds those that are not in it, and is starting again until they are on. False if all were. */
bool recording_take_in(recording *self, const GPtrArray *processes);

/* Lets go of the processes that match, and stops if none is left. False if it is not concerned. */
bool recording_release(recording *self, const Ctl__Target *target, const identity *caller);

const recording_status *recording_get_status(const recording *self);
void recording_observe(recording *self, recording_observer *call, void *context);
void recordings_forget_observer(void *context);

/* For sinks. */
void recording_review_soon(recording *self);
void recording_set_reason(recording *self, const char *reason);
void recording_conclude(recording *self);

static inline bool is_trigger(const Ctl__Start *request)
{
    return request->n_trigger > 0;
}

static inline bool is_keeping(const Ctl__Start *request)
{
    return request->keep_ns > 0 || is_trigger(request);
}
