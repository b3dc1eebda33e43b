#include "capture/formats/xspace_writer.h"

#include "capture/error.h"
#include "capture/formats/protobuf.h"
#include "capture/formats/xspace_schema.h"
#include "capture/formats/xspace_spool.h"
#include "capture/hash.h"

#define FIRST_SPARE_LINE (1 << 30) /* above any thread id of Linux */

struct tl_xwriter_line {
    int64_t id;
    uint64_t order;
    tl_xwriter_plane *plane;
    tl_buffer head; /* the fields before its events */
    uint64_t events_size;
};

struct tl_xwriter_plane {
    uint32_t order;
    tl_buffer head, tables; /* the fields before its lines, and after them */
    GPtrArray *lines;
    GHashTable *line_ids, *stat_ids, *metadata_ids;
    tl_xwriter *writer;
};

struct tl_xwriter {
    GPtrArray *planes;
    tl_buffer texts;
    tl_xspool *spool;
    uint64_t events_size, max_size;
    int64_t n_spare_lines;
    GError *error;

    /* The event being written. */
    tl_buffer event;
    size_t mark;
    tl_xwriter_line *line;
    tl_xplace place;
};

static void free_line(void *line)
{
    tl_buffer_clear(&((tl_xwriter_line *)line)->head);
    g_free(line);
}

static void free_plane(void *pointer)
{
    tl_xwriter_plane *plane = pointer;
    tl_buffer_clear(&plane->head);
    tl_buffer_clear(&plane->tables);
    g_hash_table_unref(plane->line_ids);
    g_hash_table_unref(plane->stat_ids);
    g_hash_table_unref(plane->metadata_ids);
    g_ptr_array_unref(plane->lines);
    g_free(plane);
}

tl_xwriter *tl_xwriter_new(uint64_t max_size)
{
    tl_xwriter *self = g_new(tl_xwriter, 1);
    *self = (tl_xwriter){g_ptr_array_new_with_free_func(free_plane), .max_size = max_size};
    self->spool = tl_xspool_new(&self->error);
    return self;
}

void tl_xwriter_free(tl_xwriter *writer)
{
    g_ptr_array_unref(writer->planes);
    tl_buffer_clear(&writer->texts);
    tl_buffer_clear(&writer->event);
    g_clear_pointer(&writer->spool, tl_xspool_free);
    g_clear_error(&writer->error);
    g_free(writer);
}

bool tl_xwriter_has_failed(const tl_xwriter *writer)
{
    return writer->error;
}

void tl_xwriter_add_text(tl_xwriter *writer, unsigned field, const char *text)
{
    tl_pb_string(&writer->texts, field, text);
}

tl_xwriter_plane *tl_xwriter_add_plane(tl_xwriter *writer, int64_t id, const char *name)
{
    tl_xwriter_plane *plane = g_new(tl_xwriter_plane, 1);
    *plane = (tl_xwriter_plane){
        .order = writer->planes->len,
        .lines = g_ptr_array_new_with_free_func(free_line),
        .line_ids = g_hash_table_new(tl_int64_hash, g_int64_equal),
        .stat_ids = g_hash_table_new_full(tl_str_hash, g_str_equal, g_free, NULL),
        .metadata_ids = g_hash_table_new(NULL, NULL),
        .writer = writer,
    };
    tl_pb_int(&plane->head, XPLANE_ID, id);
    tl_pb_string(&plane->head, XPLANE_NAME, name);
    g_ptr_array_add(writer->planes, plane);
    return plane;
}

tl_xwriter_line *tl_xwriter_add_line(tl_xwriter_plane *plane, int64_t id, const char *name)
{
    while (tl_xline_is_derived(id) || g_hash_table_contains(plane->line_ids, &id))
        id = FIRST_SPARE_LINE + plane->writer->n_spare_lines++;

    tl_xwriter_line *line = g_new(tl_xwriter_line, 1);
    *line = (tl_xwriter_line){id, (uint64_t)plane->order << 32 | plane->lines->len, plane};
    tl_pb_int(&line->head, XLINE_ID, id);
    tl_pb_string(&line->head, XLINE_NAME, name);
    g_hash_table_add(plane->line_ids, &line->id);
    g_ptr_array_add(plane->lines, line);
    return line;
}

