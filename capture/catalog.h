/* The event model: a catalog of definitions, and batches of events and samples that refer to it.
 *
 * Whoever makes batches adds a definition before its first use, so a consumer indexes the catalog
 * without checking. All text in a catalog is valid UTF-8. One thread per catalog. */
#pragma once
#include "capture/catalog.pb-c.h"
#include "common/event.h"
#include "common/number.h"
#include "common/text.h"

#include <glib.h>

typedef Tl__Header tl_header;
typedef Tl__Process tl_process;
typedef Tl__Track tl_track;
typedef Tl__Device tl_device;
typedef Tl__Counter tl_counter;
typedef Tl__Fact tl_fact;
typedef Tl__Note tl_note;
typedef Tl__Incident tl_incident;
typedef Tl__Ending tl_ending;

typedef struct {
    GPtrArray *names; /* name 0 is empty */
    GPtrArray *processes, *tracks, *counters, *facts, *notes, *devices;
    GStringChunk *texts;
    GHashTable *interned;
    GString *key;
} tl_catalog;

typedef struct {
    int64_t time;
    tl_number value;
    uint32_t counter;
} tl_sample;

/* Events of one track, or samples. It is borrowed for the length of a call. */
typedef struct {
    uint32_t track;
    const tl_event *events;
    size_t n_events;
    const tl_sample *samples;
    size_t n_samples;
    uint64_t position;    /* from a source: numbers its events, the same whatever else is read */
    const int64_t *since; /* from a source that skips: the track had reached this time. Or NULL */
} tl_batch;

/* Arguments that mean the same whatever the source. All but the lists are integers. */
#define TL_ARG_CATEGORY "cat"            /* text: the source's own word for the sort of span */
#define TL_ARG_CORRELATION "correlation" /* the same on a launch and its device work */
#define TL_ARG_STEP "step"               /* in a grouped capture */
#define TL_ARG_FLOPS "flops"
#define TL_ARG_BYTES "bytes"
#define TL_ARG_GRID "grid" /* these two are JSON lists of three */
#define TL_ARG_BLOCK "block"
#define TL_ARG_REGISTERS "registers per thread"
#define TL_ARG_SHARED_MEMORY "shared memory" /* static, where the source tells the two apart */
#define TL_ARG_DYNAMIC_SHARED_MEMORY "dynamic shared memory"

tl_catalog *tl_catalog_new(void);
void tl_catalog_free(tl_catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_catalog, tl_catalog_free)

/* For a source that numbers its own names: the next number, whether the text is new or not. */
uint32_t tl_catalog_append_name(tl_catalog *catalog, tl_text text);
uint32_t tl_catalog_intern(tl_catalog *catalog, tl_text text);

/* These keep a copy of `message` in one of the catalog's lists. `index` may be one past the end. */
void tl_catalog_put(GPtrArray *list, uint32_t index, const void *message);
uint32_t tl_catalog_add(GPtrArray *list, const void *message);

/* A copy of any of the messages, with its text made valid. */
void *tl_message_copy(const void *message);
void tl_message_free(void *message); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_ending, tl_message_free)
GBytes *tl_message_pack(const void *message);

static inline const char *tl_catalog_name(const tl_catalog *catalog, uint32_t name)
{
    return catalog->names->pdata[name];
}

static inline const tl_process *tl_catalog_process(const tl_catalog *catalog, uint32_t process)
{
    return catalog->processes->pdata[process];
}

static inline const tl_track *tl_catalog_track(const tl_catalog *catalog, uint32_t track)
{
    return catalog->tracks->pdata[track];
}

static inline const tl_counter *tl_catalog_counter(const tl_catalog *catalog, uint32_t counter)
{
    return catalog->counters->pdata[counter];
}

/* The argument with that key, or NULL. */
const tl_event *tl_find_arg(const tl_catalog *catalog, const tl_event *args, size_t n_args,
                            const char *key);

/* False, or NULL, if `arg` is NULL or of another type. */
bool tl_arg_integer(const tl_event *arg, int64_t *ret);
const char *tl_arg_text(const tl_event *arg);

/* What to show for a span's name, which may be empty. */
const char *tl_catalog_span_name(const tl_catalog *catalog, uint32_t name);
const char *tl_span_kind_name(tl_span_kind kind);

/* "category/name", then any device and core: what tells a counter from the others of its process.
 */
char *tl_counter_title(const tl_counter *counter);

static inline double tl_counter_scaled(const tl_counter *counter, tl_number value)
{
    return tl_number_as_double(value, counter->is_double) * counter->multiplier;
}

/* Whether `value.integer` is the value itself, so that it need not pass through a double. */
static inline bool tl_counter_is_exact(const tl_counter *counter)
{
    return !counter->is_double && counter->multiplier == 1;
}
