/* What the formats of timeline viewers share: their slices must nest on a row, they tell rows apart
 * by number, and they have no notion of loss. */
#pragma once
#include "capture/formats/export.h"

/* The names of the instants that stand for what is not a span. */
#define TL_MARK_LOSS "tapline: events lost"
#define TL_MARK_WAIT "tapline: waited for the daemon"
#define TL_MARK_DAMAGE "tapline: the capture is incomplete"

/* The source's own word for its sort, or NULL. */
const char *tl_span_category(const tl_catalog *catalog, const tl_span *span);

/* "GPU 0 stream 7" for a device's track. A thread's name may be empty. */
char *tl_track_title(const tl_track *track);

/* Viewers take two threads of one number for one, and keep 0 for the kernel. False if they would
 * not keep this thread apart from all that were claimed before. A tid of -1 claims the process. */
GHashTable *tl_claims_new(void);
bool tl_claim(GHashTable *claims, int32_t pid, int64_t tid);

/* Extra rows of one track, for spans that overlap without nesting. NULL is a track with none. */
typedef GSequence tl_lanes;
void tl_lanes_clear(tl_lanes **lanes);

/* Gives the span a row that is free. The result is the caller's id for it, and 0 if it is new. */
uint64_t *tl_lanes_take(tl_lanes **lanes, const tl_span *span);
