/* Puts an XSpace file together from events that come in any order. It holds the lines and the
 * names, and spools the events. The first failure sticks, and is reported at the finish. */
#pragma once
#include "capture/catalog.h"
#include "common/buffer.h"

#include <stdio.h>

#define TL_XSPACE_MAX_SIZE INT32_MAX /* protobuf's limit for a message */

typedef struct tl_xwriter tl_xwriter;
typedef struct tl_xwriter_plane tl_xwriter_plane;
typedef struct tl_xwriter_line tl_xwriter_line;

/* Where stats go: in an event, its metadata, or a plane. */
typedef struct {
    tl_xwriter_plane *plane;
    tl_buffer *out;
    unsigned field;
} tl_xstat_list;

tl_xwriter *tl_xwriter_new(uint64_t max_size);
void tl_xwriter_free(tl_xwriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_xwriter, tl_xwriter_free)

/* A hostname, an error or a warning, by its field. */
void tl_xwriter_add_text(tl_xwriter *writer, unsigned field, const char *text);

/* The writer owns planes and lines. A line gets another id if that one is taken or reserved. */
tl_xwriter_plane *tl_xwriter_add_plane(tl_xwriter *writer, int64_t id, const char *name);
tl_xwriter_line *tl_xwriter_add_line(tl_xwriter_plane *plane, int64_t id, const char *name);
int64_t tl_xwriter_line_id(const tl_xwriter_line *line);
tl_xwriter_plane *tl_xwriter_line_plane(const tl_xwriter_line *line);
tl_xstat_list tl_xwriter_plane_stats(tl_xwriter_plane *plane);

/* The id of the metadata that was added under `key`, or 0. */
uint32_t tl_xwriter_find_metadata(const tl_xwriter_plane *plane, uint64_t key);
uint32_t tl_xwriter_add_metadata(tl_xwriter_plane *plane, uint64_t key, const char *name,
                                 const char *display_name, const char *kind);

/* Add an event's stats between these two. Of events with the same times, the shallower is first. */
tl_xstat_list tl_xwriter_begin_event(tl_xwriter *writer, tl_xwriter_line *line, uint32_t metadata,
                                     uint64_t offset_ps, uint64_t duration_ps, uint32_t depth);
void tl_xwriter_end_event(tl_xwriter *writer);

void tl_xstat_add(tl_xstat_list list, const char *name, const tl_event *value);
void tl_xstat_add_int(tl_xstat_list list, const char *name, int64_t value);
void tl_xstat_add_text(tl_xstat_list list, const char *name, const char *text);

bool tl_xwriter_has_failed(const tl_xwriter *writer);

/* A failure to write to `file` shows in ferror(). */
bool tl_xwriter_finish(tl_xwriter *writer, FILE *file, GError **error);
