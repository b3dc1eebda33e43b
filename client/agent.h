/* The agent's life in its host: start, fork and exit. */
#pragma once
#include "client/memory.h"
#include "common/macros.h"

tl_ring *tl_agent_wake(void);

/* The ring to write to, or NULL if there can be none. In a forked child, the first call starts the
 * agent anew. */
static inline tl_ring *tl_agent_ring(void)
{
    tl_ring *ring = atomic_load_explicit(&tl_memory_published, memory_order_acquire);
    return tl_likely(ring) ? ring : tl_agent_wake();
}
