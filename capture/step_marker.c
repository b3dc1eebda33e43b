#include "capture/step_marker.h"

#include "capture/filter.h"

enum {
    MOST_EVENTS_FOR_ONE = 4
};

typedef struct {
    uint64_t depth;
    uint64_t step_depth; /* of the span that is the step, from 1; or 0 */
} track_state;

struct tl_step_marker {
    const tl_catalog *catalog;
    char *glob;
    GArray *verdicts, *tracks, *events;
    int64_t n_steps;
    GArray *numbers; /* int64_t: what to call the first steps, in place of their count */
};

tl_step_marker *tl_step_marker_new(const tl_catalog *catalog, const char *glob)
{
    tl_step_marker *self = g_new(tl_step_marker, 1);
    *self = (tl_step_marker){catalog,
                             g_strdup(glob),
                             g_array_new(false, true, 1),
                             g_array_new(false, true, sizeof(track_state)),
                             g_array_new(false, false, sizeof(tl_event)),
                             .numbers = g_array_new(false, false, sizeof(int64_t))};
    return self;
}

void tl_step_marker_free(tl_step_marker *marker)
{
    g_free(marker->glob);
    g_array_unref(marker->verdicts);
    g_array_unref(marker->tracks);
    g_array_unref(marker->events);
    g_array_unref(marker->numbers);
    g_free(marker);
}

static bool starts_step(tl_step_marker *self, const track_state *track, const tl_event *event)
{
    return event->type == TL_EVENT_BEGIN && track->step_depth == 0 &&
           (event->kind == TL_KIND_HOST || event->kind == TL_KIND_API) &&
           tl_glob_passes(self->glob, self->verdicts, event->name,
                          tl_catalog_span_name(self->catalog, event->name));
}

static int64_t next_number(tl_step_marker *self)
{
    int64_t count = self->n_steps++;
    return count < self->numbers->len ? g_array_index(self->numbers, int64_t, count) : count;
}

/* Returns the end of what it wrote. */
static tl_event *mark(tl_step_marker *self, track_state *track, const tl_event *event,
                      tl_event *out)
{
    if (starts_step(self, track, event)) {
        track->step_depth = track->depth + 1;
        *out++ = (tl_event){.type = TL_EVENT_STEP_BEGIN, .time = event->time};
        *out++ = (tl_event){{next_number(self)}, {event->name}, TL_EVENT_STEP_NUMBER};
    }

    switch (event->type) {
    case TL_EVENT_STEP_BEGIN:
    case TL_EVENT_STEP_NUMBER:
    case TL_EVENT_STEP_END:
        return out;
    case TL_EVENT_BEGIN:
    case TL_EVENT_LOST_BEGIN:
        track->depth++;
        break;
    case TL_EVENT_END:
    case TL_EVENT_LOST_END:
    case TL_EVENT_DETACH:
        track->depth -= track->depth > 0;
        break;
    case TL_EVENT_CUT:
    case TL_EVENT_TRACK_END:
        *track = (track_state){0};
        break;
    default:
        break;
    }

    *out++ = *event;
    if (track->depth < track->step_depth) {
        track->step_depth = 0;
        if (event->type == TL_EVENT_END)
            *out++ = (tl_event){.type = TL_EVENT_STEP_END, .time = event->time};
    }
    return out;
}

tl_batch tl_step_marker_apply(tl_step_marker *marker, const tl_batch *batch)
{
    if (batch->n_events == 0)
        return *batch;

    g_array_set_size(marker->tracks, MAX(marker->tracks->len, batch->track + 1));
    g_array_set_size(marker->events, (guint)batch->n_events * MOST_EVENTS_FOR_ONE);
    track_state *track = &g_array_index(marker->tracks, track_state, batch->track);
    tl_event *first = (tl_event *)marker->events->data, *out = first;

    for (size_t i = 0; i < batch->n_events; i++)
        out = mark(marker, track, &batch->events[i], out);
    return (tl_batch){batch->track, first, (size_t)(out - first),
                      .position = batch->position * MOST_EVENTS_FOR_ONE, batch->since};
}

/* It shares the header and catalog of the source inside it, which never gets a hint to skip:
 * numbers would depend on what was read. */
typedef struct {
    tl_source source;
    tl_source *inner;
    tl_step_marker *marker;
} marked_source;

static bool next_marked(tl_source *source, tl_batch *ret)
{
    marked_source *self = (marked_source *)source;
    tl_batch batch;

    self->inner->on_progress = source->on_progress;
    while (self->inner->next(self->inner, &batch)) {
        *ret = tl_step_marker_apply(self->marker, &batch);
        if (ret->n_events + ret->n_samples > 0)
            return true;
    }
    source->ending = self->inner->ending;
    source->damage = self->inner->damage;
    return false;
}

static void rewind_marked(tl_source *source)
{
    marked_source *self = (marked_source *)source;
    self->inner->rewind(self->inner);
    self->marker->n_steps = 0;
    g_array_set_size(self->marker->tracks, 0);
}

static void free_marked(tl_source *source)
{
    marked_source *self = (marked_source *)source;
    tl_step_marker_free(self->marker);
    tl_source_free(self->inner);
    g_free(self);
}

typedef struct {
    int64_t time;
    guint count; /* of the steps read before it */
} step_start;

static int compare_starts(const void *a, const void *b)
{
    return TL_ORDER(((const step_start *)a)->time, ((const step_start *)b)->time);
}

/* Threads are stored a block at a time, so the order of reading is not that of time. */
static void number_by_start(marked_source *self)
{
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(step_start));
    tl_batch batch;

    rewind_marked(&self->source);
    while (next_marked(&self->source, &batch))
        for (size_t i = 0; i < batch.n_events; i++)
            if (batch.events[i].type == TL_EVENT_STEP_BEGIN)
                g_array_append_vals(starts, &(step_start){batch.events[i].time, starts->len}, 1);
    rewind_marked(&self->source);

    g_array_sort(starts, compare_starts);
    GArray *numbers = g_array_set_size(self->marker->numbers, starts->len);
    for (guint rank = 0; rank < starts->len; rank++)
        g_array_index(numbers, int64_t, g_array_index(starts, step_start, rank).count) = rank;
}

tl_source *tl_source_with_steps(tl_source *source, const char *glob)
{
    marked_source *self = g_new(marked_source, 1);
    *self = (marked_source){{source->header, source->catalog, .on_progress = source->on_progress,
                             .next = next_marked, .rewind = rewind_marked, .free = free_marked},
                            source,
                            tl_step_marker_new(source->catalog, glob)};
    source->header->is_grouped = false;
    number_by_start(self);
    return &self->source;
}
