/* A connected process, whichever way it sends its events, and those who listen to it.
 *
 * Its timeline is on while it has a subscriber, so any number of recordings can overlap. */
#pragma once
#include "daemon/commands.h"
#include "daemon/loop.h"
#include "daemon/pipe_source.h"
#include "daemon/rights.h"
#include "daemon/sampler.h"
#include "daemon/turn.h"

typedef struct process process;
typedef struct subscription subscription;

/* The subscriber fills in the first part. No callback may subscribe or unsubscribe, and all but
 * `on_end` may be NULL. */
struct subscription {
    const char *counters; /* a glob */
    int64_t period;
    bool never_wait;
    void (*on_batch)(subscription *self, const tl_batch *batch);
    /* All that happened before the call before this one has now been delivered. */
    void (*on_round)(subscription *self);
    void (*on_confirmed)(subscription *self); /* the process has switched on, or does not answer */
    void (*on_end)(subscription *self);       /* the last call, after which it may be freed */

    process *process;
    sampler *sampler;
    bool is_confirmed, is_leaving;
};

struct process {
    identity peer;
    uint64_t serial; /* never that of another */
    tl_catalog *catalog;
    ring_source *rings; /* one of these two */
    pipe_source *pipe;
    tl_problem problem; /* why it is no longer decoded */

    commands *commands;
    GPtrArray *subscriptions;
    timer *timer;
    int64_t round_due;
    turn turn;
    bool is_new;
};

/* Borrows `memory_fd`, which is -1 for plain PIPE, and `orders`. */
process *process_new(identity peer, const tl_metadata *metadata, int memory_fd, commands *orders,
                     tl_problem *ret_problem);

/* Adds it to the list, and lets `on_arrival` subscribe before it is told what to do. */
void process_announce(process *self);
void processes_on_arrival(void (*on_arrival)(process *arrived));
const GPtrArray *processes_all(void);

/* Delivers what is left, and ends its subscriptions. Both keep what it has sent so far. */
void process_free(process *self);
void process_reject(process *self, tl_problem problem);

void process_subscribe(process *self, subscription *subscriber);
/* `on_end` follows once all that happened until now has been delivered, which may be at once. */
void process_unsubscribe(subscription *subscriber);

/* Delivers all that has happened, as far as the daemon can see it, and samples the counters. */
void process_bring_up_to_date(process *self);

/* What its connection receives. */
void process_decode(process *self, tl_packet packet);
void process_read_rings(process *self);
void process_note_echo(process *self);

bool process_is_recording(const process *self);

static inline const tl_process *process_info(const process *self)
{
    return tl_catalog_process(self->catalog, 0);
}
