/* The switch that every event looks at first.
 *
 * Each opening has a value of its own, so a thread notices that it has been shut meanwhile, and
 * that the ends it writes may not belong to the begins it wrote. The low bits stay clear for the
 * clock's. */
#pragma once
#include "client/tapline.h"

#define TL_GATE_STEP (UINT64_C(1) << TAPLINE_TAG_BITS_)

static inline uint64_t tl_gate(void)
{
    return __atomic_load_n(&tapline_gate_v1_, __ATOMIC_ACQUIRE);
}

/* One thread at a time: the link's, or the one that starts it. Opening an open gate does nothing.
 */
void tl_gate_set(bool open);
