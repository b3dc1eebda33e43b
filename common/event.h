/* The event: what every input becomes and every output is computed from.
 *
 * Events come in runs, each from one track, in the order in which they happened there. Spans nest,
 * so an end needs no name. Steps do not take part in the nesting. This header lies here, below the
 * rest of the model in capture/, because the agent reads its own rings into events too. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* The instant that tapline_trigger() makes, and the key of its argument. */
#define TL_TRIGGER_NAME "tapline.trigger"
#define TL_TRIGGER_REASON "reason"

/* The numbers in these enums are stored in .tap files. */
typedef enum {
    TL_EVENT_END,        /* time: the innermost span finishes */
    TL_EVENT_BEGIN,      /* time, name, kind */
    TL_EVENT_STEP_BEGIN, /* time: followed by its number; abandons a step that is still open */
    TL_EVENT_STEP_END,   /* time */
    TL_EVENT_ASYNC_END,  /* time, async: a detached span finishes, begun on any track */

    TL_EVENT_STEP_NUMBER, /* integer, and a name or 0 */
    TL_EVENT_ARG,         /* name, kind, value: an argument of the innermost span */
    TL_EVENT_DETACH,      /* async: the innermost span leaves the nesting and stays open */
    TL_EVENT_LOST_END,    /* the innermost span finished, but its end was dropped */
    TL_EVENT_LOST_BEGIN,  /* a span is open whose begin was dropped */
    TL_EVENT_LOSS,        /* integer: so many events were dropped here */
    TL_EVENT_WAIT,        /* integer: the thread waited so long for room in its ring */
    TL_EVENT_CUT,         /* the track went unobserved: nothing that was open can finish */
    TL_EVENT_TRACK_END,   /* the thread is gone */
    TL_EVENT_LEFT_OUT,    /* integer: the time of earlier children of the innermost span */
    TL_EVENT_TYPE_COUNT,
} tl_event_type;

typedef enum {
    TL_KIND_HOST,
    TL_KIND_INSTANT, /* a span of no length, so that it can have arguments */
    TL_KIND_LOST,    /* holds the place of TL_EVENT_LOST_BEGIN on a stack */
    TL_KIND_ASYNC,   /* something in flight, rather than work on its thread */
    TL_KIND_API,     /* a host call into a device's runtime, such as a launch */
    TL_KIND_KERNEL,
    TL_KIND_MEMCPY,
    TL_KIND_MEMSET,
    TL_KIND_SYNC,     /* a wait shown on a device's track; no work */
    TL_KIND_DERIVED,  /* repeats the time of other spans, as a host range projected on a stream */
    TL_KIND_PROFILER, /* another profiler's own cost or window */
    TL_KIND_COUNT,
} tl_span_kind;

static inline bool tl_is_device_work(tl_span_kind kind)
{
    return kind >= TL_KIND_KERNEL && kind <= TL_KIND_MEMSET;
}

typedef enum {
    TL_VALUE_INT,
    TL_VALUE_UINT,
    TL_VALUE_DOUBLE,
    TL_VALUE_TEXT,
    TL_VALUE_JSON, /* text that is a JSON value: an imported list, object, boolean or null */
    TL_VALUE_TYPE_COUNT,
} tl_value_type;

typedef struct {
    union {
        int64_t time;
        int64_t integer;
        uint64_t bits;
        double real;
        const char *text; /* lives as long as the run of events */
    };
    union {
        uint32_t name;
        uint32_t async; /* ties a detached span to its end, within one process */
    };
    uint16_t type; /* tl_event_type */
    uint16_t kind; /* tl_span_kind, or the tl_value_type of an argument */
} tl_event;

static inline bool tl_event_has_time(const tl_event *event)
{
    return event->type <= TL_EVENT_ASYNC_END;
}

static inline bool tl_event_has_text(const tl_event *event)
{
    return event->type == TL_EVENT_ARG && event->kind >= TL_VALUE_TEXT;
}

static inline bool tl_event_has_name(const tl_event *event)
{
    return event->type == TL_EVENT_BEGIN || event->type == TL_EVENT_ARG ||
           event->type == TL_EVENT_STEP_NUMBER;
}
