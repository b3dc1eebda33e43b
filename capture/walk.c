#include "capture/walk.h"

#include "capture/args.h"
#include "capture/hash.h"

enum {
    MAX_ARGS = 1024,
    MAX_LIVE_DETACHED = 1 << 16,
};

typedef struct {
    uint32_t id, process;
    int64_t time;   /* of its latest event */
    tl_stack stack; /* a frame's sum is its children's time, and its mark is its first argument */
    tl_args args;
    uint32_t async; /* of the span that detached last */
    bool in_step;
    tl_step step;
} track_state;

/* A detached span, or an end that came first, since tracks are not stored in step with each other.
 */
typedef struct {
    uint64_t key;
    bool has_begun, is_shown;
    tl_span span;
    tl_args args;
} detached_span;

struct tl_walker {
    tl_source *source; /* NULL if it is live */
    const tl_catalog *catalog;
    tl_visitor visitor;
    const tl_filter *filter; /* may be NULL */
    tl_sieve sieve;
    tl_totals totals;
    int64_t observed_since;
    GPtrArray *tracks;
    GHashTable *detached;
    int64_t n_awaited; /* begun in the filter's times and not ended, so later blocks are needed */
    bool is_done;
};

static void free_track(void *pointer)
{
    track_state *track = pointer;
    if (!track)
        return;
    tl_stack_clear(&track->stack);
    tl_args_clear(&track->args);
    g_free(track);
}

static void free_detached(void *pointer)
{
    detached_span *detached = pointer;
    tl_args_clear(&detached->args);
    g_free(detached);
}

static void add_arg(track_state *track, const tl_event *arg)
{
    const tl_frame *frame = tl_stack_top(&track->stack);
    if (!frame)
        return;

    for (uint32_t i = (uint32_t)frame->mark; i < track->args.count; i++)
        if (track->args.items[i].name == arg->name)
            tl_args_remove(&track->args, i, 1);
    if (track->args.count - frame->mark < MAX_ARGS)
        tl_args_append(&track->args, arg, 1);
}

static void observe_time(tl_walker *self, int64_t time)
{
    time = MAX(time, self->observed_since);
    self->totals.first_time = MIN(self->totals.first_time, time);
    self->totals.last_time = MAX(self->totals.last_time, time);
}

static bool passes_now(const tl_walker *self, const track_state *track)
{
    return !self->filter || tl_sieve_passes_moment(&self->sieve, track->process, track->time);
}

static bool is_awaited(const tl_walker *self, int64_t start)
{
    return self->filter && start >= self->filter->from && start < self->filter->until;
}

static void count_loss(tl_walker *self, const track_state *track, uint64_t count)
{
    if (count == 0 || !passes_now(self, track))
        return;
    self->totals.lost_events += count;
    if (self->visitor.loss)
        self->visitor.loss(self->visitor.context, track->id, track->time, count);
}

static void visit_span(tl_walker *self, const tl_span *span)
{
    bool is_instant = span->kind == TL_KIND_INSTANT;
    self->totals.spans += span->fate == TL_FATE_FINISHED && !is_instant;
    self->totals.instants += span->fate == TL_FATE_FINISHED && is_instant;
    self->totals.open_spans += span->fate == TL_FATE_OPEN;
    self->totals.cut_spans += span->fate == TL_FATE_CUT;

    if (span->kind != TL_KIND_PROFILER) {
        observe_time(self, span->start);
        observe_time(self, span->fate == TL_FATE_FINISHED ? span->end : span->start);
    }
    if (self->visitor.span)
        self->visitor.span(self->visitor.context, span);
}

static tl_span span_of(const track_state *track, const tl_frame *frame, tl_fate fate, int64_t end)
{
    end = frame->kind == TL_KIND_INSTANT ? frame->start : end;
    uint32_t n_args = track->args.count - (uint32_t)frame->mark;
    return (tl_span){
        .id = frame->id,
        .track = track->id,
        .name = frame->name,
        .kind = frame->kind,
        .fate = fate,
        .start = frame->start,
        .end = end,
        .self = (int64_t)((uint64_t)end - (uint64_t)frame->start - frame->sum),
        .is_detached = false,
        .was_announced = frame->flags & TL_FRAME_ANNOUNCED,
        .parents = track->stack.frames,
        .depth = (uint32_t)(frame - track->stack.frames),
        .async = track->async,
        .end_track = track->id,
        .args = n_args ? &track->args.items[frame->mark] : NULL,
        .n_args = n_args,
        .step = NULL,
        .launch = NULL,
    };
}

