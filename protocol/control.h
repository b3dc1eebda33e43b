/* Framing for the messages of control.proto. */
#pragma once
#include "protocol/control.pb-c.h"
#include "protocol/packet.h"

enum {
    TL_MAX_REQUEST = 64 << 10,
    TL_MAX_REPLY = 256 << 20,
    TL_DEFAULT_PERIOD_NS = 10000000,
};

void tl_control_put(tl_buffer *out, const ProtobufCMessage *message);

/* Takes the first message from `in`, for the caller to free. NULL if it has not all arrived, or
 * with *ret_problem set if it never can. */
void *tl_control_take(tl_buffer *in, const ProtobufCMessageDescriptor *descriptor, size_t max_size,
                      tl_problem *ret_problem);
