/* Reads the parts of one process's past as the one stream that they were written from.
 *
 * Each part is a .tap file that stands alone, and so starts with a preface. Only the first part's
 * is read. As in the daemon, a track is redefined when another thread takes its slot. */
#pragma once
#include "capture/source.h"

/* Borrows `paths`, which ends with NULL. */
tl_source *tl_chain_open(const char *const *paths, GError **error);