/* A span is judged once, and not before it must be, since its arguments can count. */
static bool is_shown(tl_walker *self, tl_frame *frame, tl_span *span)
{
    if (!tl_frame_is_shown(frame))
        return false;
    if (!self->filter)
        return true;

    if (!tl_sieve_passes_span(&self->sieve, span) && !(frame->flags & TL_FRAME_JUDGED))
        frame->flags |= TL_FRAME_HIDDEN;
    frame->flags |= TL_FRAME_JUDGED;
    return tl_frame_is_shown(frame);
}

/* Call it before `event` takes effect. */
static void announce_innermost(tl_walker *self, track_state *track, const tl_event *event)
{
    const unsigned inside = 1 << TL_EVENT_BEGIN | 1 << TL_EVENT_LOST_BEGIN |
                            1 << TL_EVENT_STEP_BEGIN | 1 << TL_EVENT_STEP_END |
                            1 << TL_EVENT_ASYNC_END | 1 << TL_EVENT_LOSS | 1 << TL_EVENT_WAIT;
    tl_frame *frame = tl_stack_top(&track->stack);
    if (!frame)
        return;

    bool was_announced = frame->flags & TL_FRAME_ANNOUNCED;
    if (was_announced ? event->type != TL_EVENT_ARG : !(inside >> event->type & 1))
        return;

    tl_span so_far = span_of(track, frame, TL_FATE_OPEN, track->time);
    if (was_announced) {
        if (self->visitor.late_arg)
            self->visitor.late_arg(self->visitor.context, &so_far, event);
    } else if (is_shown(self, frame, &so_far)) {
        frame->flags |= TL_FRAME_ANNOUNCED;
        self->visitor.begin(self->visitor.context, &so_far);
    }
}

static void open_span(tl_walker *self, track_state *track, tl_frame frame)
{
    tl_frame *parent = self->filter ? tl_stack_top(&track->stack) : NULL;
    if (parent && !parent->flags) {
        tl_span so_far = span_of(track, parent, TL_FATE_OPEN, track->time);
        is_shown(self, parent, &so_far);
    }

    frame.mark = track->args.count;
    if (tl_stack_push(&track->stack, frame))
        self->n_awaited += is_awaited(self, frame.start);
}

static void close_innermost(tl_walker *self, track_state *track, tl_fate fate, int64_t end)
{
    bool was_empty = track->stack.depth == 0;
    tl_frame *frame = tl_stack_pop(&track->stack);
    if (tl_unlikely(!frame)) {
        self->totals.cut_spans += was_empty && passes_now(self, track);
        count_loss(self, track, !was_empty); /* it was too deep */
        return;
    }

    tl_span span = span_of(track, frame, fate, end);
    bool is_real = frame->kind != TL_KIND_LOST;
    if (is_shown(self, frame, &span))
        visit_span(self, &span);
    if (fate == TL_FATE_LOST && is_real)
        count_loss(self, track, 1);

    self->n_awaited -= is_awaited(self, frame->start);
    if (tl_unlikely(track->args.count > frame->mark))
        tl_args_remove(&track->args, (uint32_t)frame->mark,
                       track->args.count - (uint32_t)frame->mark);
    if (track->stack.depth > 0)
        tl_stack_top(&track->stack)->sum +=
            is_real && fate == TL_FATE_FINISHED ? (uint64_t)tl_span_duration(&span) : frame->sum;
}

static void visit_detached(tl_walker *self, detached_span *detached, tl_fate fate)
{
    tl_span *span = &detached->span;
    span->fate = fate;
    span->end = MAX(span->end, span->start);
    span->self += tl_span_duration(span);
    span->args = detached->args.items;
    span->n_args = detached->args.count;
    if (detached->is_shown)
        visit_span(self, span);
}

static int64_t time_of(const detached_span *detached)
{
    return detached->has_begun ? detached->span.start : detached->span.end;
}

static int compare_ages(const void *a, const void *b)
{
    return TL_ORDER(time_of(a), time_of(b));
}

static void forget_older_half(GHashTable *detached)
{
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_keys(detached), compare_ages);
    for (GList *link = all; g_hash_table_size(detached) > MAX_LIVE_DETACHED / 2; link = link->next)
        g_hash_table_remove(detached, link->data);
}

/* Sets *ret_is_new if neither of its ends has been seen. */
static detached_span *find_detached(tl_walker *self, const track_state *track, uint32_t async,
                                    bool *ret_is_new)
{
    uint64_t key = (uint64_t)track->process << 32 | async;
    detached_span *detached = g_hash_table_lookup(self->detached, &key);

    *ret_is_new = !detached;
    if (!detached) {
        if (!self->source && g_hash_table_size(self->detached) == MAX_LIVE_DETACHED)
            forget_older_half(self->detached);
        detached = g_new(detached_span, 1);
        *detached = (detached_span){.key = key};
        g_hash_table_add(self->detached, detached);
    }
    return detached;
}

