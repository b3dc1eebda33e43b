/* Turns the timeline messages of a plain PIPE client into events: an execution becomes a span named
 * after its layer, and an inference a step.
 *
 * A start can come ahead of the labels and links that explain it, so starts and ends queue until
 * they can be understood. The protocol does not promise that spans nest; any that turn out not to
 * are detached. */
#pragma once
#include "daemon/feed.h"
#include "protocol/timeline.h"

typedef struct graph_spans graph_spans;

graph_spans *graph_spans_new(feed to);
void graph_spans_free(graph_spans *self);

/* Times are taken as they are. */
void graph_spans_add(graph_spans *self, const tl_message *message);

/* Roughly how many bytes it holds outside the catalog. */
uint64_t graph_spans_weight(const graph_spans *self);

/* Call after each packet: delivers all that can be understood. */
tl_problem graph_spans_settle(graph_spans *self);

/* Delivers what was already queued at the last call, or with `all` everything, understood or not.
 */
void graph_spans_expire(graph_spans *self, bool all);

/* The timeline was off, so what is open will never be heard of again. */
void graph_spans_cut(graph_spans *self);
