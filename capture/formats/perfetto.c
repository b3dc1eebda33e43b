/* Perfetto has no whole slices, only begins and ends, and breaks ties in time by the order in the
 * file. So each track is written in the order in which the walk announces it. */
#include "capture/formats/flows.h"
#include "capture/formats/perfetto_tracks.h"
#include "capture/formats/viewer.h"
#include "capture/hash.h"

#include <inttypes.h>

typedef struct {
    const tl_source *source;
    tl_packets packets;
    tl_buffer *out;
    tl_perfetto_tracks *tracks;
    int64_t origin_ns; /* since Perfetto takes no negative times */
    GArray *flows, *is_interned;
    GHashTable *with_late_args; /* the ids of open spans */
} exporter;

static void put_interned(exporter *self, unsigned table, uint32_t index, const char *text)
{
    size_t mark = tl_pb_begin(self->out, table);
    tl_pb_uint(self->out, INTERNED_ID, index + 1);
    tl_pb_string(self->out, INTERNED_TEXT, text);
    tl_pb_end(self->out, mark);
}

static void start_sequence(exporter *self)
{
    tl_packet_begin(&self->packets, FLAG_STATE_CLEARED, PACKET_INTERNED_DATA);
    for (tl_span_kind kind = 0; kind < TL_KIND_COUNT; kind++)
        put_interned(self, INTERNED_CATEGORIES, kind, tl_span_kind_name(kind));
    tl_packet_end(&self->packets, TL_PACKET_NO_TIME);
}

static void intern_name(exporter *self, uint32_t name)
{
    bool *is_interned = TL_ELEMENT(self->is_interned, bool, name);
    if (*is_interned)
        return;

    *is_interned = true;
    tl_packet_begin(&self->packets, 0, PACKET_INTERNED_DATA);
    put_interned(self, INTERNED_EVENT_NAMES, name,
                 tl_catalog_span_name(self->source->catalog, name));
    tl_packet_end(&self->packets, TL_PACKET_NO_TIME);
}

static inline void begin_event(exporter *self, unsigned flags, uint64_t track, unsigned type)
{
    tl_packet_begin(&self->packets, flags, PACKET_TRACK_EVENT);
    tl_pb_uint(self->out, EVENT_TYPE, type);
    tl_pb_uint(self->out, EVENT_TRACK, track);
}

static inline void end_event(exporter *self, int64_t time)
{
    int64_t ns = tl_source_ns(self->source, time) - self->origin_ns;
    tl_packet_end(&self->packets, MAX(ns, 0));
}

static void begin_named_event(exporter *self, uint64_t track, unsigned type, const char *category,
                              const char *name)
{
    begin_event(self, 0, track, type);
    tl_pb_string(self->out, EVENT_CATEGORY, category);
    tl_pb_string(self->out, EVENT_NAME, name);
}

static void put_annotation(exporter *self, const char *key, tl_event value)
{
    size_t mark = tl_pb_begin(self->out, EVENT_ANNOTATION);
    tl_pb_string(self->out, ANNOTATION_NAME, key);
    if (value.kind >= TL_VALUE_TEXT)
        tl_pb_string(self->out, ANNOTATION_STRING, value.text);
    else if (value.kind == TL_VALUE_DOUBLE)
        tl_pb_double(self->out, ANNOTATION_DOUBLE, value.real);
    else
        tl_pb_uint(self->out, value.kind == TL_VALUE_INT ? ANNOTATION_INT : ANNOTATION_UINT,
                   value.bits);
    tl_pb_end(self->out, mark);
}

static tl_event text_value(const char *text)
{
    return (tl_event){.kind = TL_VALUE_TEXT, .text = text};
}

static tl_event integer_value(int64_t integer)
{
    return (tl_event){.kind = TL_VALUE_INT, .integer = integer};
}

static void put_args(exporter *self, const tl_span *span)
{
    for (uint32_t i = 0; i < span->n_args; i++)
        put_annotation(self, tl_catalog_span_name(self->source->catalog, span->args[i].name),
                       span->args[i]);
}

static void put_flows(exporter *self, const tl_span *span)
{
    size_t count;
    const tl_flow_end *ends = tl_flows_at(self->flows, span->id, &count);
    for (size_t i = 0; i < count; i++)
        tl_pb_fixed64(self->out, tl_flow_is_start(&ends[i]) ? EVENT_FLOW : EVENT_TERMINATING_FLOW,
                      ends[i].arrow);
}

static void put_begin(exporter *self, uint64_t track, unsigned type, const tl_span *span)
{
    const char *category = tl_span_category(self->source->catalog, span);
    intern_name(self, span->name);

    begin_event(self, FLAG_NEEDS_STATE, track, type);
    tl_pb_uint(self->out, EVENT_NAME_ID, span->name + 1);
    if (category)
        tl_pb_string(self->out, EVENT_CATEGORY, category);
    else
        tl_pb_uint(self->out, EVENT_CATEGORY_ID, span->kind + 1);
    put_args(self, span);
    if (span->kind != TL_KIND_HOST)
        put_flows(self, span);
    end_event(self, span->start);
}

