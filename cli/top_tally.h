/* Statistics of a live recording, since its start and since the last look, as JSON frames. */
#pragma once
#include "capture/walk.h"
#include "cli/table.h"

typedef enum {
    TOP_INTERVAL,
    TOP_TOTAL,
    TOP_PERIOD_COUNT,
} top_period;

typedef struct top_tally top_tally;

top_tally *top_tally_new(tl_source *source);
void top_tally_free(top_tally *self);

/* Reads until the source ends. The source's own reads may call the functions below. */
void top_tally_run(top_tally *self);

/* Ends an interval at `now`. The caller owns the frames. */
void top_tally_look(top_tally *self, int64_t now, json_t *ret_frames[TOP_PERIOD_COUNT]);
