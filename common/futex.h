/* Sleeping on a word of memory that two processes share. */
#pragma once
#include "common/clock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Sleeps while *word is `expected`, through any signals. False if the whole timeout passed. */
static inline bool tl_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_ns)
{
    struct timespec deadline = tl_timespec(tl_clock_ns(CLOCK_MONOTONIC) + timeout_ns);
    long r;
    do
        r = syscall(SYS_futex, word, FUTEX_WAIT_BITSET, expected, &deadline, NULL,
                    FUTEX_BITSET_MATCH_ANY);
    while (r < 0 && errno == EINTR);
    return r == 0 || errno == EAGAIN;
}

static inline void tl_futex_wake_all(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}
