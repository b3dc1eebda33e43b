/* The framing of a .tap file: its signature, its checksummed blocks, and the compressed columns
 * inside them. docs/file-format.md is the authority. */
#pragma once
#include "common/buffer.h"
#include "common/reader.h"

#define ZSTD_STATIC_LINKING_ONLY /* for one parameter; no such function is called */
#include <zstd.h>

#define TL_TAP_MAGIC "\x89TAP\r\n\x1A\n"

enum {
    TL_TAP_VERSION = 1,
    TL_TAP_MAGIC_SIZE = 8,
    TL_TAP_SIGNATURE_SIZE = TL_TAP_MAGIC_SIZE + 16,
    TL_BLOCK_HEADER_SIZE = 32,
    TL_BLOCK_MAX_SIZE = 64 << 20, /* also of a column, unpacked */
};

typedef enum {
    TL_BLOCK_HEADER = 1,
    TL_BLOCK_DEFINITIONS,
    TL_BLOCK_EVENTS,
    TL_BLOCK_SAMPLES,
    TL_BLOCK_ENDING,
} tl_block_type;

typedef struct {
    uint16_t type;
    uint32_t size; /* of the payload */
    int64_t first_time, last_time;
    uint32_t checksum; /* of the payload */
    uint16_t flags;
} tl_block;

/* A reader of an earlier range needs it: the span may have begun there, on any track. */
enum {
    TL_BLOCK_ENDS_DETACHED_SPAN = 1
};

void tl_tap_put_signature(tl_buffer *out);
/* Returns what is wrong, or NULL. */
const char *tl_tap_check_signature(const uint8_t *bytes, size_t size);

/* Returns the mark to pass to tl_block_end() once the payload is written. */
size_t tl_block_begin(tl_buffer *out);
void tl_block_end(tl_buffer *out, size_t mark, tl_block block);

bool tl_block_parse_header(const uint8_t bytes[static TL_BLOCK_HEADER_SIZE], tl_block *ret);
bool tl_block_is_intact(const tl_block *block, const uint8_t *payload);

typedef enum {
    TL_COLUMN_CODES,     /* what happened, and to which name */
    TL_COLUMN_TIME_LOW,  /* the first byte of each step in time */
    TL_COLUMN_TIME_HIGH, /* the rest of those that need more */
    TL_COLUMN_VALUES,
    TL_EVENT_COLUMN_COUNT,
} tl_event_column;

typedef enum {
    TL_COLUMN_REPEATS, /* has long runs that recur */
    TL_COLUMN_NOISY,   /* has none worth the search, only bytes that are more common than others */
} tl_column_style;

void tl_column_put(tl_buffer *out, ZSTD_CCtx *zstd, const void *bytes, size_t size,
                   tl_column_style style);

/* The result lies in `in` or in `scratch`. A bad column fails both `in` and the result. */
tl_reader tl_column_read(tl_reader *in, ZSTD_DCtx *zstd, tl_buffer *scratch);
