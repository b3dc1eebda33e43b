#include "daemon/graph_spans.h"

#include "capture/hash.h"
#include "common/stack.h"
#include "daemon/graph.h"

enum {
    MAX_QUEUED = 1 << 13,
    MAX_UNCLAIMED_EVENTS = 1 << 16,
    MAX_THREADS = 1 << 14,
    MAX_NESTING = TL_MAX_DEPTH / 4,
    BATCH_EVENTS = 512,
};

/* An event that no execution relationship has claimed yet. */
typedef struct {
    uint64_t guid;
    int64_t time;
    uint64_t tid;
} moment;

/* An execution relationship, or with `text` an argument. */
typedef struct {
    uint64_t entity, event, class;
    uint32_t key;
    char *text;
} action;

typedef struct {
    tl_stack stack; /* a frame's mark is its entity */
    bool in_step;
    uint64_t inference;
    uint64_t depth_at_step;
} thread;

struct graph_spans {
    feed to;
    graph *graph;
    GHashTable *moments;
    GArray *queue;
    guint n_stale;                    /* at the front of the queue */
    uint64_t text_bytes, frame_bytes; /* in the queue, and on the threads' stacks */

    GArray *threads;
    GHashTable *tracks_by_tid;
    int64_t n_steps;
    uint32_t last_async;

    uint32_t track; /* of the events in hand */
    size_t n_events;
    tl_event events[BATCH_EVENTS];
};

static void flush(graph_spans *self)
{
    if (self->n_events > 0)
        self->to.deliver(self->to.context, &(tl_batch){self->track, self->events, self->n_events});
    self->n_events = 0;
}

static void emit(graph_spans *self, uint32_t track, tl_event event)
{
    if (track != self->track || self->n_events == BATCH_EVENTS)
        flush(self);
    self->track = track;
    self->events[self->n_events++] = event;
}

static thread *thread_at(graph_spans *self, uint32_t track)
{
    return &g_array_index(self->threads, thread, track);
}

static void drop_step(graph_spans *self, thread *on)
{
    if (on->in_step)
        graph_forget(self->graph, graph_find(self->graph, on->inference));
    on->in_step = false;
}

static void abandon_threads(graph_spans *self, tl_event_type why)
{
    for (uint32_t track = 0; track < self->threads->len; track++) {
        thread *on = thread_at(self, track);
        if (on->stack.depth > 0 || on->in_step || why == TL_EVENT_TRACK_END)
            emit(self, track, (tl_event){.type = (uint16_t)why});
        while (on->stack.depth > 0)
            graph_forget(self->graph, graph_find(self->graph, tl_stack_pop(&on->stack)->mark));
        drop_step(self, on);
    }
    flush(self);
}

/* Nothing tells when a thread ends, so with too many, all start afresh. */
static uint32_t track_of(graph_spans *self, uint64_t tid)
{
    void *known;
    if (g_hash_table_lookup_extended(self->tracks_by_tid, GSIZE_TO_POINTER(tid), NULL, &known))
        return GPOINTER_TO_UINT(known);

    if (self->threads->len == MAX_THREADS) {
        abandon_threads(self, TL_EVENT_TRACK_END);
        g_array_set_size(self->threads, 0);
        self->frame_bytes = 0;
        g_hash_table_remove_all(self->tracks_by_tid);
    }
    uint32_t track = self->threads->len;
    g_array_set_size(self->threads, track + 1);
    g_hash_table_insert(self->tracks_by_tid, GSIZE_TO_POINTER(tid), GUINT_TO_POINTER(track));
    feed_define_track(&self->to, track, (int64_t)tid, "");
    return track;
}

static graph_node *innermost(graph_spans *self, uint32_t track)
{
    const tl_frame *top = tl_stack_top(&thread_at(self, track)->stack);
    return top ? graph_find(self->graph, top->mark) : NULL;
}

