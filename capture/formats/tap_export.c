/* With no filter, batches are copied as they are. With one, what the walk visits is turned back
 * into events, which on each track must be in the order of time. */
#include "capture/formats/export.h"

#include "capture/tap_writer.h"

enum {
    BATCH_EVENTS = 1024
};

typedef struct {
    int64_t time;    /* of the last event written */
    GSequence *ends; /* of detached spans that are due later: tl_event, by time */
} track_state;

typedef struct {
    tl_tap_input *input;
    GPtrArray *tracks;

    uint32_t track; /* of the batch in the making */
    size_t n_events;
    tl_event events[BATCH_EVENTS];
} exporter;

static void free_track(void *pointer)
{
    g_sequence_free(((track_state *)pointer)->ends);
    g_free(pointer);
}

static track_state *track_of(exporter *self, uint32_t id)
{
    while (id >= self->tracks->len) {
        track_state fresh = {INT64_MIN, g_sequence_new(g_free)};
        g_ptr_array_add(self->tracks, g_memdup2(&fresh, sizeof fresh));
    }
    return self->tracks->pdata[id];
}

static void flush(exporter *self)
{
    tl_tap_input_write(self->input, &(tl_batch){self->track, self->events, self->n_events});
    self->n_events = 0;
}

static void append(exporter *self, uint32_t track, tl_event event)
{
    if (track != self->track || self->n_events == BATCH_EVENTS)
        flush(self);
    self->track = track;
    self->events[self->n_events++] = event;
    if (tl_event_has_text(&event)) /* which is only borrowed */
        flush(self);
}

static void catch_up(exporter *self, uint32_t id, int64_t time)
{
    track_state *track = track_of(self, id);
    while (!g_sequence_is_empty(track->ends)) {
        GSequenceIter *first = g_sequence_get_begin_iter(track->ends);
        const tl_event *end = g_sequence_get(first);
        if (end->time > time)
            break;
        append(self, id, *end);
        g_sequence_remove(first);
    }
    track->time = time;
}

static void put(exporter *self, uint32_t track, tl_event event)
{
    if (tl_event_has_time(&event))
        catch_up(self, track, event.time);
    append(self, track, event);
}

static void put_begin(void *self, const tl_span *span)
{
    put(self, span->track,
        (tl_event){{span->start}, {span->name}, TL_EVENT_BEGIN, (uint16_t)span->kind});
    for (uint32_t i = 0; i < span->n_args; i++)
        put(self, span->track, span->args[i]);
}

static void put_late_arg(void *self, const tl_span *span, const tl_event *arg)
{
    put(self, span->track, *arg);
}

static int compare_times(const void *a, const void *b, void *unused)
{
    (void)unused;
    return TL_ORDER(((const tl_event *)a)->time, ((const tl_event *)b)->time);
}

/* Whichever of its two tracks was read last has not yet gone past its end. */
static void put_detached_end(exporter *self, const tl_span *span)
{
    tl_event end = {{span->end}, {span->async}, TL_EVENT_ASYNC_END};
    uint32_t id = track_of(self, span->track)->time <= span->end ? span->track : span->end_track;
    g_sequence_insert_sorted(track_of(self, id)->ends, g_memdup2(&end, sizeof end), compare_times,
                             NULL);
}

static void put_span(void *context, const tl_span *span)
{
    exporter *self = context;
    if (span->is_detached) {
        if (span->fate == TL_FATE_FINISHED)
            put_detached_end(self, span);
        return;
    }

    if (!span->was_announced)
        put_begin(self, span);
    switch (span->fate) {
    case TL_FATE_FINISHED:
        put(self, span->track, (tl_event){.type = TL_EVENT_END, .time = span->end});
        break;
    case TL_FATE_DETACHED:
        put(self, span->track, (tl_event){.type = TL_EVENT_DETACH, .async = span->async});
        break;
    case TL_FATE_LOST:
        put(self, span->track, (tl_event){.type = TL_EVENT_LOST_END});
        break;
    case TL_FATE_CUT: /* the first takes those around it along */
        put(self, span->track, (tl_event){.type = TL_EVENT_CUT});
        break;
    case TL_FATE_OPEN:
        break;
    }
}

static void put_step_begin(void *self, const tl_step *step)
{
    put(self, step->track, (tl_event){.type = TL_EVENT_STEP_BEGIN, .time = step->start});
    put(self, step->track, (tl_event){{step->number}, {step->name}, TL_EVENT_STEP_NUMBER});
}

static void put_step_end(void *self, const tl_step *step)
{
    if (step->fate == TL_FATE_FINISHED)
        put(self, step->track, (tl_event){.type = TL_EVENT_STEP_END, .time = step->end});
    else if (step->fate == TL_FATE_CUT)
        put(self, step->track, (tl_event){.type = TL_EVENT_CUT});
}

static void put_sample(void *context, const tl_sample *sample)
{
    const exporter *self = context;
    tl_tap_input_write(self->input, &(tl_batch){.samples = sample, .n_samples = 1});
}

static void put_loss(void *context, uint32_t track, int64_t time, uint64_t count)
{
    exporter *self = context;
    const tl_event *last = self->n_events > 0 ? &self->events[self->n_events - 1] : NULL;
    (void)time;

    /* A lost end is visited as a span and then as a loss, but counts for itself. */
    bool is_counted = last && last->type == TL_EVENT_LOST_END && self->track == track;
    put(self, track, (tl_event){.type = TL_EVENT_LOSS, .bits = count - is_counted});
}

static void put_wait(void *self, uint32_t track, int64_t time, int64_t duration)
{
    (void)time;
    put(self, track, (tl_event){.type = TL_EVENT_WAIT, .integer = duration});
}

static tl_totals write_what_passes(tl_source *source, tl_tap_input *input)
{
    g_autoptr(GPtrArray) tracks = g_ptr_array_new_with_free_func(free_track);
    exporter self = {input, tracks};
    tl_totals totals =
        tl_walk(source, &(tl_visitor){put_span, put_step_end, put_sample, put_loss, put_wait,
                                      .context = &self, put_begin, put_late_arg, put_step_begin});

    for (uint32_t id = 0; id < tracks->len; id++)
        catch_up(&self, id, INT64_MAX);
    flush(&self);
    return totals;
}

static void copy_batch(void *input, const tl_batch *batch)
{
    tl_tap_input_copy(input, batch);
}

static tl_totals write_all(tl_source *source, tl_tap_input *input)
{
    tl_totals totals = tl_walk(source, &(tl_visitor){.batch = copy_batch, .context = input});
    tl_tap_input_copy(input, &(tl_batch){0}); /* for the last definitions */
    return totals;
}

bool tl_export_tap(tl_source *source, FILE *file, tl_totals *ret, GError **error)
{
    g_autoptr(tl_tap_writer) writer = tl_tap_writer_new(fileno(file), source->header);
    tl_tap_input *input = tl_tap_input_new(writer, source->catalog);
    *ret = source->filter ? write_what_passes(source, input) : write_all(source, input);
    tl_tap_input_close(input, 0);

    tl_ending damaged = TL__ENDING__INIT;
    damaged.damage = source->damage;
    return tl_tap_writer_finish(writer, source->ending ? source->ending : &damaged, error);
}
