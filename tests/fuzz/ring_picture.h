/* The input of the rings' fuzzer: what a process does to its memory between sweeps.
 *
 * Each round is a ring_picture, bytes for the log, and the words of each chunk. RING_SECTION_END
 * follows each of these, so that any of them can grow with no length to keep right. */
#pragma once
#include "protocol/ring.h"

#define RING_SECTION_END "~END"

enum {
    PICTURED_SLOTS = 2,
    PICTURED_CHUNKS = 3,
};

typedef struct {
    uint64_t chunks_taken, lost_without_slot;
    uint32_t n_slots;
    int32_t log_size_error;
    struct {
        uint32_t state, head;
        uint64_t lost, lost_ends;
    } slots[PICTURED_SLOTS];
    uint64_t filler; /* ends that come first in each chunk, so that a short input reaches its end */
} ring_picture;
