/* Exports to a .tap file that stands alone, whatever part of the source its filter passes. */
#pragma once
#include "capture/walk.h"

#include <stdio.h>

bool tl_export_tap(tl_source *source, FILE *file, tl_totals *ret, GError **error);
