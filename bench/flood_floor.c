/* The least a span can cost: 2 x rdtsc and 2 x 8-byte stores in a thread-local ring nobody reads.
 * With -DCLOCK_ONLY the stores are left out. */
#include <stdint.h>
#include <x86intrin.h>

#ifdef CLOCK_ONLY
#define PUT(id) __asm__ volatile("rdtsc" : : : "rax", "rdx")
#else
enum {
    RING = 1 << 15
};
__thread uint64_t ring[RING];
__thread uint64_t head;
#define PUT(id) (ring[head++ % RING] = __rdtsc() << 16 | (id))
#endif
#define WL_BEGIN(g, l) PUT(WL_ID(g, l) + 1)
#define WL_END(g, l) PUT(0)
#include "workload.h"

int main(int argc, char **argv)
{
    return wl_main(argc, argv);
}
