/* Pairs a source's events into spans and steps, and hands each to a visitor as it ends.
 * It holds only what is open, so memory does not grow with the length of the capture. */
#pragma once
#include "capture/source.h"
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
    uint32_t track; /* where it began */
    uint32_t name;
    tl_span_kind kind;
    tl_fate fate;
    int64_t start, end;
    int64_t self; /* its time, less that of the spans directly inside it */

    bool is_detached;        /* so it need not nest with anything */
    const tl_frame *parents; /* the outermost first; some may be of TL_KIND_LOST */
    uint32_t depth;

    const tl_event *args; /* one for each key, with valid text */
    uint32_t n_args;
} tl_span;

typedef struct {
    uint32_t track;
    tl_fate fate;
    int64_t number;
    int64_t start, end;
} tl_step;

/* Any of the functions may be NULL. */
typedef struct {
    void (*span)(void *context, const tl_span *span);
    void (*step)(void *context, const tl_step *step);
    void (*sample)(void *context, const tl_sample *sample);
    void (*loss)(void *context, uint32_t track, int64_t time, uint64_t count);
    void (*wait)(void *context, uint32_t track, int64_t time, int64_t duration);
    void *context;
} tl_visitor;

typedef struct {
    uint64_t spans, open_spans, instants, steps, samples;
    uint64_t cut_spans; /* with only one end inside the recording, stray ends among them */
    uint64_t lost_events;
    uint64_t waits;
    int64_t wait_time;
    int64_t first_time, last_time; /* first > last if nothing happened */
} tl_totals;

tl_totals tl_walk(tl_source *source, const tl_visitor *visitor);

/* From the first event to the last. */
static inline int64_t tl_totals_duration(const tl_totals *totals)
{
    bool is_empty = totals->first_time > totals->last_time;
    return is_empty ? 0 : tl_wrapping_subtract(totals->last_time, totals->first_time);
}
