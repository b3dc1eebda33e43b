/* Files in memory, for the readers and writers that want one. */
#pragma once
#include "capture/source.h"

#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

FILE *scratch_new(void);

/* Both give NULL for what tapline refuses to read. */
tl_source *scratch_open(FILE *scratch);
tl_source *scratch_open_bytes(const uint8_t *bytes, size_t size);
