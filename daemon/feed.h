/* Where a decoder puts what it makes of one process: definitions in a catalog, and batches. */
#pragma once
#include "capture/catalog.h"

#include <sys/types.h>

typedef struct {
    tl_catalog *catalog; /* with the process as its only one */
    void (*deliver)(void *context, const tl_batch *batch);
    void *context;
    uid_t user; /* whose quota pays for it */
} feed;

static inline void feed_define_track(const feed *to, uint32_t index, int64_t tid, const char *name)
{
    tl_track track = TL__TRACK__INIT;
    track.slot = index;
    track.tid = tid;
    track.name = (char *)name;
    tl_catalog_put(to->catalog->tracks, index, &track);
}