static void detach_innermost(graph_spans *self, uint32_t track)
{
    graph_node *node = innermost(self, track);
    self->last_async = self->last_async % UINT32_MAX + 1;
    node->async = self->last_async;
    tl_stack_pop(&thread_at(self, track)->stack);
    emit(self, track, (tl_event){.type = TL_EVENT_DETACH, .async = node->async});
}

static void detach_down_to(graph_spans *self, uint32_t track, uint64_t depth)
{
    while (thread_at(self, track)->stack.depth > depth)
        detach_innermost(self, track);
}

static void begin(graph_spans *self, graph_node *node, uint32_t name, const moment *when)
{
    node->track = track_of(self, when->tid);
    node->is_open = true;
    graph_keep(self->graph, node);
    thread *on = thread_at(self, node->track);

    if (node->type == TL_LABEL_INFERENCE) {
        drop_step(self, on);
        *on = (thread){on->stack, true, node->guid, on->stack.depth};
        emit(self, node->track, (tl_event){.type = TL_EVENT_STEP_BEGIN, .time = when->time});
        emit(self, node->track,
             (tl_event){.type = TL_EVENT_STEP_NUMBER,
                        .integer = node->has_index ? node->index : self->n_steps});
        self->n_steps++;
        return;
    }

    if (on->stack.depth == MAX_NESTING) /* these are starts without ends, not true nesting */
        detach_down_to(self, node->track, 0);
    uint64_t capacity = on->stack.capacity;
    if (!tl_stack_push(&on->stack, (tl_frame){.mark = node->guid}))
        g_error("out of memory");
    self->frame_bytes += (on->stack.capacity - capacity) * sizeof(tl_frame);
    emit(self, node->track, (tl_event){{when->time}, {name}, TL_EVENT_BEGIN});
}

static void end(graph_spans *self, graph_node *node, const moment *when)
{
    thread *on = node->async ? NULL : thread_at(self, node->track);
    if (on && on->in_step && on->inference == node->guid) {
        /* What is still open may have lost its end, and must not swallow later spans. */
        detach_down_to(self, node->track, on->depth_at_step);
        emit(self, node->track, (tl_event){.type = TL_EVENT_STEP_END, .time = when->time});
        drop_step(self, on);
        return;
    }

    bool is_same_thread =
        on && (uint64_t)tl_catalog_track(self->to.catalog, node->track)->tid == when->tid;
    while (!node->async && (!is_same_thread || innermost(self, node->track) != node))
        detach_innermost(self, node->track);

    uint32_t async = node->async, track = node->track;
    graph_forget(self->graph, node);
    if (async) {
        emit(self, track_of(self, when->tid),
             (tl_event){{when->time}, {async}, TL_EVENT_ASYNC_END});
    } else {
        tl_stack_pop(&on->stack);
        emit(self, track, (tl_event){.type = TL_EVENT_END, .time = when->time});
    }
}

static void add_argument(graph_spans *self, const action *todo)
{
    const graph_node *node = graph_find(self->graph, todo->entity);
    if (!node || !node->is_open || node->async || innermost(self, node->track) != node)
        return;
    emit(self, node->track,
         (tl_event){{.text = todo->text}, {todo->key}, TL_EVENT_ARG, TL_VALUE_TEXT});
    flush(self);
}

/* False if it should wait for messages that may yet come. */
static bool perform(graph_spans *self, const action *todo, bool can_wait)
{
    if (todo->text) {
        add_argument(self, todo);
        self->text_bytes -= strlen(todo->text);
        return true;
    }

    tl_known_label meaning;
    uint32_t name = 0;
    const moment *when = g_hash_table_lookup(self->moments, &todo->event);
    graph_node *node = graph_find(self->graph, todo->entity);
    bool is_understood = graph_class_meaning(self->graph, todo->class, &meaning) && when;
    bool is_start = meaning == TL_LABEL_START_OF_LIFE;
    if (is_start)
        is_understood &= node && graph_span_name(self->graph, node, &name);
    if (!is_understood && can_wait)
        return false;

    /* A network's life never ends on the wire, and is no work. */
    if (when && node && is_start && !node->is_open && node->type != TL_LABEL_NETWORK)
        begin(self, node, name, when);
    else if (when && node && meaning == TL_LABEL_END_OF_LIFE && node->is_open)
        end(self, node, when);
    g_hash_table_remove(self->moments, &todo->event);
    return true;
}

