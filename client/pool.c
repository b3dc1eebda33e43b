#include "client/pool.h"

#include "client/gate.h"
#include "client/link.h"
#include "client/reserve.h"
#include "common/futex.h"

/* Counted in slices, not read off a clock: a machine that was paused has paused the daemon too. */
#define WAIT_SLICE (9 * TL_MS)
enum {
    SILENT_SLICES = 5,
    SLICES_BEFORE_FIRST_BEAT = 55, /* a busy daemon may be slow to take a new process in */
    NUDGE_AT_CHUNK = TL_RING_BURST_CHUNKS / 4,
};

static _Atomic uint32_t n_live_threads;

static int take_slot(tl_ring *ring)
{
    for (uint32_t index = 0; index < TL_RING_MAX_THREADS; index++) {
        _Atomic uint32_t *state = &ring->slots[index].state;
        uint32_t expected = TL_SLOT_FREE;
        if (index >= ring->n_slots && !tl_reserve(ring, &ring->slots[index], sizeof *ring->slots))
            break;
        /* Pairs with the release in the ring reader's free_slot(). */
        if (atomic_load_explicit(state, memory_order_relaxed) != TL_SLOT_FREE ||
            !atomic_compare_exchange_strong(state, &expected, TL_SLOT_LIVE))
            continue;

        uint32_t n_slots = atomic_load(&ring->n_slots);
        while (n_slots <= index &&
               !atomic_compare_exchange_weak(&ring->n_slots, &n_slots, index + 1))
            continue;
        return (int)index;
    }
    return -1;
}

/* All chunks below it have been taken, and so reserved. */
static bool reserve_chunk(tl_ring *ring, uint32_t index)
{
    if (index < ring->n_chunks_reserved)
        return true;
    if (!tl_reserve(ring, (void *)ring->chunks[index], sizeof *ring->chunks))
        return false;
    ring->n_chunks_reserved = index + 1;
    return true;
}

/* Always the lowest, so that a reader that keeps up leaves most of the pool untouched. */
static int take_chunk(tl_ring *ring)
{
    uint32_t limit = TL_RING_BURST_CHUNKS + n_live_threads;
    limit = TL_MIN(limit, TL_RING_CHUNKS);

    for (uint32_t first = 0; first < limit; first += 64) {
        _Atomic uint64_t *word = &ring->chunks_taken[first / 64];
        uint64_t taken = atomic_load_explicit(word, memory_order_relaxed);
        while (~taken) {
            uint32_t bit = (uint32_t)__builtin_ctzll(~taken);
            if (first + bit >= limit || !reserve_chunk(ring, first + bit))
                return -1;
            /* Pairs with the release in the ring reader's move_to_chunk(). */
            if (atomic_compare_exchange_weak(word, &taken, taken | UINT64_C(1) << bit))
                return (int)(first + bit);
        }
    }
    return -1;
}

static void nudge_reader(tl_ring *ring)
{
    if (atomic_load_explicit(&ring->wants_nudge, memory_order_relaxed) &&
        atomic_exchange(&ring->wants_nudge, 0))
        tl_link_nudge();
}

/* Without memory, there may be no chunk for the reader to give back. */
static bool may_wait(const tl_ring *ring)
{
    return !ring->never_wait && !ring->lacks_memory;
}

static int take_or_wait(tl_ring *ring, tl_patience *patience, int (*take)(tl_ring *))
{
    int index = take(ring);
    if (index >= 0 || !may_wait(ring) ||
        (patience->has_given_up && patience->last_heartbeat == ring->heartbeat))
        return index;

    const uint64_t gate = tl_gate(), start = tl_clock_ticks(ring->preamble.clock);
    int silent_slices = ring->heartbeat == 0 ? SILENT_SLICES - SLICES_BEFORE_FIRST_BEAT : 0;

    nudge_reader(ring);
    atomic_fetch_add(&ring->waiters, 1);
    patience->last_heartbeat = ring->heartbeat;
    while (silent_slices < SILENT_SLICES && tl_gate() == gate && may_wait(ring)) {
        uint32_t releases = ring->releases;
        index = take(ring);
        if (index >= 0)
            break;

        silent_slices += !tl_futex_wait(&ring->releases, releases, WAIT_SLICE);
        uint32_t heartbeat = ring->heartbeat;
        if (heartbeat != patience->last_heartbeat)
            silent_slices = 0;
        patience->last_heartbeat = heartbeat;
    }
    atomic_fetch_sub(&ring->waiters, 1);

    patience->has_given_up = silent_slices == SILENT_SLICES;
    patience->waited_ticks += tl_clock_ticks(ring->preamble.clock) - start;
    return index;
}

tl_ring_slot *tl_pool_take_slot(tl_ring *ring, tl_patience *patience)
{
    /* Counting first keeps a thread from waiting for a slot that no exit has left behind. */
    bool may_come_free = atomic_fetch_add(&n_live_threads, 1) < TL_RING_MAX_THREADS;
    int index = may_come_free ? take_or_wait(ring, patience, take_slot) : -1;
    if (index >= 0)
        return &ring->slots[index];

    atomic_fetch_sub(&n_live_threads, 1);
    return NULL;
}

int tl_pool_take_chunk(tl_ring *ring, tl_patience *patience)
{
    int index = take_or_wait(ring, patience, take_chunk);
    if (index >= NUDGE_AT_CHUNK + (int)n_live_threads)
        nudge_reader(ring);
    if (index >= 0)
        atomic_store_explicit(&ring->chunks[index][0], 0, memory_order_relaxed);
    return index;
}

void tl_pool_leave_slot(tl_ring_slot *slot)
{
    /* Pairs with the acquire in the ring reader's sweep_slot(). */
    atomic_store_explicit(&slot->state, TL_SLOT_ENDED, memory_order_release);
    atomic_fetch_sub(&n_live_threads, 1);
}

void tl_pool_after_fork_in_child(void)
{
    n_live_threads = 0;
}
