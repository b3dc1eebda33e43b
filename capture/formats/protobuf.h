/* Protobuf fields, written straight into a buffer. An export writes millions of small messages, and
 * building each as a protobuf-c struct first would cost several times as much.
 * They are read one at a time too, which keeps what precedes the damage in a broken file. */
#pragma once
#include "common/buffer.h"
#include "common/reader.h"

enum {
    TL_WIRE_VARINT = 0,
    TL_WIRE_FIXED64 = 1,
    TL_WIRE_BYTES = 2,
    TL_WIRE_FIXED32 = 5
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

static inline void tl_pb_fixed64(tl_buffer *out, unsigned field, uint64_t value)
{
    tl_put_varint(out, field << 3 | TL_WIRE_FIXED64);
    tl_put_u64(out, value);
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

typedef struct {
    uint64_t number;
    unsigned wire;
    uint64_t value; /* or the length that it claims */
    tl_reader body; /* empty unless it has a length */
    bool is_cut;    /* so `body` is only what there is of it */
} tl_pb_field;

/* False at the end of a message, and where it is malformed, which sets `in->failed`. */
static inline bool tl_pb_next(tl_reader *in, tl_pb_field *ret)
{
    if (in->left == 0 || in->failed)
        return false;

    uint64_t key = tl_read_varint(in);
    *ret = (tl_pb_field){key >> 3, key & 7, .body = {in->next}};
    if (ret->wire == TL_WIRE_VARINT || ret->wire == TL_WIRE_BYTES)
        ret->value = tl_read_varint(in);
    else if (ret->wire == TL_WIRE_FIXED64 || ret->wire == TL_WIRE_FIXED32)
        ret->value = tl_read_uint(in, ret->wire == TL_WIRE_FIXED64 ? 8 : 4);
    else
        in->failed = true;

    in->failed |= ret->number == 0;
    if (ret->wire == TL_WIRE_BYTES && !in->failed) {
        size_t size = TL_MIN(ret->value, in->left);
        ret->is_cut = size < ret->value;
        ret->body = tl_reader_of(tl_read_bytes(in, size), size);
    }
    return !in->failed;
}
