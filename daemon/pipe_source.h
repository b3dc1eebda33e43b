/* A process that speaks plain PIPE: turns its packets into the event model. */
#pragma once
#include "daemon/feed.h"
#include "protocol/handshake.h"

typedef struct pipe_source pipe_source;

pipe_source *pipe_source_new(const tl_metadata *metadata, feed to);
void pipe_source_free(pipe_source *self); /* accepts NULL */

/* What precedes a problem in the packet is delivered. */
tl_problem pipe_source_decode(pipe_source *self, tl_packet packet);

/* See graph_spans_expire() and graph_spans_cut(). */
void pipe_source_expire(pipe_source *self, bool all);
void pipe_source_cut(pipe_source *self);

/* By uid: 1 + the counter's index in the catalog, or 0 if the latest directory lacks it. */
const GArray *pipe_source_counters(const pipe_source *self);

/* Arm NN's first sample of a counter holds all that it has counted since it was last asked. After
 * this, the next sample of `uid` only sets the baseline, and counts as 0. */
void pipe_source_skip_backlog(pipe_source *self, uint16_t uid);

static inline bool is_from_arm_nn(const tl_metadata *metadata)
{
    return tl_text_equal(metadata->info, tl_text_of("ArmNN"));
}
