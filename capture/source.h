/* A capture being read, a batch at a time, whatever its format. One thread per source. */
#pragma once
#include "capture/catalog.h"

typedef struct tl_source tl_source;

struct tl_source {
    tl_header *header;
    tl_catalog *catalog; /* grows as reading goes on */

    /* Once reading is over, one of these is set. What came before any damage is sound. */
    tl_ending *ending;
    char *damage;

    /* A hint to set before reading: whatever lies wholly outside these times may be left out. */
    int64_t from, until;

    /* Called now and then with the bytes read so far, and the file's size or 0. May be NULL. */
    void (*on_progress)(uint64_t done, uint64_t total);

    bool (*next)(tl_source *source, tl_batch *ret); /* false at the end */
    void (*free)(tl_source *source);
};

tl_source *tl_source_open(const char *path, GError **error);
void tl_source_free(tl_source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_source, tl_source_free)

static inline int64_t tl_source_ns(const tl_source *source, int64_t ticks)
{
    uint32_t tick_ps = source->header->tick_ps;
    return tick_ps == 1000 ? ticks : (int64_t)((__int128)ticks * tick_ps / 1000);
}