static void finish_detached(tl_walker *self, detached_span *detached)
{
    visit_detached(self, detached, TL_FATE_FINISHED);
    g_hash_table_remove(self->detached, detached);
}

static void detach(tl_walker *self, track_state *track, uint32_t async)
{
    tl_frame *frame = tl_stack_top(&track->stack);
    if (!frame || frame->kind == TL_KIND_LOST) {
        close_innermost(self, track, TL_FATE_DETACHED, track->time);
        return;
    }

    bool is_new;
    track->async = async;
    detached_span *detached = find_detached(self, track, async, &is_new);
    bool has_ended = !is_new && !detached->has_begun;
    tl_span span = span_of(track, frame, TL_FATE_DETACHED, frame->start);

    detached->has_begun = true;
    detached->is_shown = is_shown(self, frame, &span);
    tl_args_append(&detached->args, span.args, span.n_args);
    span.end = detached->span.end;
    span.end_track = detached->span.end_track;
    span.is_detached = true;
    span.was_announced = false;
    span.parents = NULL;
    span.depth = 0;
    detached->span = span;

    close_innermost(self, track, TL_FATE_DETACHED, track->time);
    if (has_ended)
        finish_detached(self, detached);
}

static void end_detached(tl_walker *self, const track_state *track, uint32_t async)
{
    bool is_new;
    detached_span *detached = find_detached(self, track, async, &is_new);
    detached->span.end = track->time;
    detached->span.end_track = track->id;
    if (detached->has_begun)
        finish_detached(self, detached);
    else
        detached->is_shown = passes_now(self, track);
}

static void close_step(tl_walker *self, track_state *track, tl_fate fate, int64_t end)
{
    if (!track->in_step)
        return;

    track->in_step = false;
    track->step.fate = fate;
    track->step.end = end;
    self->n_awaited -= is_awaited(self, track->step.start);
    if (self->filter && !tl_sieve_passes_step(&self->sieve, &track->step))
        return;

    self->totals.steps += fate == TL_FATE_FINISHED;
    observe_time(self, track->step.start);
    observe_time(self, fate == TL_FATE_FINISHED ? end : track->step.start);
    if (self->visitor.step)
        self->visitor.step(self->visitor.context, &track->step);
}

static void close_all(tl_walker *self, track_state *track, tl_fate fate, int64_t end)
{
    while (track->stack.depth > 0)
        close_innermost(self, track, fate, end);
    close_step(self, track, fate, end);
}

static void count_wait(tl_walker *self, const track_state *track, int64_t duration)
{
    if (!passes_now(self, track))
        return;
    self->totals.waits++;
    self->totals.wait_time += duration;
    if (self->visitor.wait)
        self->visitor.wait(self->visitor.context, track->id, track->time, duration);
}

static void take_event(tl_walker *self, track_state *track, const tl_event *event, uint64_t id)
{
    if (tl_event_has_time(event))
        track->time = event->time;
    if (self->visitor.begin)
        announce_innermost(self, track, event);

    switch ((tl_event_type)event->type) {
    case TL_EVENT_BEGIN:
        open_span(self, track,
                  (tl_frame){event->time, event->name, event->kind,
                             event->kind == TL_KIND_LOST ? TL_FRAME_HIDDEN : 0, .id = id});
        break;
    case TL_EVENT_END:
        close_innermost(self, track, TL_FATE_FINISHED, event->time);
        break;
    case TL_EVENT_ARG:
        add_arg(track, event);
        break;
    case TL_EVENT_STEP_BEGIN:
        close_step(self, track, TL_FATE_LOST, track->step.start);
        track->in_step = true;
        track->step = (tl_step){track->id, .start = event->time, .id = id};
        self->n_awaited += is_awaited(self, event->time);
        break;
    case TL_EVENT_STEP_NUMBER:
        track->step.number = event->integer;
        track->step.name = event->name;
        if (self->visitor.step_begin && track->in_step &&
            (!self->filter || tl_sieve_passes_step(&self->sieve, &track->step)))
            self->visitor.step_begin(self->visitor.context, &track->step);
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
        open_span(self, track, (tl_frame){track->time, 0, TL_KIND_LOST, TL_FRAME_HIDDEN});
        break;
    case TL_EVENT_LOST_END:
        close_innermost(self, track, TL_FATE_LOST, track->time);
        break;
    case TL_EVENT_LOSS:
        count_loss(self, track, event->bits);
        break;
    case TL_EVENT_WAIT:
        count_wait(self, track, event->integer);
        break;
    case TL_EVENT_LEFT_OUT:
        if (tl_stack_top(&track->stack))
            tl_stack_top(&track->stack)->sum += event->bits;
        break;
    case TL_EVENT_CUT:
        close_all(self, track, TL_FATE_CUT, track->time);
        break;
    case TL_EVENT_TRACK_END:
        close_all(self, track, TL_FATE_OPEN, track->time);
        break;
    case TL_EVENT_TYPE_COUNT:
        break;
    }
}