static void work_through_queue(graph_spans *self, guint n_forced)
{
    guint done = 0;
    while (done < self->queue->len &&
           perform(self, &g_array_index(self->queue, action, done), done >= n_forced))
        done++;

    g_array_remove_range(self->queue, 0, done);
    self->n_stale -= MIN(done, self->n_stale);
    flush(self);
}

static void on_argument(void *context, uint64_t execution, uint32_t key, const char *text)
{
    graph_spans *self = context;
    action todo = {execution, .key = key, .text = g_strdup(text)};
    self->text_bytes += strlen(text);
    g_array_append_val(self->queue, todo);
}

static void on_loss(void *context, uint64_t count)
{
    graph_spans *self = context;
    uint32_t track = self->threads->len > 0 ? self->track % self->threads->len : track_of(self, 0);
    emit(self, track, (tl_event){.type = TL_EVENT_LOSS, .bits = count});
}

void graph_spans_add(graph_spans *self, const tl_message *message)
{
    if (message->type == TL_MESSAGE_EVENT) {
        moment when = {message->guid, (int64_t)message->event.timestamp, message->event.thread};
        if (g_hash_table_size(self->moments) == MAX_UNCLAIMED_EVENTS) {
            graph_spans_expire(self, true);
            g_hash_table_remove_all(self->moments);
        }
        g_hash_table_add(self->moments, g_memdup2(&when, sizeof when));
    } else if (message->type == TL_MESSAGE_RELATIONSHIP &&
               message->relationship.type == TL_RELATION_EXECUTION) {
        action todo = {message->relationship.head, message->relationship.tail,
                       message->relationship.attribute};
        g_array_append_val(self->queue, todo);
    } else {
        graph_add(self->graph, message);
    }

    if (self->queue->len >= MAX_QUEUED)
        work_through_queue(self, self->queue->len - MAX_QUEUED / 2);
}

uint64_t graph_spans_weight(const graph_spans *self)
{
    return graph_weight(self->graph) + g_hash_table_size(self->moments) * 2 * sizeof(moment) +
           self->text_bytes + self->frame_bytes;
}

tl_problem graph_spans_settle(graph_spans *self)
{
    graph_retry(self->graph);
    work_through_queue(self, 0);
    return graph_problem(self->graph);
}

void graph_spans_expire(graph_spans *self, bool all)
{
    work_through_queue(self, all ? self->queue->len : self->n_stale);
    self->n_stale = self->queue->len;
}

void graph_spans_cut(graph_spans *self)
{
    graph_spans_expire(self, true);
    abandon_threads(self, TL_EVENT_CUT);
}

static void clear_action(void *pointer)
{
    g_free(((action *)pointer)->text);
}

static void clear_thread(void *pointer)
{
    tl_stack_clear(&((thread *)pointer)->stack);
}

graph_spans *graph_spans_new(feed to)
{
    graph_spans *self = g_new0(graph_spans, 1);
    self->to = to;
    self->graph = graph_new(to.catalog, (graph_handlers){on_argument, on_loss, self});
    self->moments = g_hash_table_new_full(tl_int64_hash, g_int64_equal, g_free, NULL);
    self->queue = g_array_new(false, false, sizeof(action));
    self->threads = g_array_new(false, true, sizeof(thread));
    self->tracks_by_tid = g_hash_table_new(tl_direct_hash, NULL);
    g_array_set_clear_func(self->queue, clear_action);
    g_array_set_clear_func(self->threads, clear_thread);
    return self;
}

void graph_spans_free(graph_spans *self)
{
    graph_free(self->graph);
    g_hash_table_unref(self->moments);
    g_array_unref(self->queue);
    g_array_unref(self->threads);
    g_hash_table_unref(self->tracks_by_tid);
    g_free(self);
}
