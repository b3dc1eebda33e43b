/* Events that open again what a walker has open, so that what follows them stands alone. */
#pragma once
#include "capture/tap_writer.h"
#include "capture/walk.h"

typedef struct tl_preface tl_preface;

/* `track` may be TL_ALL_TRACKS. `except` is a set of detached spans' ids, or NULL. The result
 * borrows text from the walker, until that next changes. */
tl_preface *tl_preface_new(const tl_walker *walker, uint32_t track, GHashTable *except);
void tl_preface_free(tl_preface *preface);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_preface, tl_preface_free)

size_t tl_preface_count(const tl_preface *preface);
void tl_preface_write(const tl_preface *preface, tl_tap_input *to);
