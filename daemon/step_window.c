#include "daemon/step_window.h"

typedef struct {
    bool in_step;   /* as batches are added */
    bool is_inside; /* as they are passed on: events without a time follow the last with one */
    bool is_beyond;
    bool has_passed_step_begin;
} track_state;

struct step_window {
    uint64_t n_steps, n_left_to_pass;
    int64_t *start, end;
    tl_tap_input *to;
    GArray *tracks;

    bool has_steps;
    GArray *ends; /* of the latest steps; `n_steps` counts from the first of these */
    guint n_old_ends;
    int rounds_since_end;

    GPtrArray *held; /* tl_batch, each owning what it points to */
    guint n_old;
};

static void free_batch(void *pointer)
{
    tl_batch *batch = pointer;
    for (size_t i = 0; i < batch->n_events; i++)
        if (tl_event_has_text(&batch->events[i]))
            g_free((char *)batch->events[i].text);
    g_free((void *)batch->events);
    g_free((void *)batch->samples);
    g_free(batch);
}

step_window *step_window_new(uint64_t n_steps, int64_t *shared_start, tl_tap_input *to)
{
    step_window *self = g_new(step_window, 1);
    *self = (step_window){n_steps,
                          n_steps,
                          shared_start,
                          INT64_MAX,
                          to,
                          .tracks = g_array_new(false, true, sizeof(track_state)),
                          .ends = g_array_new(false, false, sizeof(int64_t)),
                          .held = g_ptr_array_new_with_free_func(free_batch)};
    return self;
}

static void note_steps(step_window *self, track_state *track, const tl_event *event)
{
    if (event->type == TL_EVENT_STEP_BEGIN) {
        *self->start = MIN(*self->start, event->time);
        self->has_steps = track->in_step = true;
    } else if (event->type == TL_EVENT_STEP_END && track->in_step) {
        g_array_append_vals(self->ends, &event->time, 1);
        track->in_step = false;
    }
}

void step_window_add(step_window *self, const tl_batch *batch)
{
    tl_event *events = g_memdup2(batch->events, batch->n_events * sizeof *events);
    tl_batch copy = {batch->track, events, batch->n_events,
                     g_memdup2(batch->samples, batch->n_samples * sizeof *batch->samples),
                     batch->n_samples};

    g_array_set_size(self->tracks, MAX(self->tracks->len, batch->track + 1));
    for (size_t i = 0; i < batch->n_events; i++) {
        note_steps(self, &g_array_index(self->tracks, track_state, batch->track), &events[i]);
        if (tl_event_has_text(&events[i]))
            events[i].text = g_strdup(events[i].text);
    }
    g_ptr_array_add(self->held, g_memdup2(&copy, sizeof copy));
}

static bool is_inside(const step_window *self, int64_t time)
{
    return time >= *self->start && time <= self->end;
}

/* Time alone would let a step too many finish: in a tie, or when an end is learned late. */
static bool is_surplus_end(step_window *self, track_state *track, const tl_event *event)
{
    track->has_passed_step_begin |= event->type == TL_EVENT_STEP_BEGIN;
    if (event->type != TL_EVENT_STEP_END || !track->has_passed_step_begin)
        return false;
    if (self->n_left_to_pass == 0)
        return true;

    track->has_passed_step_begin = false;
    self->n_left_to_pass--;
    return false;
}

/* A gap that opened before the window may reach into it, and nothing tells how far. */
static bool may_be_loss_inside(const step_window *self, const track_state *track,
                               const tl_event *event)
{
    return event->type == TL_EVENT_LOSS && *self->start != INT64_MAX && !track->is_beyond;
}

static void pass_on(step_window *self, const tl_batch *batch)
{
    track_state *track = &g_array_index(self->tracks, track_state, batch->track);
    g_autofree tl_event *events = g_new(tl_event, batch->n_events);
    g_autofree tl_sample *samples = g_new(tl_sample, batch->n_samples);
    tl_batch kept = {batch->track, events, 0, samples, 0};

    for (size_t i = 0; i < batch->n_events; i++) {
        const tl_event *event = &batch->events[i];
        if (tl_event_has_time(event)) {
            track->is_inside = is_inside(self, event->time);
            track->is_beyond = event->time > self->end;
        }
        if (track->is_inside ? !is_surplus_end(self, track, event)
                             : may_be_loss_inside(self, track, event))
            events[kept.n_events++] = *event;
    }
    for (size_t i = 0; i < batch->n_samples; i++)
        if (is_inside(self, batch->samples[i].time))
            samples[kept.n_samples++] = batch->samples[i];
    tl_tap_input_write(self->to, &kept);
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void release(step_window *self, guint count)
{
    g_array_sort(self->ends, compare_times);
    if (self->ends->len >= self->n_steps)
        self->end = g_array_index(self->ends, int64_t, self->n_steps - 1);

    for (guint i = 0; i < count; i++)
        pass_on(self, self->held->pdata[i]);
    g_ptr_array_remove_range(self->held, 0, count);
}

void step_window_end_round(step_window *self)
{
    self->rounds_since_end += self->end != INT64_MAX;
    release(self, self->n_old);
    self->n_old = self->held->len;

    /* The earliest can no longer be the last, so they need only be counted. */
    if (self->end == INT64_MAX) {
        g_array_remove_range(self->ends, 0, self->n_old_ends);
        self->n_steps -= self->n_old_ends;
    }
    self->n_old_ends = self->ends->len;
}

int64_t step_window_close(step_window *self)
{
    release(self, self->held->len);
    int64_t end = self->end;

    g_array_unref(self->tracks);
    g_array_unref(self->ends);
    g_ptr_array_unref(self->held);
    g_free(self);
    return end;
}

bool step_window_has_steps(const step_window *self)
{
    return self->has_steps;
}

bool step_window_is_done(const step_window *self)
{
    return self->rounds_since_end > 0;
}
