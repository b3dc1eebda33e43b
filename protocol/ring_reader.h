/* Turns the rings in an agent's memory into events, and gives their chunks back.
 *
 * The daemon uses it, and so does the agent itself with any other server. The memory may be
 * hostile: each word is loaded once and checked afterwards. One reader at a time, on one thread. */
#pragma once
#include "common/clock.h"
#include "common/event.h"
#include "protocol/packet.h"
#include "protocol/ring.h"

/* Events of threads that found no slot come under this one. They are all TL_EVENT_LOSS. */
enum {
    TL_NO_SLOT = TL_RING_MAX_THREADS
};

/* Events may refer to names that were logged a moment ago, or never. Times are nanoseconds. */
typedef struct {
    void (*thread)(void *context, uint32_t slot, int32_t tid, const char *name);
    void (*events)(void *context, uint32_t slot, tl_event *events, size_t count);
    void *context;
} tl_ring_handlers;

typedef struct tl_ring_reader tl_ring_reader;

/* NULL without memory. `timebase` is borrowed, and must be for the ring's clock. */
tl_ring_reader *tl_ring_reader_new(tl_ring *ring, tl_timebase *timebase, tl_ring_handlers handlers);
void tl_ring_reader_free(tl_ring_reader *reader); /* accepts NULL */

/* Reads all that was written before the call, and little more. Returns how many chunks it freed. */
size_t tl_ring_reader_sweep(tl_ring_reader *reader);

/* Once there is a problem, sweeps do nothing. */
tl_problem tl_ring_reader_problem(const tl_ring_reader *reader);

/* How long to sleep before the next sweep, given the last sleep and what it led to. */
int64_t tl_ring_next_interval(int64_t last_interval, size_t chunks_freed);
