#include "client/relay_directory.h"

#include "protocol/directory.h"

#include <stdio.h>
#include <stdlib.h>

/* Sorts the counters into categories, and can tell two apart that would be alike on the wire. */
typedef struct {
    tl_text category;
    tl_pipe_counter counter;
    char *distinct_name;
} entry;

static tl_text or_else(tl_text text, const char *fallback)
{
    return text.size > 0 ? text : tl_text_of(fallback);
}

static void list_groups(const tl_relay_log *log, tl_directory *directory)
{
    tl_group_declaration group;
    for (uint16_t uid = 1; uid <= directory->n_devices; uid++) {
        tl_relay_log_get(log, TL_DECLARE_DEVICE, uid, &group, sizeof group);
        directory->devices[uid - 1] =
            (tl_pipe_device){uid, (uint16_t)group.size, tl_relay_log_name(log, group.name)};
    }
    for (uint16_t uid = 1; uid <= directory->n_sets; uid++) {
        tl_relay_log_get(log, TL_DECLARE_COUNTER_SET, uid, &group, sizeof group);
        directory->sets[uid - 1] =
            (tl_pipe_counter_set){uid, (uint16_t)group.size, tl_relay_log_name(log, group.name)};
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

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    int order = tl_name_string_compare(a->category, b->category);
    if (order == 0)
        order = strcmp(a->counter.name.data, b->counter.name.data);
    return order != 0 ? order : a->counter.uid - b->counter.uid;
}

/* "a-b" and "a_b" are one category, or one set, on the wire, and gatord hangs up on twins. */
static bool are_twins(const tl_directory *directory, const entry *a, const entry *b)
{
    uint16_t set_a = a->counter.counter_set, set_b = b->counter.counter_set;
    return a->counter.device == b->counter.device &&
           (set_a == set_b || (set_a && set_b &&
                               tl_name_string_compare(directory->sets[set_a - 1].name,
                                                      directory->sets[set_b - 1].name) == 0));
}

static bool has_earlier_twin(const tl_directory *directory, const entry *first, const entry *self)
{
    for (const entry *other = self; other-- > first;) {
        if (!tl_text_equal(other->counter.name, self->counter.name))
            return false;
        if (are_twins(directory, other, self))
            return true;
    }
    return false;
}

static bool fill_categories(tl_directory *directory, entry *entries)
{
    qsort(entries, directory->n_counters, sizeof *entries, compare_entries);

    const entry *first = entries;
    for (size_t i = 0; i < directory->n_counters; i++) {
        entry *self = &entries[i];
        if (i == 0 || tl_name_string_compare(first->category, self->category) != 0) {
            first = self;
            directory->categories[directory->n_categories++].name = self->category;
        }
        directory->categories[directory->n_categories - 1].n_counters++;
        directory->counters[i] = self->counter;

        if (has_earlier_twin(directory, first, self)) {
            char *name;
            if (asprintf(&name, "%s #%u", self->counter.name.data, self->counter.uid) < 0)
                return false;
            directory->counters[i].name = tl_text_of(self->distinct_name = name);
        }
    }
    return true;
}

void tl_relay_directory_encode(tl_buffer *out, const tl_relay_log *log)
{
    tl_auto_directory directory = {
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
        is_listed = fill_categories(&directory, entries);
    }
    if (is_listed)
        tl_directory_encode(out, &directory);
    out->failed |= !is_listed;

    for (size_t i = 0; entries && i < directory.n_counters; i++)
        free(entries[i].distinct_name);
    free(entries);
}
