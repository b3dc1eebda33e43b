/* Reads a .tap file, which may be cut off, damaged or hostile, one block at a time. */
#pragma once
#include "capture/source.h"

#include <stdio.h>

/* Takes over `file`, which may be a pipe. */
tl_source *tl_tap_open(FILE *file, GError **error);

/* Reads it from the file's last bytes, in place of all else, on a source from tl_tap_open().
 * NULL if there is none. */
tl_ending *tl_tap_read_ending(tl_source *source);
