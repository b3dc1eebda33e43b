#include "capture/tail.h"

#include "capture/preface.h"
#include "common/clock.h"

/* Tracks are not stored in step, but the daemon keeps them closer than this. */
#define LARGEST_SKEW (2 * TL_SECOND)

typedef struct {
    bool has_crossed;
    uint64_t n_lost; /* since its last event with a time: that loss may lie on either side */
} track_state;

typedef struct {
    int64_t from, latest;
    tl_tap_input *to;
    tl_walker *earlier;
    GArray *tracks;
    GHashTable *ended; /* detached spans that end just before `from` */
} copier;

static track_state *track_of(copier *self, uint32_t id)
{
    g_array_set_size(self->tracks, MAX(self->tracks->len, id + 1));
    return &g_array_index(self->tracks, track_state, id);
}

/* One may look open when its first track crosses, only because its other has not been read. */
static GHashTable *find_ended(tl_source *source, int64_t from)
{
    GHashTable *ended = g_hash_table_new(NULL, NULL);
    bool is_past = from == INT64_MIN;

    for (tl_batch batch; !is_past && source->next(source, &batch);) {
        for (const tl_event *each = batch.events; each < batch.events + batch.n_events; each++) {
            is_past |= tl_event_has_time(each) && each->time > from + LARGEST_SKEW;
            if (each->type == TL_EVENT_ASYNC_END && each->time < from &&
                each->time > from - LARGEST_SKEW)
                g_hash_table_add(ended, GUINT_TO_POINTER(each->async));
        }
    }
    source->rewind(source);
    return ended;
}

/* Tracks cross one by one. The walker forgets what has been written, so even past that skew, a
 * detached span that is written gets its end. */
static void cross(copier *self, uint32_t id)
{
    track_state *track = track_of(self, id);
    if (track->has_crossed)
        return;

    g_autoptr(tl_preface) preface = tl_preface_new(self->earlier, id, self->ended);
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
    g_autoptr(GHashTable) ended = find_ended(source, from);
    copier self = {from,   from, to, tl_walker_new_live(source->catalog, &(tl_visitor){0}),
                   tracks, ended};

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
