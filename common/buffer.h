/* A growing run of bytes. All zeros is an empty, little-endian buffer.
 * Running out of memory sticks in `failed` and turns later writes into no-ops. */
#pragma once
#include "common/macros.h"

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    TL_VARINT_MAX = 10
};

typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool big_endian;
    bool failed;
} tl_buffer;

/* Frees the bytes and leaves an empty buffer of the same byte order. */
void tl_buffer_clear(tl_buffer *buffer);
#define tl_auto_buffer __attribute__((cleanup(tl_buffer_clear))) tl_buffer

bool tl_buffer_grow(tl_buffer *buffer, size_t room);

/* Treats the buffer as an array that grows, with zeros, to hold `index`. NULL without memory. */
void *tl_buffer_element(tl_buffer *buffer, size_t index, size_t element_size);

/* Drops the first `size` bytes. */
void tl_buffer_consume(tl_buffer *buffer, size_t size);

/* Room for `size` more bytes, or NULL. The caller adds what it used to `buffer->size`. */
static inline uint8_t *tl_buffer_room(tl_buffer *buffer, size_t size)
{
    if (tl_unlikely(buffer->capacity - buffer->size <= size) && !tl_buffer_grow(buffer, size))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void tl_put_bytes(tl_buffer *out, const void *bytes, size_t size)
{
    uint8_t *room = tl_buffer_room(out, size);
    if (room && size > 0) {
        memcpy(room, bytes, size);
        out->size += size;
    }
}

static inline uint64_t tl_buffer_ordered(const tl_buffer *out, uint64_t value, size_t size)
{
    return out->big_endian ? htobe64(value << (64 - 8 * size)) : htole64(value);
}

static inline void tl_put_uint(tl_buffer *out, uint64_t value, size_t size)
{
    uint64_t ordered = tl_buffer_ordered(out, value, size);
    tl_put_bytes(out, &ordered, size);
}

static inline void tl_put_u8(tl_buffer *out, uint8_t value)
{
    tl_put_uint(out, value, 1);
}

static inline void tl_put_u16(tl_buffer *out, uint16_t value)
{
    tl_put_uint(out, value, 2);
}

static inline void tl_put_u32(tl_buffer *out, uint32_t value)
{
    tl_put_uint(out, value, 4);
}

static inline void tl_put_u64(tl_buffer *out, uint64_t value)
{
    tl_put_uint(out, value, 8);
}

static inline void tl_put_double(tl_buffer *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    tl_put_u64(out, bits);
}

/* Fills in a u32 that was written earlier, before its value was known. */
static inline void tl_patch_u32(tl_buffer *out, size_t offset, size_t value)
{
    uint64_t ordered = tl_buffer_ordered(out, (uint32_t)value, 4);
    if (!out->failed)
        memcpy(out->data + offset, &ordered, 4);
}

/* For loops that made room beforehand. Returns the end of what it wrote. */
static inline uint8_t *tl_store_varint(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline void tl_put_varint(tl_buffer *out, uint64_t value)
{
    uint8_t *room = tl_buffer_room(out, TL_VARINT_MAX);
    if (room)
        out->size += (size_t)(tl_store_varint(room, value) - room);
}

static inline void tl_put_zigzag(tl_buffer *out, int64_t value)
{
    tl_put_varint(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}
