#include "capture/formats/perfetto.h"

#include "capture/formats/protobuf.h"

/* Field numbers and values, from Perfetto's trace_packet.proto and what it imports. */
enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK_DESCRIPTOR = 60,
    FLAG_STATE_CLEARED = 1,
    FLAG_NEEDS_STATE = 2,

    INTERNED_EVENT_NAMES = 2,
    INTERNED_ID = 1,
    INTERNED_TEXT = 2,

    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,
    COUNTER_UNIT_NAME = 6,

    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_NAME = 23,
    EVENT_INT_VALUE = 30,
    EVENT_DOUBLE_VALUE = 44,
    TYPE_BEGIN = 1,
    TYPE_END = 2,
    TYPE_INSTANT = 3,
    TYPE_COUNTER = 4,

    ANNOTATION_UINT = 3,
    ANNOTATION_INT = 4,
    ANNOTATION_DOUBLE = 5,
    ANNOTATION_STRING = 6,
    ANNOTATION_NAME = 10,
};

enum {
    WRITE_BYTES = 256 << 10
};

typedef struct {
    uint64_t uuid, steps_uuid;
    uint32_t n_begun; /* how many of the open spans have had their begins written */
} thread_state;

/* Slices on one track must nest, so detached spans go to the first of these that is free. */
typedef struct {
    uint64_t uuid;
    int64_t busy_until;
} lane;

typedef struct {
    uint64_t uuid;
    GSequence *lanes; /* by busy_until */
} process_state;

typedef struct {
    tl_source *source;
    FILE *file;
    tl_buffer out;
    size_t packet, body; /* the marks of what is open */
    uint64_t n_uuids;
    GArray *processes, *threads, *counter_uuids, *is_interned;
} exporter;

static void *element(GArray *array, uint32_t index)
{
    if (tl_unlikely(index >= array->len))
        g_array_set_size(array, index + 1);
    return array->data + (size_t)index * g_array_get_element_size(array);
}

static void write_out(exporter *self)
{
    if (self->out.failed)
        g_error("out of memory");
    fwrite(self->out.data, 1, self->out.size, self->file);
    self->out.size = 0;
}

static void begin_packet(exporter *self, unsigned flags)
{
    self->packet = tl_pb_begin(&self->out, TRACE_PACKET);
    tl_pb_uint(&self->out, PACKET_SEQUENCE_ID, 1);
    if (flags)
        tl_pb_uint(&self->out, PACKET_SEQUENCE_FLAGS, flags);
}

static void end_packet(exporter *self)
{
    tl_pb_end(&self->out, self->body);
    tl_pb_end(&self->out, self->packet);
    if (self->out.size >= WRITE_BYTES)
        write_out(self);
}

static uint64_t begin_descriptor(exporter *self, uint64_t uuid)
{
    begin_packet(self, 0);
    self->body = tl_pb_begin(&self->out, PACKET_TRACK_DESCRIPTOR);
    uuid = uuid ? uuid : ++self->n_uuids;
    tl_pb_uint(&self->out, TRACK_UUID, uuid);
    return uuid;
}

static process_state *process_of(exporter *self, uint32_t id)
{
    process_state *state = element(self->processes, id);
    if (state->uuid)
        return state;

    const tl_process *process = tl_catalog_process(self->source->catalog, id);
    *state = (process_state){begin_descriptor(self, 0), g_sequence_new(g_free)};
    size_t mark = tl_pb_begin(&self->out, TRACK_PROCESS);
    tl_pb_int(&self->out, PROCESS_PID, process->pid);
    tl_pb_string(&self->out, PROCESS_NAME, process->name);
    tl_pb_end(&self->out, mark);
    end_packet(self);
    return state;
}

/* Leaves the descriptor open. */
static uint64_t begin_child_track(exporter *self, uint32_t process, const char *name)
{
    uint64_t parent = process_of(self, process)->uuid, uuid = begin_descriptor(self, 0);
    tl_pb_uint(&self->out, TRACK_PARENT, parent);
    tl_pb_string(&self->out, TRACK_NAME, name);
    return uuid;
}

static void describe_thread(exporter *self, uint32_t id, thread_state *state)
{
    const tl_track *track = tl_catalog_track(self->source->catalog, id);
    process_of(self, track->process);

    state->uuid = begin_descriptor(self, state->uuid);
    size_t mark = tl_pb_begin(&self->out, TRACK_THREAD);
    tl_pb_int(&self->out, THREAD_PID,
              tl_catalog_process(self->source->catalog, track->process)->pid);
    tl_pb_int(&self->out, THREAD_TID, track->tid);
    if (*track->name)
        tl_pb_string(&self->out, THREAD_NAME, track->name);
    tl_pb_end(&self->out, mark);
    end_packet(self);
}

static thread_state *thread_of(exporter *self, uint32_t id)
{
    thread_state *state = element(self->threads, id);
    if (tl_unlikely(!state->uuid))
        describe_thread(self, id, state);
    return state;
}

