#include "capture/walk.h"

enum {
    MAX_ARGS = 1024
};

typedef struct {
    uint32_t id, process;
    int64_t time; /* of its latest event */
    bool has_time;
    tl_stack stack; /* a frame's sum is its children's time, and its mark is its first argument */
    GArray *args;
    bool in_step;
    tl_step step;
} track_state;

/* A detached span, or an end that came first, since tracks are not stored in step with each other.
 */
typedef struct {
    uint64_t key;
    bool has_begun;
    tl_span span;
    GArray *args;
} detached_span;

typedef struct {
    tl_source *source;
    tl_visitor visitor;
    tl_totals totals;
    GPtrArray *tracks;
    GHashTable *detached;
} walker;

static void clear_arg(void *pointer)
{
    tl_event *arg = pointer;
    if (tl_event_has_text(arg))
        g_free((char *)arg->text);
}

static GArray *new_args(void)
{
    GArray *args = g_array_new(false, false, sizeof(tl_event));
    g_array_set_clear_func(args, clear_arg);
    return args;
}

static void free_track(void *pointer)
{
    track_state *track = pointer;
    if (!track)
        return;
    tl_stack_clear(&track->stack);
    g_array_unref(track->args);
    g_free(track);
}

static void free_detached(void *pointer)
{
    detached_span *detached = pointer;
    g_array_unref(detached->args);
    g_free(detached);
}

static void append_arg(GArray *args, tl_event arg)
{
    if (tl_event_has_text(&arg))
        arg.text = g_utf8_make_valid(arg.text, -1);
    g_array_append_val(args, arg);
}

static void add_arg(track_state *track, const tl_event *arg)
{
    const tl_frame *frame = tl_stack_top(&track->stack);
    if (!frame)
        return;

    for (uint32_t i = (uint32_t)frame->mark; i < track->args->len; i++)
        if (g_array_index(track->args, tl_event, i).name == arg->name)
            g_array_remove_index(track->args, i);
    if (track->args->len - frame->mark < MAX_ARGS)
        append_arg(track->args, *arg);
}

static void count_loss(walker *self, const track_state *track, uint64_t count)
{
    self->totals.lost_events += count;
    if (self->visitor.loss && count > 0)
        self->visitor.loss(self->visitor.context, track->id, track->time, count);
}

static inline void visit_span(walker *self, const tl_span *span)
{
    bool is_instant = span->kind == TL_KIND_INSTANT;
    self->totals.spans += span->fate == TL_FATE_FINISHED && !is_instant;
    self->totals.instants += span->fate == TL_FATE_FINISHED && is_instant;
    self->totals.open_spans += span->fate == TL_FATE_OPEN;
    self->totals.cut_spans += span->fate == TL_FATE_CUT;
    if (self->visitor.span)
        self->visitor.span(self->visitor.context, span);
}

/* For a frame that has just been popped. */
static inline tl_span span_of(const track_state *track, const tl_frame *frame, tl_fate fate,
                              int64_t end)
{
    end = frame->kind == TL_KIND_INSTANT ? frame->start : end;
    uint32_t n_args = track->args->len - (uint32_t)frame->mark;
    return (tl_span){
        .track = track->id,
        .name = frame->name,
        .kind = frame->kind,
        .fate = fate,
        .start = frame->start,
        .end = end,
        .self = (int64_t)((uint64_t)end - (uint64_t)frame->start - frame->sum),
        .parents = track->stack.frames,
        .depth = (uint32_t)track->stack.depth,
        .args = n_args ? &g_array_index(track->args, tl_event, frame->mark) : NULL,
        .n_args = n_args,
    };
}

static inline void close_innermost(walker *self, track_state *track, tl_fate fate, int64_t end)
{
    bool was_empty = track->stack.depth == 0;
    const tl_frame *frame = tl_stack_pop(&track->stack);
    if (tl_unlikely(!frame)) {
        self->totals.cut_spans += was_empty;
        count_loss(self, track, !was_empty); /* it was too deep */
        return;
    }

    uint64_t time_inside = frame->sum;
    if (tl_likely(frame->kind != TL_KIND_LOST)) {
        tl_span span = span_of(track, frame, fate, end);
        visit_span(self, &span);
        if (fate == TL_FATE_FINISHED)
            time_inside = (uint64_t)span.end - (uint64_t)span.start;
        if (fate == TL_FATE_LOST)
            count_loss(self, track, 1);
    }

    if (tl_unlikely(track->args->len > frame->mark))
        g_array_set_size(track->args, (guint)frame->mark);
    if (track->stack.depth > 0)
        tl_stack_top(&track->stack)->sum += time_inside;
}

