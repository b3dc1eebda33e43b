/* Turns whole spans, in any order, into a source. Other profilers' files are not sorted by time, so
 * this holds them all: 32 bytes a span, and 16 an argument.
 *
 * An importer fills in the header and the catalog of `source`, adds what it finds, and finishes. */
#pragma once
#include "capture/source.h"

#define TL_UNFINISHED INT64_MAX

enum {
    TL_MAX_SHARED_NAME = 512
};

typedef struct tl_importer tl_importer;

tl_importer *tl_importer_new(const char *format, uint32_t tick_ps);
tl_source *tl_importer_source(tl_importer *importer);

/* The arguments are copied, text and all. A span that overlaps others without nesting in them is
 * detached, as are all async ones, and device work never has children. `end` may be TL_UNFINISHED.
 */
void tl_importer_add_span(tl_importer *importer, uint32_t track, tl_span_kind kind, uint32_t name,
                          int64_t start, int64_t end, const tl_event *args, size_t n_args);

/* One that overlaps another on its track goes to a copy of that track. */
void tl_importer_add_step(tl_importer *importer, uint32_t track, int64_t number, uint32_t name,
                          int64_t start, int64_t end);
void tl_importer_add_sample(tl_importer *importer, tl_sample sample);

void tl_importer_add_note(tl_importer *importer, uint32_t process, const char *text);

/* If the file rounds starts and lengths to so many ticks, host spans can overlap by that much
 * through rounding alone. They are then shortened, so that they nest. */
void tl_importer_set_rounding(tl_importer *importer, uint64_t ticks);

/* Sets the header's start_time to that of the first event, and adds it to a start_wall_ns that
 * holds the wall time of tick 0, if `knows_wall_time`. `damage` may be NULL. The caller frees the
 * source, which is the importer. */
tl_source *tl_importer_finish(tl_importer *importer, bool knows_wall_time, const char *damage);

/* A copy of the start of `text`. For a name that any number of tracks, counters or steps may each
 * hold a copy of. */
char *tl_shared_name(const char *text);

/* For the text in a header or another message of the catalog. */
void tl_set_text(char **field, const char *text);
