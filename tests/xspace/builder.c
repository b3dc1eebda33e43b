#include "tests/xspace/builder.h"

#include "capture/formats/protobuf.h"
#include "tests/support/check.h"

#include <zlib.h>

struct xspace {
    tl_buffer out;
    tl_buffer tables; /* which follow the plane's lines, as in real files */
    size_t plane, line;
    GPtrArray *event_names, *stat_names;
};

xspace *xspace_new(void)
{
    xspace *self = g_new0(xspace, 1);
    self->event_names = g_ptr_array_new_with_free_func(g_free);
    self->stat_names = g_ptr_array_new_with_free_func(g_free);
    return self;
}

void xspace_free(xspace *self)
{
    tl_buffer_clear(&self->out);
    tl_buffer_clear(&self->tables);
    g_ptr_array_unref(self->event_names);
    g_ptr_array_unref(self->stat_names);
    g_free(self);
}

static void end_message(xspace *self, size_t *mark)
{
    if (*mark)
        tl_pb_end(&self->out, *mark);
    *mark = 0;
}

static void end_plane(xspace *self)
{
    end_message(self, &self->line);
    tl_put_bytes(&self->out, self->tables.data, self->tables.size);
    end_message(self, &self->plane);
    self->tables.size = 0;
    g_ptr_array_set_size(self->event_names, 0);
    g_ptr_array_set_size(self->stat_names, 0);
}

/* `rest` holds any further fields of a new entry. */
static uint64_t metadata_id(xspace *self, unsigned table, const char *name, tl_buffer rest)
{
    GPtrArray *names = table == XPLANE_EVENT_METADATA ? self->event_names : self->stat_names;
    guint index;
    if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, &index))
        return index + 1;

    g_ptr_array_add(names, g_strdup(name));
    size_t entry = tl_pb_begin(&self->tables, table);
    tl_pb_uint(&self->tables, XMAP_KEY, names->len);
    size_t value = tl_pb_begin(&self->tables, XMAP_VALUE);
    tl_pb_uint(&self->tables, XMETADATA_ID, names->len);
    tl_pb_string(&self->tables, XMETADATA_NAME, name);
    tl_put_bytes(&self->tables, rest.data, rest.size);
    tl_pb_end(&self->tables, value);
    tl_pb_end(&self->tables, entry);
    return names->len;
}

static uint64_t stat_id(xspace *self, const char *name)
{
    return metadata_id(self, XPLANE_STAT_METADATA, name, (tl_buffer){0});
}

static void put_compressed(tl_buffer *out, const char *text)
{
    uint8_t packed[1024];
    z_stream stream = {(Bytef *)text, (uInt)strlen(text), .next_out = packed,
                       .avail_out = sizeof packed};
    assert_equal(deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);

    size_t mark = tl_pb_begin(out, XSTAT_GZIP);
    tl_put_bytes(out, packed, stream.total_out);
    tl_pb_end(out, mark);
}

static void put_stats(xspace *self, tl_buffer *out, unsigned field, const xstat *stats)
{
    for (const xstat *stat = stats; stat->name; stat++) {
        size_t mark = tl_pb_begin(out, field);
        tl_pb_uint(out, XSTAT_METADATA_ID, stat_id(self, stat->name));
        if (stat->field == XSTAT_REF)
            tl_pb_uint(out, XSTAT_REF, stat_id(self, stat->text));
        else if (stat->field == XSTAT_GZIP)
            put_compressed(out, stat->text);
        else if (stat->field == XSTAT_DOUBLE)
            tl_pb_double(out, XSTAT_DOUBLE, stat->real);
        else if (stat->text)
            tl_pb_string(out, stat->field, stat->text);
        else
            tl_pb_int(out, stat->field, stat->integer);
        tl_pb_end(out, mark);
    }
}

void xspace_hostname(xspace *self, const char *name)
{
    end_plane(self);
    tl_pb_string(&self->out, XSPACE_HOSTNAME, name);
}

void xspace_plane(xspace *self, const char *name, const xstat *stats)
{
    end_plane(self);
    self->plane = tl_pb_begin(&self->out, XSPACE_PLANE);
    tl_pb_string(&self->out, XPLANE_NAME, name);
    put_stats(self, &self->out, XPLANE_STAT, stats);
}

void xspace_line(xspace *self, int64_t id, const char *name, int64_t timestamp_ns)
{
    end_message(self, &self->line);
    self->line = tl_pb_begin(&self->out, XPLANE_LINE);
    tl_pb_int(&self->out, XLINE_ID, id);
    tl_pb_string(&self->out, XLINE_NAME, name);
    tl_pb_int(&self->out, XLINE_TIMESTAMP_NS, timestamp_ns);
}

void xspace_share_stats(xspace *self, const char *name, const xstat *stats)
{
    tl_auto_buffer fields = {0};
    put_stats(self, &fields, XMETADATA_STAT, stats);
    metadata_id(self, XPLANE_EVENT_METADATA, name, fields);
}

void xspace_event(xspace *self, const char *name, int64_t offset_ps, int64_t duration_ps,
                  const xstat *stats)
{
    size_t mark = tl_pb_begin(&self->out, XLINE_EVENT);
    tl_pb_uint(&self->out, XEVENT_METADATA_ID,
               metadata_id(self, XPLANE_EVENT_METADATA, name, (tl_buffer){0}));
    tl_pb_int(&self->out, XEVENT_OFFSET_PS, offset_ps);
    tl_pb_int(&self->out, XEVENT_DURATION_PS, duration_ps);
    put_stats(self, &self->out, XEVENT_STAT, stats);
    tl_pb_end(&self->out, mark);
}

GBytes *xspace_bytes(xspace *self)
{
    end_plane(self);
    return g_bytes_new(self->out.data, self->out.size);
}

void xspace_save(xspace *self, const char *path)
{
    end_plane(self);
    cr_assert(g_file_set_contents(path, (char *)self->out.data, (gssize)self->out.size, NULL));
}
