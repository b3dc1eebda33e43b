/* Copies what a source holds from a given time on, with the spans and steps that were open then. */
#pragma once
#include "capture/source.h"
#include "capture/tap_writer.h"

/* Ticks are nanoseconds. `to` must have the source's catalog. Returns the latest time that it saw,
 * or `from`. */
int64_t tl_copy_tail(tl_source *source, int64_t from, tl_tap_input *to);