static void visit_detached(walker *self, detached_span *detached, tl_fate fate)
{
    tl_span *span = &detached->span;
    span->fate = fate;
    span->end = MAX(span->end, span->start);
    span->self = tl_wrapping_add(span->self, tl_wrapping_subtract(span->end, span->start));
    span->args = (const tl_event *)detached->args->data;
    span->n_args = detached->args->len;
    visit_span(self, span);
}

/* Sets *ret_is_new if neither of its ends has been seen. */
static detached_span *find_detached(walker *self, const track_state *track, uint32_t async,
                                    bool *ret_is_new)
{
    uint64_t key = (uint64_t)track->process << 32 | async;
    detached_span *detached = g_hash_table_lookup(self->detached, &key);

    *ret_is_new = !detached;
    if (!detached) {
        detached = g_new(detached_span, 1);
        *detached = (detached_span){.key = key, .args = new_args()};
        g_hash_table_add(self->detached, detached);
    }
    return detached;
}

static void finish_detached(walker *self, detached_span *detached)
{
    visit_detached(self, detached, TL_FATE_FINISHED);
    g_hash_table_remove(self->detached, detached);
}

static void detach(walker *self, track_state *track, uint32_t async)
{
    const tl_frame *frame = tl_stack_top(&track->stack);
    if (!frame || frame->kind == TL_KIND_LOST) {
        close_innermost(self, track, TL_FATE_DETACHED, track->time);
        return;
    }

    bool is_new;
    detached_span *detached = find_detached(self, track, async, &is_new);
    bool has_ended = !is_new && !detached->has_begun;

    detached->has_begun = true;
    detached->span = (tl_span){track->id,
                               frame->name,
                               frame->kind,
                               .start = frame->start,
                               .end = detached->span.end,
                               .self = (int64_t)-frame->sum,
                               .is_detached = true};
    for (uint32_t i = (uint32_t)frame->mark; i < track->args->len; i++)
        append_arg(detached->args, g_array_index(track->args, tl_event, i));

    close_innermost(self, track, TL_FATE_DETACHED, track->time);
    if (has_ended)
        finish_detached(self, detached);
}

static void end_detached(walker *self, const track_state *track, uint32_t async)
{
    bool is_new;
    detached_span *detached = find_detached(self, track, async, &is_new);
    detached->span.end = track->time;
    if (detached->has_begun)
        finish_detached(self, detached);
}

static void close_step(walker *self, track_state *track, tl_fate fate, int64_t end)
{
    if (!track->in_step)
        return;

    track->in_step = false;
    track->step.fate = fate;
    track->step.end = end;
    self->totals.steps += fate == TL_FATE_FINISHED;
    if (self->visitor.step)
        self->visitor.step(self->visitor.context, &track->step);
}

static void close_all(walker *self, track_state *track, tl_fate fate, int64_t end)
{
    while (track->stack.depth > 0)
        close_innermost(self, track, fate, end);
    close_step(self, track, fate, end);
}

static void take_rare_event(walker *self, track_state *track, const tl_event *event)
{
    switch ((tl_event_type)event->type) {
    case TL_EVENT_ARG:
        add_arg(track, event);
        break;
    case TL_EVENT_STEP_BEGIN:
        close_step(self, track, TL_FATE_LOST, track->step.start);
        track->in_step = true;
        track->step = (tl_step){track->id, .start = event->time};
        break;
    case TL_EVENT_STEP_NUMBER:
        track->step.number = event->integer;
        break;
    case TL_EVENT_STEP_END:
        close_step(self, track, TL_FATE_FINISHED, event->time);
        break;
    case TL_EVENT_DETACH:
        detach(self, track, event->async);
        break;
    case TL_EVENT_ASYNC_END:
        end_detached(self, track, event->async);
        break;
    case TL_EVENT_LOST_BEGIN:
        tl_stack_push(&track->stack,
                      (tl_frame){track->time, 0, TL_KIND_LOST, .mark = track->args->len});
        break;
    case TL_EVENT_LOST_END:
        close_innermost(self, track, TL_FATE_LOST, track->time);
        break;
    case TL_EVENT_LOSS:
        count_loss(self, track, event->bits);
        break;
    case TL_EVENT_WAIT:
        self->totals.waits++;
        self->totals.wait_time = tl_wrapping_add(self->totals.wait_time, event->integer);
        if (self->visitor.wait)
            self->visitor.wait(self->visitor.context, track->id, track->time, event->integer);
        break;
    case TL_EVENT_CUT:
        close_all(self, track, TL_FATE_CUT, track->time);
        break;
    case TL_EVENT_TRACK_END:
        close_all(self, track, TL_FATE_OPEN, track->time);
        break;
    case TL_EVENT_BEGIN:
    case TL_EVENT_END:
    case TL_EVENT_TYPE_COUNT:
        break;
    }
}

