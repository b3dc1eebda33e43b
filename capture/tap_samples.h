/* The payload of a samples block. */
#pragma once
#include "capture/catalog.h"
#include "capture/tap_block.h"

/* Appends a whole block. `samples` is a non-empty array of tl_sample. */
void tl_samples_encode(tl_buffer *out, ZSTD_CCtx *zstd, const GArray *samples);

/* Replaces what `samples` holds. */
bool tl_samples_decode(const tl_block *block, tl_reader payload, ZSTD_DCtx *zstd,
                       uint32_t n_counters, GArray *samples);
