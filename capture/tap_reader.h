/* Reads a .tap file, which may be cut off, damaged or hostile, one block at a time. */
#pragma once
#include "capture/source.h"

#include <stdio.h>

/* Takes over `file`, which may be a pipe. */
tl_source *tl_tap_open(FILE *file, GError **error);

/* Sets `ending` or `damage` from the file's last bytes, without reading the rest. Use it in place
 * of reading, on a source from tl_tap_open(). */
void tl_tap_skip_to_ending(tl_source *source);
