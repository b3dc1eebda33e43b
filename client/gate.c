#include "client/gate.h"

/* A line to itself, or every write to a neighbour would cost all threads a cache miss. */
__attribute__((aligned(64))) uint64_t tapline_gate_v1_;

void tl_gate_set(bool open)
{
    static uint64_t last_opening;
    if (open != tapline_recording())
        __atomic_store_n(&tapline_gate_v1_, open ? last_opening += TL_GATE_STEP : 0,
                         __ATOMIC_RELEASE);
}
