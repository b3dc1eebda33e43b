/* XSpace (.xplane.pb), the format of TensorFlow's and JAX's profiler. See docs/xspace.md. */
#pragma once
#include "capture/source.h"

/* Whether a file that starts with these bytes is one. It has no magic number, and its first byte is
 * usually that of a Perfetto trace, so this goes by structure. */
bool tl_xspace_sniff(const uint8_t *bytes, size_t size);

/* The source keeps no pointer into `bytes`. A damaged file gives what precedes the damage. */
tl_source *tl_xspace_import(const uint8_t *bytes, size_t size, GError **error);
