/* Sleeping on a word of memory that two processes share. */
#pragma once
#include "common/clock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Sleeps while *word is `expected`. Returns false if the whole timeout passed. */
static inline bool tl_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_ns)
{
    struct timespec timeout = tl_timespec(timeout_ns);
    return syscall(SYS_futex, word, FUTEX_WAIT, expected, &timeout) == 0 || errno != ETIMEDOUT;
}

static inline void tl_futex_wake_all(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}
