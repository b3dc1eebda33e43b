#include "client/reserve.h"

#include "client/guest.h"

#include <sys/mman.h>
#include <unistd.h>

uint8_t *tl_page_start(void *address)
{
    return (uint8_t *)address - (uintptr_t)address % (uintptr_t)sysconf(_SC_PAGESIZE);
}

/* Any other error says nothing about memory: Linux before 5.14 does not know the advice. */
bool tl_reserve_pages(void *start, size_t size)
{
    TL_KEEP_ERRNO;
    uint8_t *first = tl_page_start(start), *end = (uint8_t *)start + size;
    return madvise(first, (size_t)(end - first), MADV_POPULATE_WRITE) == 0 ||
           (errno != EFAULT && errno != ENOMEM);
}

bool tl_reserve(tl_ring *ring, void *part, size_t size)
{
    if (!ring->lacks_memory && !tl_reserve_pages(part, size))
        ring->lacks_memory = true;
    return !ring->lacks_memory;
}
