/* Protobuf fields, written straight into a buffer. An export writes millions of small messages, and
 * building each as a protobuf-c struct first would cost several times as much. */
#pragma once
#include "common/buffer.h"

enum {
    TL_WIRE_VARINT = 0,
    TL_WIRE_FIXED64 = 1,
    TL_WIRE_BYTES = 2
};

static inline void tl_pb_uint(tl_buffer *out, unsigned field, uint64_t value)
{
    tl_put_varint(out, field << 3 | TL_WIRE_VARINT);
    tl_put_varint(out, value);
}

static inline void tl_pb_int(tl_buffer *out, unsigned field, int64_t value)
{
    tl_pb_uint(out, field, (uint64_t)value);
}

static inline void tl_pb_double(tl_buffer *out, unsigned field, double value)
{
    tl_put_varint(out, field << 3 | TL_WIRE_FIXED64);
    tl_put_double(out, value);
}

static inline void tl_pb_string(tl_buffer *out, unsigned field, const char *text)
{
    size_t size = strlen(text);
    tl_put_varint(out, field << 3 | TL_WIRE_BYTES);
    tl_put_varint(out, size);
    tl_put_bytes(out, text, size);
}

/* Opens a nested message, and returns the mark to pass to tl_pb_end(). */
static inline size_t tl_pb_begin(tl_buffer *out, unsigned field)
{
    tl_put_varint(out, field << 3 | TL_WIRE_BYTES);
    tl_put_u8(out, 0);
    return out->size;
}

static inline void tl_pb_end(tl_buffer *out, size_t mark)
{
    uint8_t length[TL_VARINT_MAX];
    size_t size = out->size - mark, extra = (size_t)(tl_store_varint(length, size) - length) - 1;
    if (out->failed || !tl_buffer_room(out, extra))
        return;

    out->data[mark - 1] = length[0];
    if (tl_unlikely(extra > 0)) { /* one byte was left for the length, which is enough for most */
        memmove(out->data + mark + extra, out->data + mark, size);
        memcpy(out->data + mark, length + 1, extra);
        out->size += extra;
    }
}
