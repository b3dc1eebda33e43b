#include "protocol/directory.h"

#include <math.h>
#include <stdlib.h>

enum {
    UID_COUNT = 1 << 16
};

static const char out_of_bounds[] = "the counter directory has an offset past its end";
static const char out_of_memory[] = "there is no memory for the counter directory";

/* The wire packs two 16-bit fields in one u32, which matters in big-endian order. */
static void put_pair(tl_buffer *out, size_t high, size_t low)
{
    tl_put_u32(out, (uint32_t)(high << 16 | low));
}

static void read_pair(tl_reader *in, uint16_t *ret_high, uint16_t *ret_low)
{
    uint32_t pair = tl_read_u32(in);
    *ret_high = (uint16_t)(pair >> 16);
    *ret_low = (uint16_t)pair;
}

/* Leaves `count` offsets to be filled in by point_here(), and returns where they start. */
static size_t put_offsets(tl_buffer *out, size_t count)
{
    size_t start = out->size;
    while (count-- > 0)
        tl_put_u32(out, 0);
    return start;
}

static void point_here(tl_buffer *out, size_t offsets, size_t index, size_t base)
{
    tl_patch_u32(out, offsets + 4 * index, out->size - base);
}

static void encode_counter(tl_buffer *out, const tl_pipe_counter *counter)
{
    size_t record = out->size;
    put_pair(out, counter->max_uid, counter->uid);
    put_pair(out, counter->device, counter->counter_set);
    put_pair(out, counter->class, counter->interpolation);
    tl_put_double(out, counter->multiplier);

    size_t strings = put_offsets(out, 3);
    point_here(out, strings, 0, record);
    tl_put_string(out, counter->name);
    point_here(out, strings, 1, record);
    tl_put_string(out, counter->description);
    if (counter->units.size > 0) {
        point_here(out, strings, 2, record);
        tl_put_name_string(out, counter->units);
    }
}

static void encode_category(tl_buffer *out, const tl_pipe_category *category,
                            const tl_pipe_counter *counters)
{
    size_t record = out->size;
    put_pair(out, category->n_counters, 0);

    size_t fields = put_offsets(out, 2);
    point_here(out, fields, 0, record);
    size_t table = put_offsets(out, category->n_counters);
    point_here(out, fields, 1, record);
    tl_put_name_string(out, category->name);

    for (size_t i = 0; i < category->n_counters; i++) {
        point_here(out, table, i, table);
        encode_counter(out, &counters[i]);
    }
}

void tl_directory_encode(tl_buffer *out, const tl_directory *directory)
{
    const size_t counts[] = {directory->n_devices, directory->n_sets, directory->n_categories};
    const uint32_t header_size = 24, name_follows = 8;
    size_t body = tl_packet_begin(out, TL_PACKET_COUNTER_DIRECTORY);

    for (size_t i = 0, table = header_size; i < TL_COUNT(counts); table += 4 * counts[i++]) {
        put_pair(out, counts[i], 0);
        tl_put_u32(out, (uint32_t)table);
    }
    size_t devices = put_offsets(out, directory->n_devices);
    size_t sets = put_offsets(out, directory->n_sets);
    size_t categories = put_offsets(out, directory->n_categories);

    for (size_t i = 0; i < directory->n_devices; i++) {
        point_here(out, devices, i, devices);
        put_pair(out, directory->devices[i].uid, directory->devices[i].cores);
        tl_put_u32(out, name_follows);
        tl_put_string(out, directory->devices[i].name);
    }
    for (size_t i = 0; i < directory->n_sets; i++) {
        point_here(out, sets, i, sets);
        put_pair(out, directory->sets[i].uid, directory->sets[i].count);
        tl_put_u32(out, name_follows);
        tl_put_name_string(out, directory->sets[i].name);
    }
    for (size_t i = 0, first = 0; i < directory->n_categories; i++) {
        point_here(out, categories, i, categories);
        encode_category(out, &directory->categories[i], &directory->counters[first]);
        first += directory->categories[i].n_counters;
    }
    tl_packet_end(out, body);
}

typedef struct {
    tl_reader start;
    size_t count;
} pointer_table;

/* Reads `count:reserved` and the table's offset from `base`. */
static pointer_table read_table(tl_reader *fields, tl_reader base)
{
    size_t count = tl_read_u32(fields) >> 16;
    tl_reader start = tl_reader_at(base, tl_read_u32(fields));
    fields->failed |= tl_reader_at(start, 4 * count).failed;
    return (pointer_table){start, fields->failed ? 0 : count};
}

static tl_reader table_record(pointer_table table, size_t index)
{
    tl_reader entry = tl_reader_at(table.start, 4 * index);
    return tl_reader_at(table.start, tl_read_u32(&entry));
}

/* `text_left` starts as the body's size. Records that shared text could pass that many times over.
 */
static tl_text read_record_string(tl_reader *fields, tl_reader record, int64_t *text_left)
{
    uint32_t offset = tl_read_u32(fields);
    if (offset == 0)
        return tl_text_of(NULL);

    tl_reader at = tl_reader_at(record, offset);
    tl_text text = tl_read_string(&at);
    *text_left -= (int64_t)text.size;
    fields->failed |= at.failed || *text_left < 0;
    return text;
}

/* Devices and counter sets are alike on the wire. */
static bool read_named_pair(tl_reader record, int64_t *text_left, uint16_t *ret_uid,
                            uint16_t *ret_number, tl_text *ret_name)
{
    tl_reader fields = record;
    read_pair(&fields, ret_uid, ret_number);
    *ret_name = read_record_string(&fields, record, text_left);
    return !fields.failed;
}

