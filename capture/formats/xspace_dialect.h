/* The names and stats by which xprof knows an op, a kernel, a copy or a device. */
#pragma once
#include "capture/formats/xspace_writer.h"
#include "capture/span.h"

/* "aten::mm" becomes "aten.mm:aten_mm", since xprof takes only "name:type" for an op. */
char *tl_xprof_op_name(const char *name);

/* The name by which xprof tells a copy's direction, or else `name`. */
const char *tl_xprof_copy_name(const char *name);

void tl_xprof_describe_device(tl_xstat_list stats, const tl_device *device);

/* Adds a kernel's or a copy's details, unless its arguments already have them. */
void tl_xprof_add_details(tl_xstat_list stats, const tl_catalog *catalog, const tl_span *span);

/* The stat that an argument becomes, or NULL for none. `is_native` if TensorFlow or JAX wrote it.
 */
const char *tl_xprof_stat_name(const char *key, tl_span_kind kind, bool is_native);
