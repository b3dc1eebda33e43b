/* Writes a .tap file from any number of inputs, each with a catalog of its own.
 *
 * A definition is written before the first block that uses it, so the file opens wherever it is
 * cut. Memory is bounded, apart from the names. A failure sticks, and comes out of the next flush.
 */
#pragma once
#include "capture/catalog.h"

typedef struct tl_tap_writer tl_tap_writer;
typedef struct tl_tap_input tl_tap_input;

/* Borrows `fd`. */
tl_tap_writer *tl_tap_writer_new(int fd, const tl_header *header);
void tl_tap_writer_free(tl_tap_writer *writer); /* after its inputs are closed */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_tap_writer, tl_tap_writer_free)

/* Borrows `catalog`, whose tracks may be redefined: renamed, or reused after TL_EVENT_TRACK_END. */
tl_tap_input *tl_tap_input_new(tl_tap_writer *writer, const tl_catalog *catalog);
void tl_tap_input_write(tl_tap_input *input, const tl_batch *batch);
/* A note on one of the catalog's processes that holds for this file alone. */
void tl_tap_input_note(tl_tap_input *input, uint32_t process, const char *text);
/* The same, but a reader will meet the definitions, used or not, and the events in the order in
 * which they came. */
void tl_tap_input_copy(tl_tap_input *input, const tl_batch *batch);
/* Frees it. `end_time` is when its processes were last observed, or 0 to leave that as it is. */
void tl_tap_input_close(tl_tap_input *input, int64_t end_time);

/* Growing past `size` becomes a failure, with `complaint` as its message. */
void tl_tap_writer_limit(tl_tap_writer *writer, uint64_t size, const char *complaint);
bool tl_tap_writer_has_failed(const tl_tap_writer *writer);

/* Hands all that is buffered to the kernel. */
bool tl_tap_writer_flush(tl_tap_writer *writer, GError **error);
/* After a failure, the file ends at a whole block and names the cause, if there is room. */
bool tl_tap_writer_finish(tl_tap_writer *writer, const tl_ending *ending, GError **error);

uint64_t tl_tap_writer_size(const tl_tap_writer *writer); /* the bytes written so far */
uint64_t tl_tap_writer_lost_events(const tl_tap_writer *writer);
