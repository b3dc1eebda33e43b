/* The least a span can cost: 2 x rdtsc and 2 x 8-byte stores in a thread-local ring nobody reads.
 */
#include <stdint.h>
#include <x86intrin.h>

enum {
    RING = 1 << 15
};
__thread uint64_t ring[RING];
__thread uint64_t head;

#define PUT(id) (ring[head++ % RING] = __rdtsc() << 16 | (id))
#define WL_BEGIN(g, l) PUT(WL_ID(g, l) + 1)
#define WL_END(g, l) PUT(0)
#include "workload.h"

int main(int argc, char **argv)
{
    return wl_main(argc, argv);
}
