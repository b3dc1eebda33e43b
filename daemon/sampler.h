/* The counters that one subscriber wants of one process, and their samples. */
#pragma once
#include "daemon/ring_source.h"

typedef struct sampler sampler;

/* `glob` is matched against a counter's name, and against category/name; an empty one takes none.
 */
sampler *sampler_new(const tl_catalog *catalog, const char *glob, int64_t period);
void sampler_free(sampler *self);

bool sampler_wants(sampler *self, uint32_t counter);

/* The next three return samples that live until the next call. */

/* Of a plain PIPE client's samples, those that are wanted. */
tl_batch sampler_filter(sampler *self, const tl_batch *batch);

/* Reads the counters of a process that shares its memory. The first call counts from the start of
 * the process, so throw one result away to count from now. */
tl_batch sampler_take(sampler *self, const ring_source *from);
tl_batch sampler_take_if_due(sampler *self, const ring_source *from);

/* When the next is due, or INT64_MAX while no counter is wanted. */
int64_t sampler_due(sampler *self);
