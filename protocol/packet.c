#include "protocol/packet.h"

#include <stdio.h>

#define FAMILY(header) ((header) >> 26)
#define HAS_SEQUENCE_NUMBER (1u << 24)

size_t tl_packet_begin(tl_buffer *out, uint32_t header)
{
    tl_put_u32(out, header);
    tl_put_u32(out, 0);
    return out->size;
}

void tl_packet_end(tl_buffer *out, size_t mark)
{
    tl_patch_u32(out, mark - 4, out->size - mark);
}

void tl_packet_put_empty(tl_buffer *out, uint32_t header)
{
    tl_packet_end(out, tl_packet_begin(out, header));
}

static void end_string(tl_buffer *out, size_t start)
{
    size_t size = out->size - start + 1;
    tl_put_uint(out, 0, 1 + TL_ROUND_UP(size, 4) - size);
    tl_patch_u32(out, start - 4, size);
}

void tl_put_string(tl_buffer *out, tl_text text)
{
    tl_put_u32(out, 0);
    size_t start = out->size;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        char escape[5];
        if (byte < 0x80)
            tl_put_u8(out, byte);
        else
            tl_put_bytes(out, escape, (size_t)snprintf(escape, sizeof escape, "\\x%02X", byte));
    }
    end_string(out, start);
}

/* Not isalnum(), which follows the host's locale. */
static uint8_t name_character(char c)
{
    bool allowed = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    return allowed ? (uint8_t)c : '_';
}

void tl_put_name_string(tl_buffer *out, tl_text text)
{
    tl_put_u32(out, 0);
    size_t start = out->size;
    for (size_t i = 0; i < text.size; i++)
        tl_put_u8(out, name_character(text.data[i]));
    end_string(out, start);
}

int tl_name_string_compare(tl_text a, tl_text b)
{
    for (size_t i = 0; i < a.size && i < b.size; i++)
        if (name_character(a.data[i]) != name_character(b.data[i]))
            return name_character(a.data[i]) - name_character(b.data[i]);
    return (a.size > b.size) - (a.size < b.size);
}

tl_text tl_read_string(tl_reader *in)
{
    size_t size = tl_read_u32(in);
    const char *text = (const char *)tl_read_bytes(in, size);
    if (!text)
        return tl_text_of(NULL);

    size_t padding = TL_ROUND_UP(size, 4) - size;
    tl_read_bytes(in, TL_MIN(padding, in->left));
    return (tl_text){text, strnlen(text, size)};
}

static bool learn_byte_order(tl_framer *framer)
{
    tl_reader in = tl_reader_of(framer->bytes.data, framer->bytes.size);
    tl_read_bytes(&in, TL_PACKET_HEADER_SIZE);
    uint32_t magic = tl_read_u32(&in);
    if (in.failed)
        return false;

    framer->bytes.big_endian = magic == __builtin_bswap32(TL_PIPE_MAGIC);
    framer->knows_order = framer->bytes.big_endian || magic == TL_PIPE_MAGIC;
    if (!framer->knows_order)
        framer->problem = "the stream does not start with the PIPE magic number";
    return framer->knows_order;
}

static bool take_packet(tl_framer *framer, tl_packet *ret)
{
    tl_reader in = tl_reader_of(framer->bytes.data, framer->bytes.size);
    in.big_endian = framer->bytes.big_endian;
    tl_read_bytes(&in, framer->taken);

    uint32_t header = tl_read_u32(&in);
    uint32_t size = tl_read_u32(&in);
    if (FAMILY(header) == FAMILY(TL_PACKET_TIMELINE) && size & HAS_SEQUENCE_NUMBER) {
        size -= HAS_SEQUENCE_NUMBER;
        tl_read_u32(&in);
    }
    if (size > TL_PACKET_MAX_BODY) {
        framer->problem = "a packet is longer than 16 MiB";
        return false;
    }

    const uint8_t *body = tl_read_bytes(&in, size);
    if (!body)
        return false;
    *ret = (tl_packet){header & 0xFFFF0000, {body, size, .big_endian = in.big_endian}};
    framer->taken = framer->bytes.size - in.left;
    return true;
}

bool tl_framer_next(tl_framer *framer, tl_packet *ret)
{
    if (framer->problem || framer->bytes.size == 0)
        return false;
    if ((framer->knows_order || learn_byte_order(framer)) && take_packet(framer, ret))
        return true;

    tl_buffer_consume(&framer->bytes, framer->taken);
    framer->taken = 0;
    return false;
}

void tl_framer_clear(tl_framer *framer)
{
    tl_buffer_clear(&framer->bytes);
    framer->taken = 0;
    framer->problem = NULL;
}
