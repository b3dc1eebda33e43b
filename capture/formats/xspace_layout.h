/* Which plane and line each span and step of a capture goes to. Events on a line must nest, so a
 * track has further lines, called lanes, for those that need not. */
#pragma once
#include "capture/formats/xspace_writer.h"
#include "capture/span.h"

typedef struct tl_xlayout tl_xlayout;

/* The catalog must have all its tracks and devices. */
tl_xlayout *tl_xlayout_new(tl_xwriter *writer, const tl_catalog *catalog, bool keeps_stream_names);
void tl_xlayout_free(tl_xlayout *layout);

tl_xwriter_line *tl_xlayout_place_span(tl_xlayout *layout, const tl_span *span);
tl_xwriter_line *tl_xlayout_place_step(tl_xlayout *layout, const tl_step *step);

/* Of a track's main line. */
int64_t tl_xlayout_line_id(tl_xlayout *layout, uint32_t track);