static size_t take_plain_spans(tl_walker *self, track_state *track, const tl_event *events,
                               size_t count, uint64_t first_id)
{
    tl_plain_run run;
    size_t taken = tl_pair_plain_spans(events, count, &run);
    if (taken == 0)
        return 0;

    tl_frame *below = tl_stack_top(&track->stack);
    if (below)
        below->sum += run.open[0].sum;
    for (size_t i = 1; i <= run.depth; i++)
        open_span(self, track,
                  (tl_frame){run.open[i].start, run.open[i].name, .sum = run.open[i].sum,
                             .id = first_id + run.open[i].event});

    track->time = events[taken - 1].time;
    observe_time(self, events[0].time);
    observe_time(self, track->time);
    self->totals.spans += run.n_spans;
    self->visitor.plain_spans(self->visitor.context, run.spans, run.n_spans);
    return taken;
}

static track_state *track_of(tl_walker *self, uint32_t id)
{
    if (id >= self->tracks->len)
        g_ptr_array_set_size(self->tracks, (int)id + 1);
    if (!self->tracks->pdata[id]) {
        const tl_source *source = self->source;
        track_state fresh = {id, tl_catalog_track(self->catalog, id)->process,
                             .time = source ? source->header->start_time : 0,
                             .args.borrows_text = source && source->has_lasting_text};
        self->tracks->pdata[id] = g_memdup2(&fresh, sizeof fresh);
    }
    return self->tracks->pdata[id];
}

static void take_events(tl_walker *self, const tl_batch *batch)
{
    track_state *track = track_of(self, batch->track);
    const tl_event *events = batch->events;
    bool may_go_in_bulk = self->visitor.plain_spans && !self->filter;
    if (batch->since)
        track->time = MAX(track->time, *batch->since);

    for (size_t i = 0, count = batch->n_events; i < count;) {
        uint64_t id = batch->position + i + 1;
        bool starts_run = may_go_in_bulk && events[i].type == TL_EVENT_BEGIN && i + 1 < count &&
                          events[i + 1].type <= TL_EVENT_BEGIN &&
                          track->stack.depth < TL_MAX_DEPTH / 2;
        size_t taken = starts_run ? take_plain_spans(self, track, events + i, count - i, id) : 0;
        if (taken == 0)
            take_event(self, track, &events[i], id);
        i += MAX(taken, 1);
    }

    if (events[batch->n_events - 1].type == TL_EVENT_TRACK_END)
        free_track(g_steal_pointer(&self->tracks->pdata[batch->track]));
}

static void take_samples(tl_walker *self, const tl_batch *batch)
{
    for (size_t i = 0; i < batch->n_samples; i++) {
        const tl_sample *sample = &batch->samples[i];
        if (self->filter && !tl_sieve_passes_sample(&self->sieve, sample))
            continue;
        self->totals.samples++;
        observe_time(self, sample->time);
        if (self->visitor.sample)
            self->visitor.sample(self->visitor.context, sample);
    }
}

static int64_t last_seen(const tl_walker *self, uint32_t process, int64_t at_least)
{
    int64_t end = tl_catalog_process(self->catalog, process)->end_time;
    return MAX(end ? end : self->totals.last_time, at_least);
}

static int compare_keys(const void *a, const void *b)
{
    return TL_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void close_what_is_open(tl_walker *self)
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
        else /* with blocks skipped, its begin may be in one of them */
            self->totals.cut_spans += detached->is_shown && self->source->from == INT64_MIN;
    }
}

void tl_ignore_plain_spans(void *context, const tl_plain_span *spans, size_t count)
{
    (void)context, (void)spans, (void)count;
}

