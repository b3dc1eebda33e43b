/* XSpace's bytes, into the model. A plane is read in several passes, since its tables of names
 * follow the lines that use them. */
#include "capture/formats/importer.h"
#include "capture/formats/protobuf.h"
#include "capture/formats/xspace_model.h"
#include "capture/hash.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    MAX_STATS = 1024,   /* of one event */
    MAX_TEXT = 1 << 16, /* longer values are whole programs, not descriptions */
    MAX_BYTES = 256,

    /* Events share names and stats, and all that reads an event pays for them again. So much may be
     * repeated, in bytes: a real file stays far below. */
    FREE_REPEATS = 64 << 20,
    REPEATS_A_BYTE = 1024,
    STAT_WEIGHT = 64,
};

#define MAX_RELATIVE_NS INT64_C(1000000000000000) /* 11 days; picoseconds overflow at 106 */
#define MIN_WALL_NS INT64_C(1000000000000000000)  /* the year 2001 */

typedef struct {
    uint64_t id;
    uint32_t name;
    tl_xstats stats;
    size_t weight; /* of its name and stats */
} metadata;

typedef struct {
    tl_xspace *space;
    const uint8_t *end;
    const uint8_t *damage;                      /* the earliest, or NULL */
    GHashTable *event_metadata, *stat_metadata; /* of the plane being read */
    uint64_t n_timeless;
    int64_t repeats_left;
} parser;

static void mark_damage(parser *self, const uint8_t *at)
{
    if (!self->damage || at < self->damage)
        self->damage = at;
}

/* False, and the file is damaged at `at`, once it has repeated too much. */
static bool may_repeat(parser *self, size_t weight, const uint8_t *at)
{
    self->repeats_left -= (int64_t)weight;
    if (self->repeats_left < 0)
        mark_damage(self, at);
    return self->repeats_left >= 0;
}

static size_t name_size(const parser *self, uint32_t name)
{
    return strlen(tl_catalog_name(self->space->catalog, name));
}

static bool follows_damage(const parser *self, const tl_reader *in)
{
    return self->damage && in->next >= self->damage;
}

/* Hands out a field that the end of the file cuts short, so that its whole parts can be kept. */
static bool next_part(parser *self, tl_reader *in, tl_pb_field *ret)
{
    const uint8_t *at = in->next;
    bool has_field = tl_pb_next(in, ret);
    bool overruns_parent = has_field && ret->is_cut && in->next != self->end;

    if (in->failed || overruns_parent)
        mark_damage(self, at);
    else if (has_field && ret->is_cut)
        mark_damage(self, self->end);
    return has_field && !overruns_parent;
}

static bool next_field(parser *self, tl_reader *in, tl_pb_field *ret)
{
    return next_part(self, in, ret) && !ret->is_cut;
}

static uint32_t name_in(parser *self, tl_reader body)
{
    const char *text = (const char *)body.next;
    return tl_catalog_intern(self->space->catalog, (tl_text){text, strnlen(text, body.left)});
}

static const char *keep_text(parser *self, const void *text, size_t size)
{
    return size > MAX_TEXT ? NULL
                           : g_string_chunk_insert_len(self->space->texts, text, (gssize)size);
}

static const char *keep_as_hex(parser *self, tl_reader bytes)
{
    if (bytes.left > MAX_BYTES)
        return NULL;

    char hex[2 * MAX_BYTES + 1];
    for (size_t i = 0; i < bytes.left; i++)
        g_snprintf(hex + 2 * i, 3, "%02x", bytes.next[i]);
    return keep_text(self, hex, 2 * bytes.left);
}

static const char *keep_inflated(parser *self, tl_reader packed)
{
    g_autofree uint8_t *text = g_malloc(MAX_TEXT);
    z_stream stream = {packed.next, (uInt)packed.left, .next_out = text, .avail_out = MAX_TEXT};
    bool is_whole =
        inflateInit2(&stream, MAX_WBITS + 32) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&stream);
    return is_whole ? keep_text(self, text, stream.total_out) : NULL;
}

static const char *referred_text(parser *self, uint64_t id)
{
    const metadata *found = g_hash_table_lookup(self->stat_metadata, &id);
    bool fits = found && found->weight <= MAX_TEXT;
    return fits ? tl_catalog_name(self->space->catalog, found->name) : NULL;
}

