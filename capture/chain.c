#include "capture/chain.h"

enum {
    MAX_SLOTS = 1 << 17
};

typedef struct {
    tl_source source;
    const char *const *paths, *const *later_paths;
    GHashTable *counters_by_title; /* 1 + the chain's index */
    GArray *events, *samples;

    tl_source *part;
    GArray *names, *counters; /* the chain's, by the part's */
    uint64_t n_to_skip;
} chain;

static void copy_new(GPtrArray *to, const GPtrArray *from)
{
    for (guint i = to->len; i < from->len; i++)
        tl_catalog_add(to, from->pdata[i]);
}

static uint32_t adopt_counter(chain *self, const tl_counter *counter)
{
    g_autofree char *title = tl_counter_title(counter);
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(self->counters_by_title, title));
    for (guint i = 0; known && i < self->counters->len; i++)
        if (g_array_index(self->counters, uint32_t, i) == known - 1) /* a twin */
            known = 0;

    if (!known) {
        known = 1 + tl_catalog_add(self->source.catalog->counters, counter);
        g_hash_table_insert(self->counters_by_title, g_steal_pointer(&title),
                            GUINT_TO_POINTER(known));
    }
    return known - 1;
}

/* Each part repeats the facts and notes of those before it. */
static void adopt_definitions(chain *self)
{
    tl_catalog *to = self->source.catalog;
    const tl_catalog *from = self->part->catalog;

    copy_new(to->processes, from->processes);
    copy_new(to->facts, from->facts);
    copy_new(to->notes, from->notes);
    while (self->names->len < from->names->len) {
        uint32_t name = tl_catalog_intern(to, tl_text_of(tl_catalog_name(from, self->names->len)));
        g_array_append_val(self->names, name);
    }
    while (self->counters->len < from->counters->len) {
        uint32_t counter = adopt_counter(self, tl_catalog_counter(from, self->counters->len));
        g_array_append_val(self->counters, counter);
    }
}

static uint32_t adopt_track(chain *self, uint32_t index)
{
    GPtrArray *tracks = self->source.catalog->tracks;
    const tl_track *track = tl_catalog_track(self->part->catalog, index);
    uint32_t slot = track->slot % MAX_SLOTS;

    while (tracks->len <= slot)
        tl_catalog_add(tracks, track);
    const tl_track *known = tracks->pdata[slot];
    if (known->tid != track->tid || strcmp(known->name, track->name) != 0)
        tl_catalog_put(tracks, slot, track);
    return slot;
}

static tl_batch translate(chain *self, const tl_batch *batch)
{
    size_t n_skipped = MIN(self->n_to_skip, batch->n_events), count = batch->n_events - n_skipped;
    self->n_to_skip -= n_skipped;

    tl_event *events = (tl_event *)g_array_set_size(self->events, (guint)count)->data;
    for (size_t i = 0; i < count; i++) {
        events[i] = batch->events[n_skipped + i];
        if (tl_event_has_name(&events[i]))
            events[i].name = g_array_index(self->names, uint32_t, events[i].name);
    }

    tl_sample *samples =
        (tl_sample *)g_array_set_size(self->samples, (guint)batch->n_samples)->data;
    for (size_t i = 0; i < batch->n_samples; i++) {
        samples[i] = batch->samples[i];
        samples[i].counter = g_array_index(self->counters, uint32_t, samples[i].counter);
    }
    return (tl_batch){batch->n_events > 0 ? adopt_track(self, batch->track) : 0, events, count,
                      samples, batch->n_samples};
}

static bool open_part(chain *self, const char *const *path)
{
    g_autoptr(GError) error = NULL;
    self->part = tl_source_open(*path, NULL, &error);
    if (!self->part) {
        self->source.damage = g_strdup(error->message);
        return false;
    }

    self->later_paths = path + 1;
    self->n_to_skip = path == self->paths ? 0 : self->part->header->preface_events;
    g_array_set_size(self->names, 0);
    g_array_set_size(self->counters, 0);
    return true;
}

/* False at the end of the chain. What follows damage would not fit what came before. */
static bool move_to_next_part(chain *self)
{
    g_autoptr(tl_source) done = g_steal_pointer(&self->part);
    tl_source *source = &self->source;

    if (done->catalog->processes->len > 0)
        tl_catalog_put(source->catalog->processes, 0, done->catalog->processes->pdata[0]);
    if (!done->damage && *self->later_paths)
        return open_part(self, self->later_paths);

    source->damage = g_steal_pointer(&done->damage);
    source->ending = g_steal_pointer(&done->ending);
    return false;
}

static void rewind_chain(tl_source *source)
{
    chain *self = (chain *)source;
    g_clear_pointer(&self->part, tl_source_free);
    g_clear_pointer(&source->damage, g_free);
    g_clear_pointer(&source->ending, tl_message_free);
    open_part(self, self->paths);
}

static bool next_batch(tl_source *source, tl_batch *ret)
{
    chain *self = (chain *)source;
    for (*ret = (tl_batch){0}; self->part && ret->n_events + ret->n_samples == 0;) {
        tl_batch batch;
        bool has_batch = self->part->next(self->part, &batch);
        adopt_definitions(self);
        if (has_batch)
            *ret = translate(self, &batch);
        else if (!move_to_next_part(self))
            break;
    }
    return self->part;
}

static void free_chain(tl_source *source)
{
    chain *self = (chain *)source;
    g_clear_pointer(&self->part, tl_source_free);
    g_hash_table_unref(self->counters_by_title);
    g_array_unref(self->events);
    g_array_unref(self->samples);
    g_array_unref(self->names);
    g_array_unref(self->counters);
    tl_source_clear(source);
    g_free(self);
}

tl_source *tl_chain_open(const char *const *paths, GError **error)
{
    tl_source *first = tl_source_open(paths[0], NULL, error);
    if (!first)
        return NULL;

    chain *self = g_new(chain, 1);
    *self = (chain){
        .source = {tl_message_copy(first->header), tl_catalog_new(), .next = next_batch,
                   .rewind = rewind_chain, .free = free_chain},
        .paths = paths,
        .later_paths = paths + 1,
        .counters_by_title = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .events = g_array_new(false, false, sizeof(tl_event)),
        .samples = g_array_new(false, false, sizeof(tl_sample)),
        .part = first,
        .names = g_array_new(false, false, sizeof(uint32_t)),
        .counters = g_array_new(false, false, sizeof(uint32_t)),
    };
    return &self->source;
}