int64_t tl_xwriter_line_id(const tl_xwriter_line *line)
{
    return line->id;
}

tl_xwriter_plane *tl_xwriter_line_plane(const tl_xwriter_line *line)
{
    return line->plane;
}

tl_xstat_list tl_xwriter_plane_stats(tl_xwriter_plane *plane)
{
    return (tl_xstat_list){plane, &plane->head, XPLANE_STAT};
}

/* `more` is any fields besides the id and the name. */
static void add_table_entry(tl_xwriter_plane *plane, unsigned table, uint32_t id, const char *name,
                            const tl_buffer *more)
{
    size_t entry = tl_pb_begin(&plane->tables, table);
    tl_pb_uint(&plane->tables, XMAP_KEY, id);
    size_t value = tl_pb_begin(&plane->tables, XMAP_VALUE);
    tl_pb_uint(&plane->tables, XMETADATA_ID, id);
    tl_pb_string(&plane->tables, XMETADATA_NAME, name);
    tl_put_bytes(&plane->tables, more->data, more->size);
    tl_pb_end(&plane->tables, value);
    tl_pb_end(&plane->tables, entry);
}

static uint32_t stat_id(tl_xwriter_plane *plane, const char *name)
{
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(plane->stat_ids, name));
    if (id == 0) {
        id = g_hash_table_size(plane->stat_ids) + 1;
        g_hash_table_insert(plane->stat_ids, g_strdup(name), GUINT_TO_POINTER(id));
        add_table_entry(plane, XPLANE_STAT_METADATA, id, name, &(tl_buffer){0});
    }
    return id;
}

void tl_xstat_add(tl_xstat_list list, const char *name, const tl_event *value)
{
    size_t mark = tl_pb_begin(list.out, list.field);
    tl_pb_uint(list.out, XSTAT_METADATA_ID, stat_id(list.plane, name));
    if (value->kind >= TL_VALUE_TEXT)
        tl_pb_string(list.out, XSTAT_TEXT, value->text);
    else if (value->kind == TL_VALUE_DOUBLE)
        tl_pb_double(list.out, XSTAT_DOUBLE, value->real);
    else
        tl_pb_uint(list.out, value->kind == TL_VALUE_INT ? XSTAT_INT : XSTAT_UINT, value->bits);
    tl_pb_end(list.out, mark);
}

void tl_xstat_add_int(tl_xstat_list list, const char *name, int64_t value)
{
    tl_xstat_add(list, name, &(tl_event){.integer = value, .kind = TL_VALUE_INT});
}

void tl_xstat_add_text(tl_xstat_list list, const char *name, const char *text)
{
    tl_xstat_add(list, name, &(tl_event){.text = text, .kind = TL_VALUE_TEXT});
}

uint32_t tl_xwriter_find_metadata(const tl_xwriter_plane *plane, uint64_t key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(plane->metadata_ids, GSIZE_TO_POINTER(key)));
}

uint32_t tl_xwriter_add_metadata(tl_xwriter_plane *plane, uint64_t key, const char *name,
                                 const char *display_name, const char *kind)
{
    uint32_t id = g_hash_table_size(plane->metadata_ids) + 1;
    g_hash_table_insert(plane->metadata_ids, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(id));

    tl_auto_buffer more = {0};
    tl_pb_string(&more, XMETADATA_DISPLAY_NAME, display_name);
    tl_xstat_add_text((tl_xstat_list){plane, &more, XMETADATA_STAT}, XSPACE_OWN_KIND, kind);
    add_table_entry(plane, XPLANE_EVENT_METADATA, id, name, &more);
    return id;
}