/* A slice with no end shows as unfinished. Its late arguments then need an instant of their own. */
static void put_end(exporter *self, uint64_t track, const tl_span *span)
{
    static const char *const excuses[] = {
        [TL_FATE_CUT] = "recording paused before it ended",
        [TL_FATE_LOST] = "its end was lost",
        [TL_FATE_DETACHED] = "it goes on among the overlapping spans",
    };
    bool has_late_args = span->was_announced && span->n_args > 0 &&
                         g_hash_table_remove(self->with_late_args, &span->id);

    if (span->fate != TL_FATE_OPEN) {
        begin_event(self, 0, track, TYPE_END);
    } else if (has_late_args) {
        begin_named_event(self, track, TYPE_INSTANT, "tapline", "tapline: arguments");
        put_annotation(self, "of",
                       text_value(tl_catalog_span_name(self->source->catalog, span->name)));
    } else {
        return;
    }

    if (has_late_args)
        put_args(self, span);
    if (!tl_fate_is_known(span->fate))
        put_annotation(self, "truncated", text_value(excuses[span->fate]));
    end_event(self, span->end);
}

static void on_begin(void *context, const tl_span *span)
{
    exporter *self = context;
    unsigned type = span->kind == TL_KIND_INSTANT ? TYPE_INSTANT : TYPE_BEGIN;
    put_begin(self, tl_perfetto_span_track(self->tracks, span), type, span);
}

static void on_late_arg(void *context, const tl_span *span, const tl_event *arg)
{
    exporter *self = context;
    (void)arg;
    g_hash_table_add(self->with_late_args, g_memdup2(&span->id, sizeof span->id));
}

static void on_span(void *context, const tl_span *span)
{
    exporter *self = context;
    if (!span->was_announced && !tl_fate_is_known(span->fate))
        return;

    uint64_t track = tl_perfetto_span_track(self->tracks, span);
    bool is_instant = span->kind == TL_KIND_INSTANT;
    if (!span->was_announced)
        put_begin(self, track, is_instant ? TYPE_INSTANT : TYPE_BEGIN, span);
    if (!is_instant)
        put_end(self, track, span);
}

static void on_step(void *context, const tl_step *step)
{
    exporter *self = context;
    if (!tl_fate_is_known(step->fate))
        return;

    uint64_t track = tl_perfetto_step_track(self->tracks, step->track);
    g_autofree char *plain = g_strdup_printf("step %" PRId64, step->number);
    begin_named_event(self, track, TYPE_BEGIN, "step",
                      step->name ? tl_catalog_name(self->source->catalog, step->name) : plain);
    put_annotation(self, "step", integer_value(step->number));
    end_event(self, step->start);

    if (step->fate == TL_FATE_FINISHED) {
        begin_event(self, 0, track, TYPE_END);
        end_event(self, step->end);
    }
}

static void on_sample(void *context, const tl_sample *sample)
{
    exporter *self = context;
    const tl_counter *counter = tl_catalog_counter(self->source->catalog, sample->counter);

    begin_event(self, 0, tl_perfetto_counter_track(self->tracks, sample->counter), TYPE_COUNTER);
    if (tl_counter_is_exact(counter))
        tl_pb_int(self->out, EVENT_INT_VALUE, sample->value.integer);
    else
        tl_pb_double(self->out, EVENT_DOUBLE_VALUE, tl_counter_scaled(counter, sample->value));
    end_event(self, sample->time);
}

static void put_mark(exporter *self, uint64_t track, int64_t time, const char *name,
                     const char *key, tl_event value)
{
    begin_named_event(self, track, TYPE_INSTANT, "tapline", name);
    put_annotation(self, key, value);
    end_event(self, time);
}

static void on_loss(void *context, uint32_t track, int64_t time, uint64_t count)
{
    exporter *self = context;
    put_mark(self, tl_perfetto_thread_track(self->tracks, track), time, TL_MARK_LOSS, "count",
             integer_value((int64_t)count));
}

static void on_wait(void *context, uint32_t track, int64_t time, int64_t duration)
{
    exporter *self = context;
    put_mark(self, tl_perfetto_thread_track(self->tracks, track), time, TL_MARK_WAIT, "ns",
             integer_value(tl_source_ns(self->source, duration)));
}

bool tl_export_perfetto(tl_source *source, FILE *file, tl_totals *ret, GError **error)
{
    g_autoptr(GArray) flows = tl_flows_find(source);
    g_autoptr(GArray) is_interned = g_array_new(false, true, sizeof(bool));
    g_autoptr(GHashTable) with_late_args =
        g_hash_table_new_full(tl_int64_hash, g_int64_equal, g_free, NULL);
    const int64_t start = source->header->start_time;

    exporter self = {source, {{file}},    .origin_ns = MIN(tl_source_ns(source, start), 0),
                     flows,  is_interned, with_late_args};
    self.out = &self.packets.out;
    self.tracks = tl_perfetto_tracks_new(source->catalog, &self.packets);

    start_sequence(&self);
    *ret = tl_walk_into(&self.packets.sink, source,
                        &(tl_visitor){on_span, on_step, on_sample, on_loss, on_wait,
                                      .context = &self, on_begin, on_late_arg});
    if (source->damage)
        put_mark(&self, tl_perfetto_new_global_track(self.tracks, "tapline"),
                 MAX(ret->last_time, start), TL_MARK_DAMAGE, "because", text_value(source->damage));

    tl_perfetto_tracks_finish(self.tracks);
    tl_packets_flush(&self.packets);
    tl_buffer_clear(self.out);
    return tl_sink_check(&self.packets.sink, error);
}
