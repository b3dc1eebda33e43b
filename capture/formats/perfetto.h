/* Exports to Perfetto's own format, as it reads: memory does not grow with the capture. */
#pragma once
#include "capture/walk.h"

#include <stdio.h>

/* Failures to write show in ferror(file). */
bool tl_export_perfetto(tl_source *source, FILE *file, tl_totals *ret, GError **error);