/* False if there is no value worth keeping. */
static bool read_value(parser *self, const tl_pb_field *field, tl_event *ret)
{
    static const tl_value_type numbers[] = {
        [XSTAT_DOUBLE] = TL_VALUE_DOUBLE, [XSTAT_UINT] = TL_VALUE_UINT, [XSTAT_INT] = TL_VALUE_INT};
    if (field->number <= XSTAT_INT) {
        ret->kind = (uint16_t)numbers[field->number];
        ret->bits = field->value;
        return true;
    }

    ret->kind = TL_VALUE_TEXT;
    if (field->number == XSTAT_TEXT)
        ret->text = keep_text(self, field->body.next, field->body.left);
    else if (field->number == XSTAT_BYTES)
        ret->text = keep_as_hex(self, field->body);
    else if (field->number == XSTAT_REF)
        ret->text = referred_text(self, field->value);
    else
        ret->text = keep_inflated(self, field->body);
    return ret->text;
}

/* `run` must be the last of the space's stats. Returns the stat's weight. */
static size_t read_stat(parser *self, tl_reader in, tl_xstats *run)
{
    const uint8_t *start = in.next;
    uint64_t id = 0;
    tl_pb_field value = {0};
    for (tl_pb_field field; next_field(self, &in, &field);) {
        if (field.number == XSTAT_METADATA_ID)
            id = field.value;
        else if (field.number <= XSTAT_GZIP)
            value = field;
    }

    tl_event stat = {.type = TL_EVENT_ARG};
    const metadata *key = g_hash_table_lookup(self->stat_metadata, &id);
    if (!key || !value.number || run->count == MAX_STATS || !may_repeat(self, 0, start) ||
        !read_value(self, &value, &stat))
        return 0;

    stat.name = key->name;
    g_array_append_val(self->space->stats, stat);
    run->count++;

    size_t weight = STAT_WEIGHT + key->weight + (tl_event_has_text(&stat) ? strlen(stat.text) : 0);
    may_repeat(self, weight, start);
    return weight;
}

static tl_xstats new_run(const parser *self)
{
    return (tl_xstats){self->space->stats->len};
}

static void read_metadata(parser *self, tl_reader entry, GHashTable *table)
{
    metadata *read = g_new(metadata, 1);
    *read = (metadata){.stats = new_run(self)};
    tl_reader in = {0};
    for (tl_pb_field field; next_field(self, &entry, &field);) {
        if (field.number == XMAP_KEY)
            read->id = field.value;
        else if (field.number == XMAP_VALUE)
            in = field.body;
    }

    uint32_t display_name = 0;
    for (tl_pb_field field; next_field(self, &in, &field);) {
        if (field.number == XMETADATA_NAME)
            read->name = name_in(self, field.body);
        else if (field.number == XMETADATA_DISPLAY_NAME)
            display_name = name_in(self, field.body);
        else if (field.number == XMETADATA_STAT && table == self->event_metadata)
            read->weight += read_stat(self, field.body, &read->stats);
    }
    if (!read->name || tl_xstats_find(self->space, read->stats, XWORD_OWN_KIND))
        read->name = display_name;
    read->weight += name_size(self, read->name);
    self->space->defines_groups |= table == self->stat_metadata && read->name == XWORD_GROUP_ID;
    g_hash_table_add(table, read);
}

/* A plane that was cut has lost its names, but its events can still be told apart. */
static const metadata *event_metadata(parser *self, uint64_t id)
{
    metadata *found = g_hash_table_lookup(self->event_metadata, &id);
    if (!found) {
        g_autofree char *name = g_strdup_printf("<Unnamed %" G_GUINT64_FORMAT ">", id);
        found = g_new(metadata, 1);
        *found = (metadata){id, tl_catalog_intern(self->space->catalog, tl_text_of(name))};
        g_hash_table_add(self->event_metadata, found);
    }
    return found;
}

static bool is_in_range(__int128 ps)
{
    return ps > -XSPACE_MAX_PS && ps < XSPACE_MAX_PS;
}

