/* Slots and chunks for writing threads, and the waiting when there are none. Free of locks. */
#pragma once
#include "protocol/ring.h"

/* One thread's memory of a reader that went silent, so that it waits for it only once. */
typedef struct {
    bool has_given_up;
    uint32_t last_heartbeat;
    uint64_t waited_ticks; /* the caller takes these, and sets them back to 0 */
} tl_patience;

/* Both wait while the reader's heartbeat goes on and the gate stays as it is. */
tl_ring_slot *tl_pool_take_slot(tl_ring *ring, tl_patience *patience); /* NULL for none */
int tl_pool_take_chunk(tl_ring *ring, tl_patience *patience);          /* empty; -1 for none */

void tl_pool_leave_slot(tl_ring_slot *slot);
void tl_pool_after_fork_in_child(void);
