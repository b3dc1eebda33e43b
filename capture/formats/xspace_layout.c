#include "capture/formats/xspace_layout.h"

#include "capture/formats/xspace_dialect.h"
#include "capture/formats/xspace_schema.h"
#include "capture/hash.h"

typedef struct {
    tl_xwriter_line *line;
    int64_t busy_until;
} lane;

typedef struct {
    tl_xwriter_line *main;
    GQueue lanes; /* the one that has been free for longest is first */
} line_set;

typedef struct {
    line_set spans, ranges, steps;
} track_lines;

struct tl_xlayout {
    tl_xwriter *writer;
    const tl_catalog *catalog;
    bool keeps_stream_names;
    tl_xwriter_plane *host;
    GHashTable *gpus, *ranges; /* planes, by a device's index */
    track_lines *tracks;
};

static tl_xwriter_plane *device_plane(const tl_xlayout *self, GHashTable *planes, int32_t index)
{
    tl_xwriter_plane *plane = g_hash_table_lookup(planes, GINT_TO_POINTER(index));
    if (!plane) {
        g_autofree char *name = g_strdup_printf(
            "%s%d", planes == self->gpus ? XSPACE_GPU_PLANE_PREFIX : XSPACE_OWN_RANGES_PLANE_PREFIX,
            index);
        plane = tl_xwriter_add_plane(self->writer, index, name);
        g_hash_table_insert(planes, GINT_TO_POINTER(index), plane);
    }
    return plane;
}

tl_xlayout *tl_xlayout_new(tl_xwriter *writer, const tl_catalog *catalog, bool keeps_stream_names)
{
    tl_xlayout *self = g_new(tl_xlayout, 1);
    *self = (tl_xlayout){writer,
                         catalog,
                         keeps_stream_names,
                         tl_xwriter_add_plane(writer, 0, XSPACE_HOST_PLANE),
                         g_hash_table_new(tl_direct_hash, NULL),
                         g_hash_table_new(tl_direct_hash, NULL),
                         g_new0(track_lines, catalog->tracks->len)};

    for (guint i = 0; i < catalog->devices->len; i++) {
        const tl_device *device = catalog->devices->pdata[i];
        if (!g_hash_table_contains(self->gpus, GINT_TO_POINTER(device->index)))
            tl_xprof_describe_device(
                tl_xwriter_plane_stats(device_plane(self, self->gpus, device->index)), device);
    }
    return self;
}

void tl_xlayout_free(tl_xlayout *layout)
{
    for (guint i = 0; i < layout->catalog->tracks->len; i++) {
        g_queue_clear_full(&layout->tracks[i].spans.lanes, g_free);
        g_queue_clear_full(&layout->tracks[i].ranges.lanes, g_free);
        g_queue_clear_full(&layout->tracks[i].steps.lanes, g_free);
    }
    g_hash_table_unref(layout->gpus);
    g_hash_table_unref(layout->ranges);
    g_free(layout->tracks);
    g_free(layout);
}

static tl_xwriter_line *add_line(const tl_xlayout *self, tl_xwriter_plane *plane, uint32_t track,
                                 int64_t id, const char *suffix)
{
    const tl_track *about = tl_catalog_track(self->catalog, track);
    const tl_process *process = tl_catalog_process(self->catalog, about->process);
    g_autoptr(GString) name = g_string_new(about->name);
    if (!*about->name || (about->is_device && !self->keeps_stream_names))
        g_string_printf(name, "%s #%" G_GINT64_FORMAT, about->is_device ? "Stream" : "Thread",
                        about->tid);
    if (self->catalog->processes->len > 1)
        g_string_append_printf(name, " of %s %d", process->name, process->pid);
    return tl_xwriter_add_line(plane, id, g_string_append(name, suffix)->str);
}

int64_t tl_xlayout_line_id(tl_xlayout *layout, uint32_t track)
{
    const tl_track *about = tl_catalog_track(layout->catalog, track);
    line_set *lines = &layout->tracks[track].spans;
    if (!lines->main) {
        tl_xwriter_plane *plane =
            about->is_device ? device_plane(layout, layout->gpus, about->device) : layout->host;
        lines->main = add_line(layout, plane, track, about->tid, "");
    }
    return tl_xwriter_line_id(lines->main);
}

/* Returns a lane that has no line yet, if none is free. */
static lane *take_lane(GQueue *lanes, int64_t start, int64_t end)
{
    lane *oldest = g_queue_peek_head(lanes);
    lane *taken = oldest && oldest->busy_until <= start ? g_queue_pop_head(lanes) : g_new0(lane, 1);
    taken->busy_until = MAX(start, end);
    g_queue_push_tail(lanes, taken);
    return taken;
}

tl_xwriter_line *tl_xlayout_place_span(tl_xlayout *layout, const tl_span *span)
{
    const tl_track *about = tl_catalog_track(layout->catalog, span->track);
    int64_t id = tl_xlayout_line_id(layout, span->track);
    line_set *lines = &layout->tracks[span->track].spans;

    if (about->is_device && !tl_is_device_work(span->kind)) {
        lines = &layout->tracks[span->track].ranges;
        if (!lines->main)
            lines->main = add_line(layout, device_plane(layout, layout->ranges, about->device),
                                   span->track, id, "");
    }
    if (!span->is_detached)
        return lines->main;

    lane *taken = take_lane(&lines->lanes, span->start, span->end);
    if (!taken->line)
        taken->line =
            add_line(layout, tl_xwriter_line_plane(lines->main), span->track, id, " (overlapping)");
    return taken->line;
}

tl_xwriter_line *tl_xlayout_place_step(tl_xlayout *layout, const tl_step *step)
{
    lane *taken = take_lane(&layout->tracks[step->track].steps.lanes, step->start, step->end);
    if (!taken->line)
        taken->line = add_line(layout, layout->host, step->track,
                               tl_xlayout_line_id(layout, step->track), " (steps)");
    return taken->line;
}
