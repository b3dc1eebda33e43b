/* A file's bytes from first to last, unpacked if it is gzip. The file may be a pipe. */
#pragma once
#include "capture/source.h"

#include <stdio.h>

typedef struct tl_byte_stream tl_byte_stream;

/* `on_progress` may be NULL. */
tl_byte_stream *tl_byte_stream_open(const char *path, tl_progress *on_progress, GError **error);
void tl_byte_stream_free(tl_byte_stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_byte_stream, tl_byte_stream_free)

/* Its first few thousand bytes, which reading gives too. */
tl_text tl_byte_stream_head(const tl_byte_stream *stream);

/* At most `size` bytes, and 0 only at the end. */
size_t tl_byte_stream_read(tl_byte_stream *stream, void *bytes, size_t size);

/* Why it ended early, or NULL. */
const char *tl_byte_stream_problem(const tl_byte_stream *stream);
bool tl_byte_stream_is_gzip(const tl_byte_stream *stream);

/* In place of reading: all of it as a file that can seek, which is an unlinked copy if it must be.
 */
FILE *tl_byte_stream_to_file(tl_byte_stream *stream, GError **error);