static void observe_time(walker *self, int64_t time)
{
    self->totals.first_time = MIN(self->totals.first_time, time);
    self->totals.last_time = MAX(self->totals.last_time, time);
}

static track_state *track_of(walker *self, uint32_t id)
{
    if (id >= self->tracks->len)
        g_ptr_array_set_size(self->tracks, (int)id + 1);
    if (!self->tracks->pdata[id]) {
        track_state fresh = {id, tl_catalog_track(self->source->catalog, id)->process,
                             .time = self->source->header->start_time, .args = new_args()};
        self->tracks->pdata[id] = g_memdup2(&fresh, sizeof fresh);
    }
    return self->tracks->pdata[id];
}

static void take_events(walker *self, const tl_batch *batch)
{
    track_state *track = track_of(self, batch->track);
    const tl_event *event = batch->events, *end = event + batch->n_events;

    for (const tl_event *first = event; !track->has_time && first < end; first++)
        if ((track->has_time = tl_event_has_time(first)))
            observe_time(self, first->time);

    for (; event < end; event++) {
        if (tl_event_has_time(event))
            track->time = event->time;

        if (event->type == TL_EVENT_BEGIN)
            tl_stack_push(&track->stack,
                          (tl_frame){event->time, event->name, event->kind, 0, track->args->len});
        else if (event->type == TL_EVENT_END)
            close_innermost(self, track, TL_FATE_FINISHED, event->time);
        else
            take_rare_event(self, track, event);
    }

    if (track->has_time)
        observe_time(self, track->time);
    if (end[-1].type == TL_EVENT_TRACK_END)
        free_track(g_steal_pointer(&self->tracks->pdata[batch->track]));
}

static void take_samples(walker *self, const tl_batch *batch)
{
    self->totals.samples += batch->n_samples;
    for (size_t i = 0; i < batch->n_samples; i++) {
        observe_time(self, batch->samples[i].time);
        if (self->visitor.sample)
            self->visitor.sample(self->visitor.context, &batch->samples[i]);
    }
}

static int64_t last_seen(const walker *self, uint32_t process, int64_t at_least)
{
    int64_t end = tl_catalog_process(self->source->catalog, process)->end_time;
    return MAX(end ? end : self->totals.last_time, at_least);
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void close_what_is_open(walker *self)
{
    for (uint32_t id = 0; id < self->tracks->len; id++) {
        track_state *track = self->tracks->pdata[id];
        if (track)
            close_all(self, track, TL_FATE_OPEN, last_seen(self, track->process, track->time));
    }

    g_autoptr(GList) left = g_list_sort(g_hash_table_get_keys(self->detached), compare_keys);
    for (const GList *link = left; link; link = link->next) {
        detached_span *detached = link->data;
        detached->span.end = last_seen(self, (uint32_t)(detached->key >> 32), detached->span.start);
        if (detached->has_begun)
            visit_detached(self, detached, TL_FATE_OPEN);
        else
            self->totals.cut_spans++;
    }
}

tl_totals tl_walk(tl_source *source, const tl_visitor *visitor)
{
    g_autoptr(GPtrArray) tracks = g_ptr_array_new_with_free_func(free_track);
    g_autoptr(GHashTable) detached =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, free_detached, NULL);
    walker self = {
        source, *visitor, {.first_time = INT64_MAX, .last_time = INT64_MIN}, tracks, detached};

    for (tl_batch batch; source->next(source, &batch);) {
        if (batch.n_events > 0)
            take_events(&self, &batch);
        take_samples(&self, &batch);
    }
    close_what_is_open(&self);
    return self.totals;
}
