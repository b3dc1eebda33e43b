/* An estimate of the memory that a process's definitions take, charged to its quota as they grow.
 */
#pragma once
#include "daemon/charge.h"
#include "daemon/feed.h"

typedef struct {
    const tl_catalog *catalog;
    charge charge;
    guint n_names, n_counters, n_facts; /* weighed so far */
    uint64_t bytes;
} footprint;

footprint footprint_of(const feed *to);
void footprint_clear(footprint *self);

/* Weighs what is new in the catalog. `other_bytes` is what the decoder now holds outside it. */
tl_problem footprint_update(footprint *self, uint64_t other_bytes);
