#include "client/relay_directory.h"

#include "protocol/directory.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    tl_text category;
    tl_pipe_counter counter;
    tl_buffer identity; /* the four names by which gatord knows it, as they are on the wire */
    char *distinct_name;
} entry;

static tl_text or_else(tl_text text, const char *fallback)
{
    return text.size > 0 ? text : tl_text_of(fallback);
}

static void list_groups(const tl_relay_log *log, tl_directory *directory)
{
    tl_group_declaration group;
    for (size_t uid = 1; uid <= directory->n_devices; uid++) {
        tl_relay_log_get(log, TL_DECLARE_DEVICE, (uint32_t)uid, &group, sizeof group);
        directory->devices[uid - 1] = (tl_pipe_device){(uint16_t)uid, (uint16_t)group.size,
                                                       tl_relay_log_name(log, group.name)};
    }
    for (size_t uid = 1; uid <= directory->n_sets; uid++) {
        tl_relay_log_get(log, TL_DECLARE_COUNTER_SET, (uint32_t)uid, &group, sizeof group);
        directory->sets[uid - 1] = (tl_pipe_counter_set){(uint16_t)uid, (uint16_t)group.size,
                                                         tl_relay_log_name(log, group.name)};
    }
}

static void list_counters(const tl_relay_log *log, entry *entries, size_t count)
{
    tl_counter_declaration declared;
    for (uint32_t i = 0, uid = 0; i < count; i++, uid += declared.cores) {
        tl_relay_log_get(log, TL_DECLARE_COUNTER, i + 1, &declared, sizeof declared);
        tl_text name = tl_relay_log_name(log, declared.name);

        entries[i].category = or_else(tl_relay_log_name(log, declared.category), "application");
        entries[i].counter = (tl_pipe_counter){
            .uid = (uint16_t)uid,
            .max_uid = (uint16_t)(uid + declared.cores - 1),
            .device = (uint16_t)declared.device,
            .counter_set = (uint16_t)declared.counter_set,
            .class = declared.is_absolute ? TL_PIPE_ABSOLUTE : TL_PIPE_DELTA,
            .interpolation = declared.is_absolute ? TL_PIPE_STEP : TL_PIPE_LINEAR,
            .multiplier = declared.resolution,
            .name = name,
            .description = or_else(tl_relay_log_name(log, declared.description), name.data),
            .units = tl_relay_log_name(log, declared.units),
        };
    }
}

static bool identify(const tl_directory *directory, entry *self)
{
    const tl_pipe_device *device = tl_directory_device(directory, self->counter.device);
    const tl_pipe_counter_set *set = tl_directory_set(directory, self->counter.counter_set);

    self->identity.size = 0;
    tl_put_name_string(&self->identity, self->category);
    tl_put_string(&self->identity, device ? device->name : tl_text_of(NULL));
    tl_put_name_string(&self->identity, set ? set->name : tl_text_of(NULL));
    tl_put_string(&self->identity, self->counter.name);
    return !self->identity.failed;
}

static int compare_identities(const void *left, const void *right)
{
    const tl_buffer *a = left, *b = right;
    return a->size == b->size ? memcmp(a->data, b->data, a->size) : a->size < b->size ? -1 : 1;
}

/* "a-b" and "a_b" are one category on the wire, and gatord hangs up on twins. So a counter takes
 * its uid into its name until no older one is like it. */
static bool make_distinct(const tl_directory *directory, entry *self, void **identities)
{
    while (identify(directory, self)) {
        tl_buffer **first = tsearch(&self->identity, identities, compare_identities);
        if (!first || *first == &self->identity)
            return first;

        char *name;
        if (asprintf(&name, "%s #%u", self->counter.name.data, self->counter.uid) < 0)
            return false;
        free(self->distinct_name);
        self->counter.name = tl_text_of(self->distinct_name = name);
    }
    return false;
}

static void leave_alone(void *identity)
{
    (void)identity;
}

static bool make_all_distinct(const tl_directory *directory, entry *entries)
{
    void *identities = NULL;
    size_t done = 0;
    while (done < directory->n_counters && make_distinct(directory, &entries[done], &identities))
        done++;
    tdestroy(identities, leave_alone);
    return done == directory->n_counters;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    int order = tl_name_string_compare(a->category, b->category);
    return order != 0 ? order : a->counter.uid - b->counter.uid;
}

static void fill_categories(tl_directory *directory, entry *entries)
{
    qsort(entries, directory->n_counters, sizeof *entries, compare_entries);

    for (size_t i = 0; i < directory->n_counters; i++) {
        if (i == 0 || tl_name_string_compare(entries[i - 1].category, entries[i].category) != 0)
            directory->categories[directory->n_categories++].name = entries[i].category;
        directory->categories[directory->n_categories - 1].n_counters++;
        directory->counters[i] = entries[i].counter;
    }
}

void tl_relay_directory_encode(tl_buffer *out, const tl_relay_log *log)
{
    tl_directory directory = {
        .n_devices = tl_relay_log_count(log, TL_DECLARE_DEVICE),
        .n_sets = tl_relay_log_count(log, TL_DECLARE_COUNTER_SET),
        .n_counters = tl_relay_log_count(log, TL_DECLARE_COUNTER),
    };
    directory.devices = calloc(directory.n_devices + 1, sizeof *directory.devices);
    directory.sets = calloc(directory.n_sets + 1, sizeof *directory.sets);
    directory.categories = calloc(directory.n_counters + 1, sizeof *directory.categories);
    directory.counters = calloc(directory.n_counters + 1, sizeof *directory.counters);
    entry *entries = calloc(directory.n_counters + 1, sizeof *entries);

    bool is_listed = directory.devices && directory.sets && directory.categories &&
                     directory.counters && entries;
    if (is_listed) {
        list_groups(log, &directory);
        list_counters(log, entries, directory.n_counters);
        is_listed = make_all_distinct(&directory, entries);
    }
    if (is_listed) {
        fill_categories(&directory, entries);
        tl_directory_encode(out, &directory);
    }
    out->failed |= !is_listed;

    for (size_t i = 0; entries && i < directory.n_counters; i++) {
        tl_buffer_clear(&entries[i].identity);
        free(entries[i].distinct_name);
    }
    free(entries);
    tl_directory_clear(&directory);
}
