/* Spans and steps, as a walk hands them out. Times are in the source's ticks. */
#pragma once
#include "capture/catalog.h"
#include "common/stack.h"

typedef enum {
    TL_FATE_FINISHED,
    /* For all the rest, `end` is only the last moment at which it is known to have been open. */
    TL_FATE_OPEN,     /* the capture, or its thread, ended first */
    TL_FATE_CUT,      /* recording paused, so its end is unknown */
    TL_FATE_LOST,     /* its end was dropped */
    TL_FATE_DETACHED, /* it left the nesting, and will be visited again */
} tl_fate;

typedef struct {
    uint32_t track;
    tl_fate fate;
    int64_t number;
    int64_t start, end;
    uint32_t name; /* or 0 */
    uint64_t id;   /* among those of spans */
} tl_step;

/* A host call that started work on a device. */
typedef struct {
    uint64_t id;
    uint32_t track;
    int64_t start, end;
    const tl_step *step;
} tl_launch;

typedef struct {
    uint64_t id;    /* above 0, and the same in every walk that visits it */
    uint32_t track; /* where it began */
    uint32_t name;
    tl_span_kind kind;
    tl_fate fate;
    int64_t start, end;
    int64_t self; /* its time, less that of the spans directly inside it, shown or not */

    bool is_detached;        /* so it need not nest with anything */
    bool was_announced;      /* to the visitor's `begin` */
    const tl_frame *parents; /* the outermost first, with their ids; see tl_frame_is_shown() */
    uint32_t depth;

    uint32_t async, end_track; /* of one that detaches: what tied its ends, and where it ended */

    const tl_event *args; /* one for each key, with valid text */
    uint32_t n_args;

    /* Only if the source's filter has an index. Either may be NULL. */
    const tl_step *step;
    const tl_launch *launch;
} tl_span;

enum {
    TL_FRAME_JUDGED = 1,
    TL_FRAME_HIDDEN = 2,
    TL_FRAME_ANNOUNCED = 4,
};

/* False for a parent that will never be visited: its begin was lost, or the filter leaves it out.
 */
static inline bool tl_frame_is_shown(const tl_frame *frame)
{
    return !(frame->flags & TL_FRAME_HIDDEN);
}

static inline int64_t tl_span_duration(const tl_span *span)
{
    return span->end - span->start;
}

static inline int64_t tl_step_duration(const tl_step *step)
{
    return step->end - step->start;
}