static void open_event(exporter *self, uint64_t track, unsigned type, int64_t time)
{
    int64_t ns = tl_source_ns(self->source, time);
    tl_pb_int(&self->out, PACKET_TIMESTAMP, MAX(ns, 0));
    self->body = tl_pb_begin(&self->out, PACKET_TRACK_EVENT);
    tl_pb_uint(&self->out, EVENT_TYPE, type);
    tl_pb_uint(&self->out, EVENT_TRACK, track);
}

static void begin_event(exporter *self, uint64_t track, unsigned type, int64_t time)
{
    begin_packet(self, 0);
    open_event(self, track, type, time);
}

static void begin_named_event(exporter *self, uint64_t track, unsigned type, int64_t time,
                              uint32_t name)
{
    bool *is_interned = element(self->is_interned, name);
    begin_packet(self, FLAG_NEEDS_STATE);
    if (!*is_interned) {
        size_t data = tl_pb_begin(&self->out, PACKET_INTERNED_DATA);
        size_t entry = tl_pb_begin(&self->out, INTERNED_EVENT_NAMES);
        tl_pb_uint(&self->out, INTERNED_ID, name + 1);
        tl_pb_string(&self->out, INTERNED_TEXT, tl_catalog_span_name(self->source->catalog, name));
        tl_pb_end(&self->out, entry);
        tl_pb_end(&self->out, data);
        *is_interned = true;
    }
    open_event(self, track, type, time);
    tl_pb_uint(&self->out, EVENT_NAME_ID, name + 1);
}

static void put_annotation(exporter *self, const char *key, const tl_event *arg)
{
    size_t mark = tl_pb_begin(&self->out, EVENT_ANNOTATION);
    tl_pb_string(&self->out, ANNOTATION_NAME, key);
    if (arg->kind >= TL_VALUE_TEXT)
        tl_pb_string(&self->out, ANNOTATION_STRING, arg->text);
    else if (arg->kind == TL_VALUE_DOUBLE)
        tl_pb_double(&self->out, ANNOTATION_DOUBLE, arg->real);
    else
        tl_pb_uint(&self->out, arg->kind == TL_VALUE_INT ? ANNOTATION_INT : ANNOTATION_UINT,
                   arg->bits);
    tl_pb_end(&self->out, mark);
}

static void put_args(exporter *self, const tl_span *span)
{
    for (uint32_t i = 0; i < span->n_args; i++)
        put_annotation(self, tl_catalog_span_name(self->source->catalog, span->args[i].name),
                       &span->args[i]);
}

/* `args_of` may be NULL. A slice with no end shows as unfinished. */
static void put_end(exporter *self, uint64_t track, tl_fate fate, int64_t time,
                    const tl_span *args_of)
{
    static const char *const excuses[] = {
        [TL_FATE_CUT] = "recording paused before it ended",
        [TL_FATE_LOST] = "its end was lost",
        [TL_FATE_DETACHED] = "it goes on among the detached spans",
    };
    if (fate == TL_FATE_OPEN)
        return;

    begin_event(self, track, TYPE_END, time);
    if (args_of)
        put_args(self, args_of);
    if (fate != TL_FATE_FINISHED)
        put_annotation(self, "truncated",
                       &(tl_event){.kind = TL_VALUE_TEXT, .text = excuses[fate]});
    end_packet(self);
}

static void put_whole_slice(exporter *self, uint64_t track, const tl_span *span)
{
    bool is_instant = span->kind == TL_KIND_INSTANT;
    begin_named_event(self, track, is_instant ? TYPE_INSTANT : TYPE_BEGIN, span->start, span->name);
    put_args(self, span);
    end_packet(self);
    if (!is_instant)
        put_end(self, track, span->fate, span->end, NULL);
}

static int compare_lanes(const void *a, const void *b, void *unused)
{
    int64_t left = ((const lane *)a)->busy_until, right = ((const lane *)b)->busy_until;
    (void)unused;
    return (left > right) - (left < right);
}

static uint64_t take_lane(exporter *self, const tl_span *span)
{
    uint32_t process = tl_catalog_track(self->source->catalog, span->track)->process;
    GSequence *lanes = process_of(self, process)->lanes;
    GSequenceIter *first = g_sequence_get_begin_iter(lanes);

    if (g_sequence_iter_is_end(first) ||
        ((lane *)g_sequence_get(first))->busy_until > span->start) {
        lane fresh = {begin_child_track(self, process, "detached spans")};
        end_packet(self);
        first = g_sequence_prepend(lanes, g_memdup2(&fresh, sizeof fresh));
    }

    lane *taken = g_sequence_get(first);
    taken->busy_until = span->fate == TL_FATE_OPEN ? INT64_MAX : span->end;
    g_sequence_sort_changed(first, compare_lanes, NULL);
    return taken->uuid;
}

/* Spans come as they end, but Perfetto breaks ties in time by the order in the file. So a span's
 * begin is written just ahead of its first child's. */