/* Its times are from its line's timestamp until place_in_time(). */
static void read_event(parser *self, tl_reader in, tl_xplane *plane)
{
    tl_xevent event = {.line = self->space->lines->len, .stats = new_run(self)};
    uint64_t id = 0;
    int64_t duration = 0;
    bool is_aggregate = false;
    const uint8_t *start = in.next, *end = in.next + in.left;

    for (tl_pb_field field; next_field(self, &in, &field);) {
        if (field.number == XEVENT_METADATA_ID)
            id = field.value;
        else if (field.number == XEVENT_OFFSET_PS)
            event.start = (int64_t)field.value;
        else if (field.number == XEVENT_DURATION_PS)
            duration = MAX((int64_t)field.value, 0);
        else if (field.number == XEVENT_STAT)
            read_stat(self, field.body, &event.stats);
        else if (field.number == XEVENT_OCCURRENCES)
            is_aggregate = true;
    }
    if (self->damage && self->damage < end)
        return;

    plane->n_events++;
    if (is_aggregate || !is_in_range(event.start) || !is_in_range(duration)) {
        self->n_timeless++;
        return;
    }
    const metadata *shared = event_metadata(self, id);
    if (!may_repeat(self, shared->weight, start))
        return;
    event.name = shared->name;
    event.shared_stats = shared->stats;
    event.end = event.start + duration;
    g_array_append_val(self->space->events, event);
}

static void read_line(parser *self, tl_reader in, tl_xplane *plane)
{
    tl_xline line = {.plane = self->space->planes->len};
    uint32_t display_name = 0;
    for (tl_pb_field field; next_field(self, &in, &field);) {
        if (field.number == XLINE_ID)
            line.id = (int64_t)field.value;
        else if (field.number == XLINE_NAME)
            line.name = name_in(self, field.body);
        else if (field.number == XLINE_DISPLAY_NAME)
            display_name = name_in(self, field.body);
        else if (field.number == XLINE_TIMESTAMP_NS)
            line.timestamp_ns = (int64_t)field.value;
        else if (field.number == XLINE_EVENT && !follows_damage(self, &field.body))
            read_event(self, field.body, plane);
    }
    line.name = display_name ? display_name : line.name;
    g_array_append_val(self->space->lines, line);
    plane->n_lines++;
}

static void read_task(tl_xspace *space, tl_xstats stats)
{
    int64_t is_grouped = 0;
    tl_arg_integer(tl_xstats_find(space, stats, XWORD_PROFILE_START), &space->wall_ns);
    space->is_own = tl_arg_integer(tl_xstats_find(space, stats, XWORD_OWN_IS_GROUPED), &is_grouped);
    space->is_own_grouped = is_grouped;
}

/* Each of its lines looks at the name again. */
static uint32_t plane_name_in(parser *self, tl_reader body)
{
    body.left = MIN(body.left, TL_MAX_SHARED_NAME);
    return name_in(self, body);
}

static void read_plane(parser *self, tl_reader whole)
{
    tl_xplane plane = {0};
    tl_pb_field field;
    g_hash_table_remove_all(self->event_metadata);
    g_hash_table_remove_all(self->stat_metadata);

    for (tl_reader in = whole; next_field(self, &in, &field);) {
        if (field.number == XPLANE_ID)
            plane.id = (int64_t)field.value;
        else if (field.number == XPLANE_NAME)
            plane.name = plane_name_in(self, field.body);
        else if (field.number == XPLANE_STAT_METADATA)
            read_metadata(self, field.body, self->stat_metadata);
    }

    plane.stats = new_run(self);
    for (tl_reader in = whole; next_field(self, &in, &field);)
        if (field.number == XPLANE_STAT)
            read_stat(self, field.body, &plane.stats);
    for (tl_reader in = whole; next_field(self, &in, &field);)
        if (field.number == XPLANE_EVENT_METADATA)
            read_metadata(self, field.body, self->event_metadata);
    for (tl_reader in = whole; next_part(self, &in, &field);)
        if (field.number == XPLANE_LINE && !follows_damage(self, &field.body))
            read_line(self, field.body, &plane);

    const char *name = tl_catalog_name(self->space->catalog, plane.name);
    plane.is_annex = g_str_has_prefix(name, XSPACE_OWN_RANGES_PLANE_PREFIX);
    plane.is_gpu = plane.is_annex || g_str_has_prefix(name, XSPACE_GPU_PLANE_PREFIX);
    if (strcmp(name, XSPACE_TASK_PLANE) == 0)
        read_task(self->space, plane.stats);
    g_array_append_val(self->space->planes, plane);
}

