/* What the tests of protocol/ share. */
#pragma once
#include "protocol/packet.h"
#include "tests/support/sandbox.h"

#define TEXT(literal) ((tl_text){literal, sizeof(literal) - 1})

/* The one packet that a buffer holds. */
static inline tl_packet packet_in(const tl_buffer *bytes)
{
    tl_reader in = {bytes->data, bytes->size, bytes->big_endian};
    uint32_t header = tl_read_u32(&in);
    assert_equal(tl_read_u32(&in), bytes->size - TL_PACKET_HEADER_SIZE);
    return (tl_packet){header, in};
}

/* Spaces are skipped. */
static inline void put_hex(tl_buffer *out, const char *hex)
{
    for (; *hex; hex += *hex == ' ' ? 1 : 2)
        if (*hex != ' ')
            tl_put_u8(out,
                      (uint8_t)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1])));
}

static inline void assert_bytes(tl_reader actual, const void *expected, size_t size)
{
    assert_equal(actual.left, size);
    cr_assert(size == 0 || memcmp(actual.next, expected, size) == 0, "the bytes differ");
}

static inline void assert_hex(const tl_buffer *actual, const char *hex)
{
    tl_auto_buffer expected = {0};
    put_hex(&expected, hex);
    assert_bytes(tl_reader_of(actual->data, actual->size), expected.data, expected.size);
}

static inline void assert_same_text(tl_text actual, tl_text expected)
{
    assert_equal(tl_text_equal(actual, expected), true);
}

static inline uint32_t below(GRand *random, size_t limit)
{
    return (uint32_t)g_rand_int_range(random, 0, (int32_t)limit);
}