static void put_span(void *context, const tl_span *span)
{
    exporter *self = context;
    if (span->is_detached) {
        put_whole_slice(self, take_lane(self, span), span);
        return;
    }

    thread_state *thread = thread_of(self, span->track);
    if (thread->n_begun > span->depth) {
        put_end(self, thread->uuid, span->fate, span->end, span);
    } else if (span->fate == TL_FATE_FINISHED || span->fate == TL_FATE_OPEN) {
        for (uint32_t i = thread->n_begun; i < span->depth; i++) {
            const tl_frame *parent = &span->parents[i];
            if (!tl_frame_is_shown(parent))
                continue;
            begin_named_event(self, thread->uuid, TYPE_BEGIN, parent->start, parent->name);
            end_packet(self);
        }
        put_whole_slice(self, thread->uuid, span);
    } else {
        return;
    }

    /* Hidden parents are never visited, so they must not count as begun. */
    thread->n_begun = span->depth;
    while (thread->n_begun > 0 && !tl_frame_is_shown(&span->parents[thread->n_begun - 1]))
        thread->n_begun--;
}

static void put_step(void *context, const tl_step *step)
{
    exporter *self = context;
    if (step->fate != TL_FATE_FINISHED && step->fate != TL_FATE_OPEN)
        return;

    thread_state *thread = thread_of(self, step->track);
    if (!thread->steps_uuid) {
        const tl_track *track = tl_catalog_track(self->source->catalog, step->track);
        g_autofree char *title =
            g_strdup_printf("steps of %s %" G_GINT64_FORMAT, track->name, track->tid);
        thread->steps_uuid = begin_child_track(self, track->process, title);
        end_packet(self);
    }

    char name[32];
    g_snprintf(name, sizeof name, "step %" G_GINT64_FORMAT, step->number);
    begin_event(self, thread->steps_uuid, TYPE_BEGIN, step->start);
    tl_pb_string(&self->out, EVENT_NAME, name);
    end_packet(self);
    put_end(self, thread->steps_uuid, step->fate, step->end, NULL);
}

static void put_sample(void *context, const tl_sample *sample)
{
    exporter *self = context;
    const tl_counter *counter = tl_catalog_counter(self->source->catalog, sample->counter);
    uint64_t *uuid = element(self->counter_uuids, sample->counter);

    if (!*uuid) {
        g_autofree char *title = tl_counter_title(counter);
        *uuid = begin_child_track(self, counter->process, title);
        size_t mark = tl_pb_begin(&self->out, TRACK_COUNTER);
        if (*counter->units)
            tl_pb_string(&self->out, COUNTER_UNIT_NAME, counter->units);
        tl_pb_end(&self->out, mark);
        end_packet(self);
    }

    begin_event(self, *uuid, TYPE_COUNTER, sample->time);
    if (tl_counter_is_exact(counter))
        tl_pb_int(&self->out, EVENT_INT_VALUE, sample->value.integer);
    else
        tl_pb_double(&self->out, EVENT_DOUBLE_VALUE, tl_counter_scaled(counter, sample->value));
    end_packet(self);
}

static void put_marker(exporter *self, uint32_t track, int64_t time, const char *name,
                       const char *key, int64_t value)
{
    begin_event(self, thread_of(self, track)->uuid, TYPE_INSTANT, time);
    tl_pb_string(&self->out, EVENT_NAME, name);
    put_annotation(self, key, &(tl_event){.kind = TL_VALUE_INT, .integer = value});
    end_packet(self);
}

static void put_loss(void *context, uint32_t track, int64_t time, uint64_t count)
{
    put_marker(context, track, time, "tapline: events lost", "count", (int64_t)count);
}

static void put_wait(void *context, uint32_t track, int64_t time, int64_t duration)
{
    const exporter *self = context;
    put_marker(context, track, time, "tapline: waited for the daemon", "ns",
               tl_source_ns(self->source, duration));
}

static void clear_process(void *pointer)
{
    g_clear_pointer(&((process_state *)pointer)->lanes, g_sequence_free);
}

bool tl_export_perfetto(tl_source *source, FILE *file, tl_totals *ret, GError **error)
{
    (void)error;
    g_autoptr(GArray) processes = g_array_new(false, true, sizeof(process_state));
    g_autoptr(GArray) threads = g_array_new(false, true, sizeof(thread_state));
    g_autoptr(GArray) counter_uuids = g_array_new(false, true, sizeof(uint64_t));
    g_autoptr(GArray) is_interned = g_array_new(false, true, sizeof(bool));
    exporter self = {source, file, .processes = processes, threads, counter_uuids, is_interned};
    g_array_set_clear_func(processes, clear_process);

    begin_packet(&self, FLAG_STATE_CLEARED);
    self.body = tl_pb_begin(&self.out, PACKET_INTERNED_DATA);
    end_packet(&self);

    *ret = tl_walk(source, &(tl_visitor){put_span, put_step, put_sample, put_loss, put_wait,
                                         .context = &self});

    /* A thread may have been renamed since it was first described. */
    for (uint32_t id = 0; id < threads->len; id++)
        if (g_array_index(threads, thread_state, id).uuid)
            describe_thread(&self, id, element(threads, id));

    write_out(&self);
    tl_buffer_clear(&self.out);
    return true;
}