/* Both kinds of record start with their uid. */
static int compare_uids(const void *a, const void *b)
{
    return *(const uint16_t *)a - *(const uint16_t *)b;
}

static bool sort_by_distinct_uids(void *records, size_t count, size_t size)
{
    qsort(records, count, size, compare_uids);
    for (const char *record = records; count > 1; count--, record += size)
        if (compare_uids(record, record + size) == 0)
            return false;
    return true;
}

const tl_pipe_device *tl_directory_device(const tl_directory *directory, uint16_t uid)
{
    return bsearch(&uid, directory->devices, directory->n_devices, sizeof *directory->devices,
                   compare_uids);
}

const tl_pipe_counter_set *tl_directory_set(const tl_directory *directory, uint16_t uid)
{
    return bsearch(&uid, directory->sets, directory->n_sets, sizeof *directory->sets, compare_uids);
}

static tl_problem decode_devices_and_sets(pointer_table devices, pointer_table sets,
                                          int64_t *text_left, tl_directory *ret)
{
    ret->devices = calloc(devices.count + 1, sizeof *ret->devices);
    ret->sets = calloc(sets.count + 1, sizeof *ret->sets);
    if (!ret->devices || !ret->sets)
        return out_of_memory;

    for (; ret->n_devices < devices.count; ret->n_devices++) {
        tl_pipe_device *device = &ret->devices[ret->n_devices];
        if (!read_named_pair(table_record(devices, ret->n_devices), text_left, &device->uid,
                             &device->cores, &device->name))
            return out_of_bounds;
    }
    for (; ret->n_sets < sets.count; ret->n_sets++) {
        tl_pipe_counter_set *set = &ret->sets[ret->n_sets];
        if (!read_named_pair(table_record(sets, ret->n_sets), text_left, &set->uid, &set->count,
                             &set->name))
            return out_of_bounds;
    }

    if (!sort_by_distinct_uids(ret->devices, ret->n_devices, sizeof *ret->devices) ||
        !sort_by_distinct_uids(ret->sets, ret->n_sets, sizeof *ret->sets))
        return "the counter directory repeats the uid of a device or counter set";
    return NULL;
}

static tl_problem decode_counter(tl_reader record, const tl_directory *directory,
                                 uint8_t *uids_taken, int64_t *text_left, tl_pipe_counter *ret)
{
    tl_reader fields = record;
    read_pair(&fields, &ret->max_uid, &ret->uid);
    read_pair(&fields, &ret->device, &ret->counter_set);
    read_pair(&fields, &ret->class, &ret->interpolation);
    ret->multiplier = tl_read_double(&fields);
    ret->name = read_record_string(&fields, record, text_left);
    ret->description = read_record_string(&fields, record, text_left);
    ret->units = read_record_string(&fields, record, text_left);

    if (fields.failed)
        return out_of_bounds;
    if (ret->max_uid < ret->uid || !isfinite(ret->multiplier))
        return "a counter has a reversed uid range, or a multiplier that is not a number";
    if ((ret->device && !tl_directory_device(directory, ret->device)) ||
        (ret->counter_set && !tl_directory_set(directory, ret->counter_set)))
        return "a counter names a device or counter set that the directory lacks";

    for (size_t uid = ret->uid; uid <= ret->max_uid; uid++) {
        uint8_t bit = (uint8_t)(1 << uid % 8);
        if (uids_taken[uid / 8] & bit)
            return "two counters share a uid";
        uids_taken[uid / 8] |= bit;
    }
    return NULL;
}

static tl_problem decode_categories(pointer_table categories, int64_t *text_left, tl_directory *ret)
{
    uint8_t uids_taken[UID_COUNT / 8] = {0};
    tl_buffer counters = {0};

    ret->categories = calloc(categories.count + 1, sizeof *ret->categories);
    tl_problem problem = ret->categories ? NULL : out_of_memory;

    while (!problem && ret->n_categories < categories.count) {
        tl_reader record = table_record(categories, ret->n_categories), fields = record;
        pointer_table table = read_table(&fields, record);
        ret->categories[ret->n_categories++] =
            (tl_pipe_category){read_record_string(&fields, record, text_left), table.count};
        problem = fields.failed ? out_of_bounds : NULL;

        for (size_t i = 0; !problem && i < table.count; i++) {
            tl_pipe_counter counter;
            problem = decode_counter(table_record(table, i), ret, uids_taken, text_left, &counter);
            tl_put_bytes(&counters, &counter, sizeof counter);
        }
    }
    ret->counters = (tl_pipe_counter *)counters.data;
    ret->n_counters = counters.size / sizeof *ret->counters;
    return counters.failed ? out_of_memory : problem;
}

tl_problem tl_directory_decode(tl_reader body, tl_directory *ret)
{
    tl_reader fields = body;
    pointer_table devices = read_table(&fields, body);
    pointer_table sets = read_table(&fields, body);
    pointer_table categories = read_table(&fields, body);

    *ret = (tl_directory){0};
    if (fields.failed)
        return out_of_bounds;

    int64_t text_left = (int64_t)body.left;
    tl_problem problem = decode_devices_and_sets(devices, sets, &text_left, ret);
    if (!problem)
        problem = decode_categories(categories, &text_left, ret);
    return text_left < 0 ? "the counter directory refers to more text than it holds" : problem;
}

void tl_directory_clear(tl_directory *directory)
{
    free(directory->devices);
    free(directory->sets);
    free(directory->categories);
    free(directory->counters);
    *directory = (tl_directory){0};
}
