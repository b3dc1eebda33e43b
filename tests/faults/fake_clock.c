/* Preloaded, it shifts CLOCK_MONOTONIC_RAW by the nanoseconds that the file clock_shift holds. */
#include "common/clock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static const _Atomic int64_t *shift;

__attribute__((constructor)) static void map_shift(void)
{
    int fd = open("clock_shift", O_RDONLY | O_CLOEXEC);
    shift = mmap(NULL, sizeof *shift, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
}

int clock_gettime(clockid_t id, struct timespec *now)
{
    int r = (int)syscall(SYS_clock_gettime, id, now);
    if (id == CLOCK_MONOTONIC_RAW && shift)
        *now = tl_timespec(now->tv_sec * TL_SECOND + now->tv_nsec + *shift);
    return r;
}
