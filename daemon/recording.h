/* One capture in the making: the processes that belong to it, its limits, and its file.
 *
 * It takes in later processes that match its target. Whatever happens to it takes effect from the
 * loop, so no caller is called back from inside its own call. */
#pragma once
#include "daemon/target.h"

typedef struct recording recording;

typedef enum {
    RECORDING_STARTING, /* its processes have not all switched on */
    RECORDING_RUNNING,
    RECORDING_STOPPING, /* they have not all handed over their last events */
    RECORDING_FINISHED,
} recording_state;

typedef struct {
    recording_state state;
    const Ctl__Start *request;
    identity owner;
    uint64_t token;
    int fd;
    Ctl__Capture capture; /* its path, size and reason; and whether it is complete */
    GPtrArray *processes; /* Ctl__Process, of those that have joined so far */
} recording_status;

/* Called when the state changes, and now and then as the file grows. After RECORDING_FINISHED the
 * recording is gone. */
typedef void recording_observer(void *context, const recording_status *status);

void recordings_init(void);
const GPtrArray *recordings_all(void);

/* `first` are the processes that match now. */
recording *recording_start(const Ctl__Start *request, const identity *owner, const GPtrArray *first,
                           GError **error);
void recording_stop(recording *self, const char *reason);

/* Adds those that are not in it, and is starting again until they are on. False if all were. */
bool recording_take_in(recording *self, const GPtrArray *processes);

/* Lets go of the processes that match, and stops if none is left. False if it is not concerned. */
bool recording_release(recording *self, const Ctl__Target *target, const identity *caller);

const recording_status *recording_get_status(const recording *self);
void recording_observe(recording *self, recording_observer *call, void *context);
void recordings_forget_observer(void *context);
