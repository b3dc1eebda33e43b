/* The tracks of a Perfetto trace. Each function gives a track's uuid, and describes the track if it
 * is new, so no packet may be open. */
#pragma once
#include "capture/formats/perfetto_packets.h"

typedef struct tl_perfetto_tracks tl_perfetto_tracks;

tl_perfetto_tracks *tl_perfetto_tracks_new(const tl_catalog *catalog, tl_packets *packets);
/* Gives threads the names that they had last, and frees it. */
void tl_perfetto_tracks_finish(tl_perfetto_tracks *self);

uint64_t tl_perfetto_thread_track(tl_perfetto_tracks *self, uint32_t track);
/* For a detached span, call it once only. */
uint64_t tl_perfetto_span_track(tl_perfetto_tracks *self, const tl_span *span);
uint64_t tl_perfetto_step_track(tl_perfetto_tracks *self, uint32_t track);
uint64_t tl_perfetto_counter_track(tl_perfetto_tracks *self, uint32_t counter);
uint64_t tl_perfetto_new_global_track(tl_perfetto_tracks *self, const char *name);
