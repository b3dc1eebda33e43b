/* Reads a trace in Chrome's JSON format, of which Kineto's is a dialect. docs/importing.md says
 * what becomes of each part. */
#pragma once
#include "capture/byte_stream.h"

/* Fails only if the JSON is no trace, or is damaged before its first event. */
tl_source *tl_chrome_import(tl_byte_stream *stream, GError **error);
