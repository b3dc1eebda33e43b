/* Puts encoded events in the order of their lines, in bounded memory. A walk hands out children
 * before their parents, and tracks in turns; a file needs each line whole, with parents first.
 * Sorted runs go to an unlinked temporary file, and are merged as they are read back. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct tl_xspool tl_xspool;

/* Events come back by line, then by start; the longer first, then the outer. */
typedef struct {
    uint64_t line, start, duration;
    uint32_t depth;
} tl_xplace;

tl_xspool *tl_xspool_new(GError **error);
void tl_xspool_free(tl_xspool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_xspool, tl_xspool_free)

bool tl_xspool_add(tl_xspool *spool, tl_xplace place, const uint8_t *bytes, size_t size,
                   GError **error);
bool tl_xspool_seal(tl_xspool *spool, GError **error);

/* Once it is sealed: writes out the events of `line`. Take the lines in rising order. */
bool tl_xspool_copy_line(tl_xspool *spool, uint64_t line, FILE *out, GError **error);
