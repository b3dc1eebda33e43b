/* Reads the payload of an events block, and checks all that it refers to against the catalog. */
#pragma once
#include "capture/catalog.h"
#include "capture/tap_block.h"
#include "capture/tap_codes.h"

/* One block being read. Set `catalog` and `zstd`, and leave the rest zero. */
typedef struct {
    const tl_catalog *catalog;
    ZSTD_DCtx *zstd;
    tl_buffer scratch[TL_EVENT_COLUMN_COUNT];
    tl_reader columns[TL_EVENT_COLUMN_COUNT];
    int64_t time;
    tl_guesses guesses;
    uint32_t track;
    tl_buffer opening; /* events that reopen what was open, for a reader who starts here */
    bool failed;
} tl_event_decoder;

void tl_event_decoder_clear(tl_event_decoder *decoder);
bool tl_event_decoder_start(tl_event_decoder *decoder, const tl_block *block, tl_reader payload);

/* Returns how many it decoded: 0 at the end of the block, or if `failed`. */
size_t tl_event_decoder_next(tl_event_decoder *decoder, tl_event *events, size_t capacity);
