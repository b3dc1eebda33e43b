#include "capture/tail.h"

#include "capture/preface.h"

typedef struct {
    bool has_crossed;
    uint64_t n_lost; /* since its last event with a time: that loss may lie on either side */
} track_state;

typedef struct {
    int64_t from, latest;
    tl_tap_input *to;
    tl_walker *earlier;
    GArray *tracks;
} copier;

static track_state *track_of(copier *self, uint32_t id)
{
    g_array_set_size(self->tracks, MAX(self->tracks->len, id + 1));
    return &g_array_index(self->tracks, track_state, id);
}

/* Tracks cross one by one. The walker forgets what has been written, so a detached span with its
 * other end on a track that crosses later gets that end too. */
static void cross(copier *self, uint32_t id)
{
    track_state *track = track_of(self, id);
    if (track->has_crossed)
        return;

    g_autoptr(tl_preface) preface = tl_preface_new(self->earlier, id);
    tl_preface_write(preface, self->to);
    tl_walker_forget(self->earlier, id);
    if (track->n_lost > 0)
        tl_tap_input_write(
            self->to,
            &(tl_batch){id, &(tl_event){.type = TL_EVENT_LOSS, .bits = track->n_lost}, 1});
    track->has_crossed = true;
}

static size_t count_earlier(copier *self, const tl_batch *batch)
{
    track_state *track = track_of(self, batch->track);
    size_t count = 0;

    for (; !track->has_crossed && count < batch->n_events; count++) {
        const tl_event *event = &batch->events[count];
        if (tl_event_has_time(event) && event->time >= self->from)
            break;
        if (tl_event_has_time(event))
            track->n_lost = 0;
        else if (event->type == TL_EVENT_LOSS)
            track->n_lost += event->bits;
    }
    return count;
}

static void copy_events(copier *self, const tl_batch *batch)
{
    size_t n_earlier = count_earlier(self, batch), count = batch->n_events;
    tl_walker_take(self->earlier, &(tl_batch){batch->track, batch->events, n_earlier});
    if (n_earlier == count)
        return;

    cross(self, batch->track);
    tl_tap_input_write(self->to,
                       &(tl_batch){batch->track, batch->events + n_earlier, count - n_earlier});
    while (count > 1 && !tl_event_has_time(&batch->events[count - 1]))
        count--;
    if (tl_event_has_time(&batch->events[count - 1]))
        self->latest = MAX(self->latest, batch->events[count - 1].time);
}

static void copy_samples(copier *self, const tl_batch *batch)
{
    for (const tl_sample *each = batch->samples; each < batch->samples + batch->n_samples; each++) {
        self->latest = MAX(self->latest, each->time);
        if (each->time >= self->from)
            tl_tap_input_write(self->to, &(tl_batch){.samples = each, .n_samples = 1});
    }
}

int64_t tl_copy_tail(tl_source *source, int64_t from, tl_tap_input *to)
{
    g_autoptr(GArray) tracks = g_array_new(false, true, sizeof(track_state));
    copier self = {from, from, to, tl_walker_new_live(source->catalog, &(tl_visitor){0}), tracks};

    for (tl_batch batch; source->next(source, &batch);) {
        if (batch.n_events > 0)
            copy_events(&self, &batch);
        copy_samples(&self, &batch);
    }
    for (uint32_t id = 0; id < tracks->len; id++)
        cross(&self, id);
    tl_walker_free(self.earlier);
    return self.latest;
}
