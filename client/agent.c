#include "client/agent.h"

#include "client/gate.h"
#include "client/guest.h"
#include "client/link.h"
#include "client/writer.h"

#include <pthread.h>
#include <stdlib.h>

/* Under the memory lock. */
static struct {
    bool is_wanted; /* tapline_init() was called, here or in an ancestor */
    bool is_linked;
    bool is_forked;
    bool parent_was_recording;
} agent;

static atomic_bool has_failed;

static void before_fork(void)
{
    tl_memory_lock();
    tl_memory_before_fork();
}

static void after_fork_in_child(void)
{
    if (agent.is_linked)
        agent.parent_was_recording = tapline_recording();
    agent.is_forked = agent.is_wanted;
    agent.is_linked = false;

    TL_KEEP_ERRNO;
    tl_link_after_fork_in_child();
    tl_writer_after_fork_in_child();
    tl_memory_after_fork_in_child();
    /* With no ring behind it, an open gate leads the first event to tl_agent_wake(). */
    tl_gate_set(agent.is_wanted);
    tl_memory_unlock();
}

/* At load, and not at the first use, which may come from inside the host's malloc. */
__attribute__((constructor(101))) static void watch_forks(void)
{
    if (pthread_atfork(before_fork, tl_memory_unlock, after_fork_in_child) != 0)
        has_failed = true;
}

/* Before Linux 6.15, the daemon has no sure way to learn the status of another's child. */
static void publish_exit_status(int status, void *unused)
{
    tl_ring *ring = atomic_load(&tl_memory_published);
    (void)unused;
    if (ring)
        ring->exit_status = TL_RING_HAS_EXITED | (uint8_t)status;
}

static tl_ring *start(bool is_wanted)
{
    int cancel_state;

    TL_KEEP_ERRNO;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    tl_memory_lock();

    tl_ring *ring = tl_memory_ring();
    if (!ring && !has_failed)
        ring = tl_memory_create();
    if (is_wanted && !agent.is_wanted)
        on_exit(publish_exit_status, NULL);
    agent.is_wanted |= is_wanted;

    if (!ring) {
        has_failed = true;
        tl_gate_set(false);
    }
    if (agent.is_wanted && !agent.is_linked) {
        agent.is_linked = true;
        tl_link_start(ring &&
                      (agent.is_forked ? agent.parent_was_recording : ring->preamble.token != 0));
    }
    /* Last, so that no other thread writes before the gate means what it says. */
    atomic_store(&tl_memory_published, ring);

    tl_memory_unlock();
    pthread_setcancelstate(cancel_state, NULL);
    return ring;
}

tl_ring *tl_agent_wake(void)
{
    return has_failed && !tapline_recording() ? NULL : start(false);
}

void tapline_init(void)
{
    start(true);
}

__attribute__((destructor)) static void at_exit(void)
{
    tl_link_finish();
}
