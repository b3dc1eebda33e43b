/* The arrows from launches to the work that they start on a device. One launch may start much.
 *
 * An export meets the two ends of an arrow in either order, so they are found in a walk beforehand.
 * A capture with no device is spared it. */
#pragma once
#include "capture/walk.h"

typedef struct {
    uint64_t span;
    uint64_t arrow; /* the id of the work */
} tl_flow_end;

/* Of tl_flow_end. Both ends pass the source's filter, and no work starts before its launch. */
GArray *tl_flows_find(tl_source *source);

/* The ends that lie on a span: *ret_count of them. */
const tl_flow_end *tl_flows_at(const GArray *flows, uint64_t span, size_t *ret_count);

static inline bool tl_flow_is_start(const tl_flow_end *end)
{
    return end->span != end->arrow;
}
