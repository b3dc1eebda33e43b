/* Where a Chrome trace's events go: its processes, tracks and counters.
 *
 * Kineto shows each GPU, and the profiler itself, as a process. Here their tracks join the process
 * that launched the work. Which one that is, and what everything is called, is known only at the
 * end, so the catalog's entries are blank until then. */
#pragma once
#include "capture/formats/chrome_event.h"
#include "capture/formats/importer.h"

typedef struct tl_chrome_places tl_chrome_places;

tl_chrome_places *tl_chrome_places_new(tl_importer *importer);
void tl_chrome_places_free(tl_chrome_places *places);

uint32_t tl_chrome_track(tl_chrome_places *places, const tl_chrome_event *event, tl_span_kind kind);

/* Of phase M. */
void tl_chrome_take_metadata(tl_chrome_places *places, const tl_chrome_event *event);

/* To the counter that `description` tells of, in the event's process. Only a number is a sample. */
void tl_chrome_add_sample(tl_chrome_places *places, const tl_chrome_event *event,
                          const tl_counter *description, const tl_event *value);

/* Fills in the catalog. Returns the main process, which always exists. */
uint32_t tl_chrome_places_finish(tl_chrome_places *places, bool is_kineto);

/* How many pairs of pid and tid had slices of phase X or B. */
size_t tl_chrome_count_threads(const tl_chrome_places *places);
