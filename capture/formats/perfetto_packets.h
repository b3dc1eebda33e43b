/* The packets of a Perfetto trace, all on one sequence. One is open at a time, and its body's
 * fields are written straight to `out`. */
#pragma once
#include "capture/formats/export.h"
#include "capture/formats/protobuf.h"

/* Field numbers and values, from Perfetto's trace_packet.proto and what it imports. */
enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK_DESCRIPTOR = 60,
    FLAG_STATE_CLEARED = 1,
    FLAG_NEEDS_STATE = 2,

    INTERNED_CATEGORIES = 1,
    INTERNED_EVENT_NAMES = 2,
    INTERNED_ID = 1,
    INTERNED_TEXT = 2,

    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,
    COUNTER_UNIT_NAME = 6,

    EVENT_CATEGORY_ID = 3,
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_CATEGORY = 22,
    EVENT_NAME = 23,
    EVENT_INT_VALUE = 30,
    EVENT_DOUBLE_VALUE = 44,
    EVENT_FLOW = 47,
    EVENT_TERMINATING_FLOW = 48,
    TYPE_BEGIN = 1,
    TYPE_END = 2,
    TYPE_INSTANT = 3,
    TYPE_COUNTER = 4,

    ANNOTATION_UINT = 3,
    ANNOTATION_INT = 4,
    ANNOTATION_DOUBLE = 5,
    ANNOTATION_STRING = 6,
    ANNOTATION_NAME = 10,
};

typedef struct {
    tl_sink sink;
    tl_buffer out;
    size_t packet, body; /* the marks of what is open */
} tl_packets;

static inline void tl_packet_begin(tl_packets *self, unsigned flags, unsigned body_field)
{
    self->packet = tl_pb_begin(&self->out, TRACE_PACKET);
    tl_pb_uint(&self->out, PACKET_SEQUENCE_ID, 1);
    if (flags)
        tl_pb_uint(&self->out, PACKET_SEQUENCE_FLAGS, flags);
    self->body = tl_pb_begin(&self->out, body_field);
}

static inline void tl_packets_flush(tl_packets *self)
{
    if (self->out.failed)
        g_error("out of memory");
    tl_sink_write(&self->sink, self->out.data, self->out.size);
    self->out.size = 0;
}

/* A negative `ns` is for a packet with no time. */
static inline void tl_packet_end(tl_packets *self, int64_t ns)
{
    tl_pb_end(&self->out, self->body);
    if (ns >= 0)
        tl_pb_int(&self->out, PACKET_TIMESTAMP, ns);
    tl_pb_end(&self->out, self->packet);
    if (self->out.size >= TL_SINK_BYTES)
        tl_packets_flush(self);
}

#define TL_PACKET_NO_TIME (-1)
