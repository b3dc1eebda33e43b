#include "capture/tap_block.h"

#include <zlib.h>

/* A reader must know every required feature of a file, and may ignore the optional ones. */
enum {
    KNOWN_REQUIRED_FEATURES = 0,
    SMALLEST_COLUMN_TO_PACK = 32,
};

static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

void tl_tap_put_signature(tl_buffer *out)
{
    size_t start = out->size;
    tl_put_bytes(out, TL_TAP_MAGIC, TL_TAP_MAGIC_SIZE);
    tl_put_u32(out, TL_TAP_VERSION);
    tl_put_u32(out, 0); /* required features */
    tl_put_u32(out, 0); /* optional features */
    if (!out->failed)
        tl_put_u32(out, checksum(out->data + start, out->size - start));
}

const char *tl_tap_check_signature(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return "it is empty";
    if (memcmp(bytes, TL_TAP_MAGIC, TL_MIN(size, TL_TAP_MAGIC_SIZE)) != 0)
        return "it is not a tapline capture";

    tl_reader in = tl_reader_at(tl_reader_of(bytes, size), TL_TAP_MAGIC_SIZE);
    uint32_t version = tl_read_u32(&in), required = tl_read_u32(&in);
    tl_read_u32(&in);
    uint32_t stored = tl_read_u32(&in);

    if (in.failed || stored != checksum(bytes, TL_TAP_SIGNATURE_SIZE - 4))
        return "its first bytes are cut off or damaged";
    if (version != TL_TAP_VERSION || required & ~(uint32_t)KNOWN_REQUIRED_FEATURES)
        return "it needs a newer tapline";
    return NULL;
}

size_t tl_block_begin(tl_buffer *out)
{
    static const uint8_t blank[TL_BLOCK_HEADER_SIZE];
    tl_put_bytes(out, blank, sizeof blank);
    return out->size;
}

void tl_block_end(tl_buffer *out, size_t mark, tl_block block)
{
    if (out->failed)
        return;

    size_t end = out->size, start = mark - TL_BLOCK_HEADER_SIZE;
    out->size = start;
    tl_put_u16(out, block.type);
    tl_put_u16(out, block.flags);
    tl_put_u32(out, (uint32_t)(end - mark));
    tl_put_u64(out, (uint64_t)block.first_time);
    tl_put_u64(out, (uint64_t)block.last_time);
    tl_put_u32(out, checksum(out->data + mark, end - mark));
    tl_put_u32(out, checksum(out->data + start, out->size - start));
    out->size = end;
}

bool tl_block_parse_header(const uint8_t bytes[static TL_BLOCK_HEADER_SIZE], tl_block *ret)
{
    tl_reader in = tl_reader_of(bytes, TL_BLOCK_HEADER_SIZE);
    ret->type = tl_read_u16(&in);
    ret->flags = tl_read_u16(&in);
    ret->size = tl_read_u32(&in);
    ret->first_time = (int64_t)tl_read_u64(&in);
    ret->last_time = (int64_t)tl_read_u64(&in);
    ret->checksum = tl_read_u32(&in);
    return tl_read_u32(&in) == checksum(bytes, TL_BLOCK_HEADER_SIZE - 4) &&
           ret->size <= TL_BLOCK_MAX_SIZE;
}

bool tl_block_is_intact(const tl_block *block, const uint8_t *payload)
{
    return block->checksum == checksum(payload, block->size);
}

static size_t pack(ZSTD_CCtx *zstd, void *room, size_t capacity, const void *bytes, size_t size,
                   tl_column_style style)
{
    /* With a stride as long as the column, zstd finds no match and leaves all to its Huffman stage.
     */
    bool is_noisy = style == TL_COLUMN_NOISY;
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_targetLength, is_noisy ? ZSTD_TARGETLENGTH_MAX : 0);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    return ZSTD_compress2(zstd, room, capacity, bytes, size);
}

void tl_column_put(tl_buffer *out, ZSTD_CCtx *zstd, const void *bytes, size_t size,
                   tl_column_style style)
{
    tl_put_varint(out, size);
    if (size == 0)
        return;

    size_t capacity = ZSTD_compressBound(size);
    uint8_t *room = tl_buffer_room(out, TL_VARINT_MAX + capacity);
    if (!room)
        return;

    uint8_t *packed = room + TL_VARINT_MAX;
    size_t packed_size =
        size < SMALLEST_COLUMN_TO_PACK ? size : pack(zstd, packed, capacity, bytes, size, style);
    bool is_packed = !ZSTD_isError(packed_size) && packed_size < size;
    size_t stored_size = is_packed ? packed_size : size;

    uint8_t *stored = tl_store_varint(room, stored_size);
    memmove(stored, is_packed ? packed : bytes, stored_size);
    out->size += (size_t)(stored - room) + stored_size;
}

tl_reader tl_column_read(tl_reader *in, ZSTD_DCtx *zstd, tl_buffer *scratch)
{
    size_t size = tl_read_varint(in), stored_size = size > 0 ? tl_read_varint(in) : 0;
    const uint8_t *bytes = tl_read_bytes(in, stored_size);

    if (bytes && stored_size != size) {
        uint8_t *room = size <= TL_BLOCK_MAX_SIZE ? tl_buffer_room(scratch, size) : NULL;
        in->failed = !room || ZSTD_decompressDCtx(zstd, room, size, bytes, stored_size) != size;
        bytes = room;
    }
    return in->failed ? (tl_reader){.failed = true} : tl_reader_of(bytes, size);
}
