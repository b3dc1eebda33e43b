/* A capture being read, a batch at a time, whatever its format. One thread per source. */
#pragma once
#include "capture/catalog.h"

typedef struct tl_source tl_source;
typedef struct tl_filter tl_filter;

/* Called now and then with the bytes read so far, and the file's size or 0. */
typedef void tl_progress(uint64_t done, uint64_t total);

struct tl_source {
    tl_header *header;
    tl_catalog *catalog; /* grows as reading goes on */

    /* Once reading is over, one of these is set. What came before any damage is sound. */
    tl_ending *ending;
    char *damage;

    /* What a walk should visit, or NULL for everything. Borrowed. */
    const tl_filter *filter;

    /* A walk's hint: whatever lies wholly outside these times may be left out. */
    int64_t from, until;
    bool can_skip; /* so that a walk of a short range is cheap */
    bool has_been_walked;
    bool has_lasting_text; /* that of its arguments is valid UTF-8, and lives as long as it does */

    tl_progress *on_progress; /* may be NULL */

    bool (*next)(tl_source *source, tl_batch *ret); /* false at the end */
    void (*rewind)(tl_source *source); /* keeps the catalog, the ending and the damage */
    void (*free)(tl_source *source);
};

/* Of any format that tapline reads, told by its content. `on_progress` may be NULL. */
tl_source *tl_source_open(const char *path, tl_progress *on_progress, GError **error);
void tl_source_free(tl_source *source);
void tl_source_clear(tl_source *source); /* for `free`: the fields above */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_source, tl_source_free)

static inline int64_t tl_source_ns(const tl_source *source, int64_t ticks)
{
    uint32_t tick_ps = source->header->tick_ps;
    return tick_ps == 1000 ? ticks : (int64_t)((__int128)ticks * tick_ps / 1000);
}

static inline int64_t tl_source_ticks(const tl_source *source, int64_t ns)
{
    __int128 ticks = (__int128)ns * 1000 / source->header->tick_ps;
    return (int64_t)CLAMP(ticks, INT64_MIN, INT64_MAX);
}