static void read_space(parser *self, tl_reader in)
{
    for (tl_pb_field field; !follows_damage(self, &in) && next_part(self, &in, &field);) {
        if (field.number == XSPACE_PLANE) {
            read_plane(self, field.body);
        } else if (field.number <= XSPACE_HOSTNAME && !field.is_cut) {
            uint32_t text = name_in(self, field.body);
            if (field.number == XSPACE_HOSTNAME)
                g_array_append_val(self->space->hostnames, text);
            else
                tl_xspace_note(self->space, "its profiler said: %s",
                               tl_catalog_name(self->space->catalog, text));
        }
    }
}

/* What to take from the timestamps that are too large to count in picoseconds. */
static int64_t choose_origin(tl_xspace *space)
{
    int64_t earliest = INT64_MAX;
    for (guint i = 0; i < space->events->len; i++) {
        int64_t timestamp = tl_xevent_line(space, tl_xspace_event(space, i))->timestamp_ns;
        if (timestamp > MAX_RELATIVE_NS)
            earliest = MIN(earliest, timestamp);
    }
    if (earliest == INT64_MAX)
        return 0;
    if (earliest < MIN_WALL_NS)
        return earliest;
    if (space->wall_ns < MIN_WALL_NS)
        space->wall_ns = earliest;
    return space->wall_ns;
}

static void place_in_time(parser *self)
{
    tl_xspace *space = self->space;
    int64_t origin = choose_origin(space);
    guint n_kept = 0;
    for (guint i = 0; i < space->events->len; i++) {
        tl_xevent event = *tl_xspace_event(space, i);
        __int128 ns = tl_xevent_line(space, &event)->timestamp_ns;
        __int128 ps = (ns > MAX_RELATIVE_NS ? ns - origin : ns) * 1000;
        if (is_in_range(ps + event.start) && is_in_range(ps + event.end)) {
            event.start += (int64_t)ps;
            event.end += (int64_t)ps;
            *tl_xspace_event(space, n_kept++) = event;
        }
    }
    self->n_timeless += space->events->len - n_kept;
    g_array_set_size(space->events, n_kept);
    if (self->n_timeless > 0)
        tl_xspace_note(space, "events left out for want of a usable time: %" G_GUINT64_FORMAT,
                       self->n_timeless);
}

static GHashTable *new_metadata_table(void)
{
    return g_hash_table_new_full(tl_int64_hash, g_int64_equal, g_free, NULL);
}

tl_xspace *tl_xspace_parse(const uint8_t *bytes, size_t size, tl_catalog *catalog)
{
#define X(word, text) text,
    static const char *const words[] = {XSPACE_WORDS(X)};
#undef X
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        tl_catalog_intern(catalog, tl_text_of(words[i]));

    tl_xspace *space = g_new(tl_xspace, 1);
    *space = (tl_xspace){
        .catalog = catalog,
        .planes = g_array_new(false, false, sizeof(tl_xplane)),
        .lines = g_array_new(false, false, sizeof(tl_xline)),
        .events = g_array_new(false, false, sizeof(tl_xevent)),
        .stats = g_array_new(false, false, sizeof(tl_event)),
        .hostnames = g_array_new(false, false, sizeof(uint32_t)),
        .texts = g_string_chunk_new(64 << 10),
    };

    g_autoptr(GHashTable) events = new_metadata_table();
    g_autoptr(GHashTable) stats = new_metadata_table();
    parser self = {space, bytes + size,
                   NULL,  events,
                   stats, .repeats_left = FREE_REPEATS + (int64_t)size * REPEATS_A_BYTE};
    read_space(&self, tl_reader_of(bytes, size));
    place_in_time(&self);
    if (self.repeats_left < 0)
        space->damage = g_strdup_printf("the file repeats far more than it holds at byte %td",
                                        self.damage - bytes);
    else if (self.damage) /* a cut may fall inside a number */
        space->damage = g_strdup_printf(
            "the file is %s at byte %td",
            self.end - self.damage <= TL_VARINT_MAX ? "cut short" : "damaged", self.damage - bytes);
    return space;
}
