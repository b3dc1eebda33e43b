/* Shares the loop's time among users. In each pass of the loop, a user gets a slice of processor
 * time for each kind of work. Work that finds its slice spent waits in line. */
#pragma once
#include "daemon/loop.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef enum {
    TURN_OF_AGENT,
    TURN_OF_CALLER,
    TURN_OF_SWEEP,
    TURN_OF_REVIEW,
} turn_kind;

/* The owner fills in the first four. */
typedef struct {
    turn_kind kind;
    uid_t user;
    loop_callback *work; /* may cancel and free the turn */
    void *context;
    GList place; /* in line, unless `data` is NULL */
} turn;

/* Does the work of a turn now, unless it is waiting in line. */
void turn_take(void *pointer);

/* For the work to ask between its pieces. If true, it must return, and will be called again. */
bool turn_yield(turn *self);

void turn_cancel(turn *self);