static tl_walker *new_walker(tl_source *source, const tl_catalog *catalog,
                             const tl_visitor *visitor)
{
    const tl_filter *filter = source ? source->filter : NULL;
    tl_walker *self = g_new(tl_walker, 1);
    *self =
        (tl_walker){source,
                    catalog,
                    *visitor,
                    filter,
                    tl_sieve_new(filter, catalog),
                    {.first_time = INT64_MAX, .last_time = INT64_MIN},
                    source && source->header->is_snapshot ? source->header->start_time : INT64_MIN,
                    g_ptr_array_new_with_free_func(free_track),
                    g_hash_table_new_full(tl_int64_hash, g_int64_equal, free_detached, NULL)};
    if (!visitor->span && !visitor->plain_spans)
        self->visitor.plain_spans = tl_ignore_plain_spans;
    return self;
}

tl_walker *tl_walker_new(tl_source *source, const tl_visitor *visitor)
{
    if (source->has_been_walked)
        source->rewind(source);
    source->has_been_walked = true;
    return new_walker(source, source->catalog, visitor);
}

tl_walker *tl_walker_new_live(const tl_catalog *catalog, const tl_visitor *visitor)
{
    return new_walker(NULL, catalog, visitor);
}

void tl_walker_take(tl_walker *walker, const tl_batch *batch)
{
    if (walker->visitor.batch)
        walker->visitor.batch(walker->visitor.context, batch);
    if (batch->n_events > 0)
        take_events(walker, batch);
    else
        take_samples(walker, batch);
}

bool tl_walker_advance(tl_walker *walker)
{
    tl_source *source = walker->source;
    tl_batch batch;
    if (walker->is_done)
        return false;

    source->from = walker->filter ? walker->filter->from : INT64_MIN;
    source->until = walker->filter && walker->n_awaited == 0 ? walker->filter->until : INT64_MAX;
    walker->is_done = !source->next(source, &batch);

    if (walker->is_done)
        close_what_is_open(walker);
    else
        tl_walker_take(walker, &batch);
    return true;
}

static void peek_track(const track_state *track, const tl_visitor *visitor)
{
    if (track->in_step) {
        tl_step step = track->step;
        step.fate = TL_FATE_OPEN;
        step.end = track->time;
        visitor->step(visitor->context, &step);
    }

    const tl_frame *frames = track->stack.frames;
    for (size_t i = 0, count = tl_stack_size(&track->stack); i < count; i++) {
        tl_span span = span_of(track, &frames[i], TL_FATE_OPEN, track->time);
        if (i + 1 < count)
            span.n_args = (uint32_t)(frames[i + 1].mark - frames[i].mark);
        visitor->span(visitor->context, &span);
    }
}

static gboolean is_on_track(void *key, void *unused, void *track)
{
    const detached_span *detached = key;
    uint32_t own = detached->has_begun ? detached->span.track : detached->span.end_track;
    (void)unused;
    return *(uint32_t *)track == own || *(uint32_t *)track == TL_ALL_TRACKS;
}

static void peek_detached(const detached_span *detached, const tl_visitor *visitor)
{
    tl_span span = detached->span;
    span.start = span.end = time_of(detached);
    span.fate = detached->has_begun ? TL_FATE_OPEN : TL_FATE_CUT;
    span.track = detached->has_begun ? span.track : span.end_track;
    span.is_detached = true;
    span.async = (uint32_t)detached->key;
    span.args = detached->args.items;
    span.n_args = detached->args.count;
    visitor->span(visitor->context, &span);
}

void tl_walker_peek(const tl_walker *walker, uint32_t track, const tl_visitor *visitor)
{
    for (uint32_t id = 0; id < walker->tracks->len; id++)
        if (walker->tracks->pdata[id] && (id == track || track == TL_ALL_TRACKS))
            peek_track(walker->tracks->pdata[id], visitor);

    GHashTableIter each;
    g_hash_table_iter_init(&each, walker->detached);
    for (void *detached; g_hash_table_iter_next(&each, &detached, NULL);)
        if (is_on_track(detached, NULL, &track))
            peek_detached(detached, visitor);
}

void tl_walker_forget(tl_walker *walker, uint32_t track)
{
    if (track < walker->tracks->len)
        free_track(g_steal_pointer(&walker->tracks->pdata[track]));
    g_hash_table_foreach_remove(walker->detached, is_on_track, &track);
}

const tl_totals *tl_walker_totals(const tl_walker *walker)
{
    return &walker->totals;
}

void tl_walker_free(tl_walker *walker)
{
    tl_sieve_clear(&walker->sieve);
    g_ptr_array_unref(walker->tracks);
    g_hash_table_unref(walker->detached);
    g_free(walker);
}

tl_totals tl_walk(tl_source *source, const tl_visitor *visitor)
{
    tl_walker *walker = tl_walker_new(source, visitor);
    while (tl_walker_advance(walker))
        continue;

    tl_totals totals = walker->totals;
    tl_walker_free(walker);
    return totals;
}
