/* Reads numbers from untrusted bytes, with the one bounds check in tl_read_bytes().
 * Failure sticks: read all the fields, then test `failed` once before using any. */
#pragma once
#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *next;
    size_t left;
    bool big_endian;
    bool failed;
} tl_reader;

static inline tl_reader tl_reader_of(const void *bytes, size_t size)
{
    return (tl_reader){.next = bytes, .left = size};
}

static inline const uint8_t *tl_read_bytes(tl_reader *in, size_t size)
{
    in->failed |= size > in->left; /* sizes, not pointers: next + size can overflow */
    if (in->failed)
        return NULL;

    const uint8_t *bytes = in->next;
    in->next += size;
    in->left -= size;
    return bytes;
}

/* A second reader, `offset` bytes further on. */
static inline tl_reader tl_reader_at(tl_reader from, size_t offset)
{
    tl_read_bytes(&from, offset);
    return from;
}

static inline uint64_t tl_read_uint(tl_reader *in, size_t size)
{
    const uint8_t *bytes = tl_read_bytes(in, size);
    uint64_t value = 0;
    if (bytes)
        memcpy(&value, bytes, size);
    return in->big_endian ? be64toh(value) >> (64 - 8 * size) : le64toh(value);
}

static inline uint8_t tl_read_u8(tl_reader *in)
{
    return (uint8_t)tl_read_uint(in, 1);
}

static inline uint16_t tl_read_u16(tl_reader *in)
{
    return (uint16_t)tl_read_uint(in, 2);
}

static inline uint32_t tl_read_u32(tl_reader *in)
{
    return (uint32_t)tl_read_uint(in, 4);
}

static inline uint64_t tl_read_u64(tl_reader *in)
{
    return tl_read_uint(in, 8);
}

static inline double tl_read_double(tl_reader *in)
{
    uint64_t bits = tl_read_u64(in);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t tl_read_varint(tl_reader *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = tl_read_u8(in);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    in->failed = true;
    return 0;
}

static inline int64_t tl_read_zigzag(tl_reader *in)
{
    uint64_t value = tl_read_varint(in);
    return (int64_t)(value >> 1 ^ -(value & 1));
}
