/* XSpace (.xplane.pb), the format of TensorFlow's and JAX's profiler. See docs/xspace.md. */
#pragma once
#include "capture/walk.h"

#include <stdio.h>

/* Whether a file that starts with these bytes is one. It has no magic number, and its first byte is
 * usually that of a Perfetto trace, so this goes by structure. */
bool tl_xspace_sniff(const uint8_t *bytes, size_t size);

/* The source keeps no pointer into `bytes`. A damaged file gives what precedes the damage. */
tl_source *tl_xspace_import(const uint8_t *bytes, size_t size, GError **error);

/* The source's filter needs an index, or xprof will find steps empty. A failure to write to `file`
 * shows in ferror(). */
bool tl_export_xspace(tl_source *source, FILE *file, tl_totals *ret, GError **error);
