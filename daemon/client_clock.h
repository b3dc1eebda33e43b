/* Puts a plain PIPE client's timestamps on our clock.
 *
 * Nothing on the wire names theirs. Arm NN 20.08 reads CLOCK_MONOTONIC_RAW, as we do, and 23.08
 * CLOCK_MONOTONIC, which can drift from it by seconds a day. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* All zeros is a new one. */
typedef struct {
    bool is_known, drifts;
    int64_t offset;
    int64_t latest; /* of its timestamps */
} client_clock;

int64_t client_clock_convert(client_clock *self, uint64_t timestamp);

/* The same, given both our clocks' readings. */
int64_t client_clock_convert_at(client_clock *self, uint64_t timestamp, int64_t raw,
                                int64_t monotonic);