tl_xstat_list tl_xwriter_begin_event(tl_xwriter *writer, tl_xwriter_line *line, uint32_t metadata,
                                     uint64_t offset_ps, uint64_t duration_ps, uint32_t depth)
{
    writer->line = line;
    writer->place = (tl_xplace){line->order, offset_ps, duration_ps, depth};
    writer->event.size = 0;
    writer->mark = tl_pb_begin(&writer->event, XLINE_EVENT);
    tl_pb_uint(&writer->event, XEVENT_METADATA_ID, metadata);
    tl_pb_uint(&writer->event, XEVENT_OFFSET_PS, offset_ps);
    tl_pb_uint(&writer->event, XEVENT_DURATION_PS, duration_ps);
    return (tl_xstat_list){line->plane, &writer->event, XEVENT_STAT};
}

static bool fits(tl_xwriter *self, uint64_t size)
{
    return size <= self->max_size ||
           tl_fail(&self->error, "an XSpace file holds at most 2 GiB, and this capture needs more; "
                                 "export a part of it with --from, --to, --step or --name");
}

void tl_xwriter_end_event(tl_xwriter *writer)
{
    tl_pb_end(&writer->event, writer->mark);
    if (writer->event.failed)
        g_error("out of memory");

    writer->line->events_size += writer->event.size;
    writer->events_size += writer->event.size;
    if (!writer->error && fits(writer, writer->events_size))
        tl_xspool_add(writer->spool, writer->place, writer->event.data, writer->event.size,
                      &writer->error);
}

/* Stores the key and length that go before a message, and returns their size. */
static size_t store_heading(uint8_t out[static 1 + TL_VARINT_MAX], unsigned field, uint64_t size)
{
    out[0] = (uint8_t)(field << 3 | TL_WIRE_BYTES);
    return (size_t)(tl_store_varint(out + 1, size) - out);
}

static uint64_t with_heading(uint64_t size)
{
    return store_heading((uint8_t[1 + TL_VARINT_MAX]){0}, 0, size) + size;
}

static uint64_t line_size(const tl_xwriter_line *line)
{
    return line->head.size + line->events_size;
}

static uint64_t plane_size(const tl_xwriter_plane *plane)
{
    uint64_t size = plane->head.size + plane->tables.size;
    for (guint i = 0; i < plane->lines->len; i++)
        size += with_heading(line_size(plane->lines->pdata[i]));
    return size;
}

static void write_fields(FILE *file, const tl_buffer *fields)
{
    if (fields->failed)
        g_error("out of memory");
    if (fields->size > 0)
        fwrite(fields->data, 1, fields->size, file);
}

static void open_message(FILE *file, unsigned field, uint64_t size, const tl_buffer *head)
{
    uint8_t heading[1 + TL_VARINT_MAX];
    fwrite(heading, 1, store_heading(heading, field, size), file);
    write_fields(file, head);
}

static bool write_planes(tl_xwriter *self, FILE *file)
{
    for (guint i = 0; i < self->planes->len; i++) {
        const tl_xwriter_plane *plane = self->planes->pdata[i];
        open_message(file, XSPACE_PLANE, plane_size(plane), &plane->head);
        for (guint j = 0; j < plane->lines->len; j++) {
            const tl_xwriter_line *line = plane->lines->pdata[j];
            open_message(file, XPLANE_LINE, line_size(line), &line->head);
            if (!tl_xspool_copy_line(self->spool, line->order, file, &self->error))
                return false;
        }
        write_fields(file, &plane->tables);
    }
    return true;
}

bool tl_xwriter_finish(tl_xwriter *writer, FILE *file, GError **error)
{
    uint64_t size = writer->texts.size;
    for (guint i = 0; i < writer->planes->len; i++)
        size += with_heading(plane_size(writer->planes->pdata[i]));

    if (writer->error || !fits(writer, size) || !tl_xspool_seal(writer->spool, &writer->error) ||
        !write_planes(writer, file)) {
        g_propagate_error(error, g_steal_pointer(&writer->error));
        return false;
    }
    write_fields(file, &writer->texts);
    return true;
}
