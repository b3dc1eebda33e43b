/* Makes the payload of an events block: what was open at its start, then the events in columns. */
#pragma once
#include "capture/catalog.h"
#include "capture/tap_block.h"
#include "capture/tap_codes.h"
#include "common/stack.h"

/* Translates a source's names into the file's, adding them on first use. */
typedef struct {
    const tl_catalog *from;
    tl_catalog *to;
    GArray *known; /* the file's name + 1, or 0 */
} tl_name_map;

/* One track's block in the making. All zeros is a new track. */
typedef struct {
    tl_buffer opening;
    tl_buffer columns[TL_EVENT_COLUMN_COUNT];
    size_t n_events;
    int64_t first_time;
    uint16_t flags;
    tl_guesses guesses;

    /* These carry over into the next block. */
    int64_t last_time;
    bool has_time;
    tl_stack stack;
    bool in_step;
    int64_t step_start, step_number;
    uint64_t n_lost;           /* for the owner to take */
    uint64_t n_backward_steps; /* of the clock; such a time is stored as the one before it */
} tl_event_encoder;

void tl_event_encoder_clear(tl_event_encoder *encoder);
void tl_event_encoder_add(tl_event_encoder *encoder, tl_name_map *names, const tl_event *events,
                          size_t count);
size_t tl_event_encoder_size(const tl_event_encoder *encoder);

/* Appends the block to `out`, and starts the next. */
void tl_event_encoder_finish(tl_event_encoder *encoder, uint32_t track, ZSTD_CCtx *zstd,
                             tl_buffer *out);
