#include "client/relay_timeline.h"

#include "common/stack.h"

#include <inttypes.h>
#include <locale.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

/* An application's entities have their own numbers as GUIDs. Ours lie above them. */
#define NETWORK_GUID (UINT64_C(1) << 32)
#define LAYER_GUID(name) (NETWORK_GUID + 1 + 2 * (uint64_t)(name))
#define WORKLOAD_GUID(name) (LAYER_GUID(name) + 1)
#define FIRST_FRESH_GUID (2 * NETWORK_GUID)

enum {
    PACKET_SIZE = 32 << 10,
    MAX_DETACHED = 1 << 20,
};

typedef struct {
    int32_t tid;
    uint64_t inference; /* 0 outside a step */
    int64_t step_start;
    tl_stack stack; /* a frame's mark is its execution, or 0 for one that was lost */
} thread;

typedef struct {
    uint32_t async;
    int32_t tid;
    union {
        uint64_t execution; /* in the tree */
        int64_t time;       /* among the early ends */
    };
} detached_span;

static void close_packet(tl_relay_timeline *self)
{
    if (self->packet)
        tl_packet_end(self->out, self->packet);
    self->packet = 0;
}

static void put(tl_relay_timeline *self, const tl_message *message)
{
    if (self->out->size >= PACKET_SIZE) {
        close_packet(self);
        self->flush();
    }
    if (!self->packet)
        self->packet = tl_packet_begin(self->out, TL_PACKET_TIMELINE);
    tl_message_encode(self->out, message);
}

static uint64_t fresh_guid(tl_relay_timeline *self)
{
    return FIRST_FRESH_GUID + self->n_guids++;
}

static void put_relation(tl_relay_timeline *self, tl_relation_type type, uint64_t head,
                         uint64_t tail, uint64_t attribute)
{
    put(self, &(tl_message){TL_MESSAGE_RELATIONSHIP, fresh_guid(self),
                            .relationship = {type, head, tail, attribute}});
}

static uint64_t put_label(tl_relay_timeline *self, tl_text text)
{
    uint64_t guid = tl_label_guid(text);
    if (tl_known_label_of(text) == TL_LABEL_OTHER)
        put(self, &(tl_message){TL_MESSAGE_LABEL, guid, .label = text});
    return guid;
}

static void put_tag(tl_relay_timeline *self, uint64_t entity, tl_text key, tl_text value)
{
    uint64_t attribute = put_label(self, key);
    put_relation(self, TL_RELATION_LABEL, entity, put_label(self, value), attribute);
}

static void put_integer_tag(tl_relay_timeline *self, uint64_t entity, tl_text key, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    put_tag(self, entity, key, tl_text_of(text));
}

static void put_entity(tl_relay_timeline *self, uint64_t guid, tl_known_label type)
{
    put(self, &(tl_message){TL_MESSAGE_ENTITY, guid});
    put_relation(self, TL_RELATION_LABEL, guid, self->labels[type], self->labels[TL_LABEL_TYPE]);
}

static void put_link(tl_relay_timeline *self, uint64_t head, tl_known_label relation, uint64_t tail)
{
    put_relation(self, TL_RELATION_RETENTION, head, tail, self->labels[relation]);
}

static void put_event(tl_relay_timeline *self, uint64_t entity, uint64_t class, int64_t time,
                      int32_t tid)
{
    uint64_t event = fresh_guid(self);
    put(self, &(tl_message){TL_MESSAGE_EVENT, event, .event = {(uint64_t)time, (uint32_t)tid}});
    put_relation(self, TL_RELATION_EXECUTION, entity, event, class);
}

static tl_text known(tl_known_label label)
{
    return tl_text_of(tl_known_label_text(label));
}

static void need_network(tl_relay_timeline *self)
{
    if (!self->has_network)
        put_entity(self, NETWORK_GUID, TL_LABEL_NETWORK);
    self->has_network = true;
}

static void put_loss(tl_relay_timeline *self, int64_t count)
{
    need_network(self);
    put_integer_tag(self, NETWORK_GUID, tl_text_of(TL_LOSS_LABEL), count);
}

static uint64_t need_workload(tl_relay_timeline *self, uint32_t name)
{
    tl_text text = tl_relay_log_name(self->log, name);
    if (text.size == 0) {
        name = 0;
        text = tl_text_of("<Unnamed>");
    }

    bool *has_layer = tl_buffer_element(&self->has_layer, name, sizeof *has_layer);
    self->out->failed |= !has_layer;
    if (has_layer && !*has_layer) {
        *has_layer = true;
        need_network(self);
        put_entity(self, LAYER_GUID(name), TL_LABEL_LAYER);
        put_tag(self, LAYER_GUID(name), known(TL_LABEL_NAME), text);
        put_link(self, NETWORK_GUID, TL_LABEL_CHILD, LAYER_GUID(name));
        put_entity(self, WORKLOAD_GUID(name), TL_LABEL_WORKLOAD);
        put_link(self, LAYER_GUID(name), TL_LABEL_CHILD, WORKLOAD_GUID(name));
    }
    return WORKLOAD_GUID(name);
}

static void begin_span(tl_relay_timeline *self, thread *on, const tl_event *event)
{
    uint64_t execution = fresh_guid(self);
    if (!tl_stack_push(&on->stack,
                       (tl_frame){event->time, .kind = event->kind, .mark = execution})) {
        put_loss(self, 1);
        return;
    }

    uint64_t workload = need_workload(self, event->name);
    put_entity(self, execution, TL_LABEL_WORKLOAD_EXECUTION);
    if (on->inference)
        put_link(self, on->inference, TL_LABEL_CHILD, execution);
    put_link(self, workload, TL_LABEL_EXECUTION_OF, execution);
    put_event(self, execution, self->start_class, event->time, on->tid);
}

static void end_span(tl_relay_timeline *self, thread *on, int64_t time)
{
    const tl_frame *frame = tl_stack_pop(&on->stack);
    if (frame && frame->mark)
        put_event(self, frame->mark, self->end_class,
                  frame->kind == TL_KIND_INSTANT ? frame->start : time, on->tid);
}

/* Not in the host's locale, which may have a decimal comma. glibc allocates nothing for "C". */
static void format_real(char *text, size_t size, double value)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);
    snprintf(text, size, "%.17g", value);
    uselocale(before);
    if (plain)
        freelocale(plain);
}

static void put_arg(tl_relay_timeline *self, const thread *on, const tl_event *arg)
{
    const tl_frame *frame = tl_stack_top(&on->stack);
    char number[32], safe_key[32];
    if (!frame || !frame->mark)
        return;

    /* An argument called "type" or "name" would change what the span is. */
    tl_text key = tl_relay_log_name(self->log, arg->name);
    tl_known_label meaning = tl_known_label_of(key);
    if (meaning == TL_LABEL_NAME || meaning == TL_LABEL_TYPE ||
        tl_text_equal(key, tl_text_of(TL_LOSS_LABEL))) {
        snprintf(safe_key, sizeof safe_key, "arg.%s", key.data);
        key = tl_text_of(safe_key);
    }

    if (arg->kind == TL_VALUE_INT)
        snprintf(number, sizeof number, "%" PRId64, arg->integer);
    else if (arg->kind == TL_VALUE_UINT)
        snprintf(number, sizeof number, "%" PRIu64, arg->bits);
    else if (arg->kind == TL_VALUE_DOUBLE)
        format_real(number, sizeof number, arg->real);
    put_tag(self, frame->mark, key, tl_text_of(arg->kind == TL_VALUE_TEXT ? arg->text : number));
}

static int compare_detached(const void *left, const void *right)
{
    const detached_span *a = left, *b = right;
    return (a->async > b->async) - (a->async < b->async);
}

static void detach_span(tl_relay_timeline *self, thread *on, uint32_t async)
{
    const tl_frame *frame = tl_stack_pop(&on->stack);
    bool is_kept = frame && frame->mark && self->n_detached < MAX_DETACHED;
    detached_span *span = is_kept ? malloc(sizeof *span) : NULL;
    if (!span)
        return;

    *span = (detached_span){async, .execution = frame->mark};
    detached_span **stored = tsearch(span, &self->detached, compare_detached);
    if (stored && *stored == span)
        self->n_detached++;
    else
        free(span);
}

static bool end_detached_span(tl_relay_timeline *self, const detached_span *end)
{
    detached_span **found = tfind(end, &self->detached, compare_detached);
    if (!found)
        return false;

    detached_span *span = *found;
    put_event(self, span->execution, self->end_class, end->time, end->tid);
    tdelete(span, &self->detached, compare_detached);
    self->n_detached--;
    free(span);
    return true;
}

static void begin_step(tl_relay_timeline *self, thread *on, int64_t number)
{
    on->inference = fresh_guid(self);
    need_network(self);
    put_entity(self, on->inference, TL_LABEL_INFERENCE);
    put_integer_tag(self, on->inference, known(TL_LABEL_INDEX), number);
    put_link(self, NETWORK_GUID, TL_LABEL_EXECUTION_OF, on->inference);
    put_event(self, on->inference, self->start_class, on->step_start, on->tid);
}

static void forget_open_spans(thread *on)
{
    tl_stack_clear(&on->stack);
    on->inference = 0;
}

static void relay_event(tl_relay_timeline *self, thread *on, const tl_event *event)
{
    switch ((tl_event_type)event->type) {
    case TL_EVENT_BEGIN:
        begin_span(self, on, event);
        break;
    case TL_EVENT_END:
        end_span(self, on, event->time);
        break;
    case TL_EVENT_ARG:
        put_arg(self, on, event);
        break;
    case TL_EVENT_DETACH:
        detach_span(self, on, event->async);
        break;
    case TL_EVENT_ASYNC_END: {
        detached_span end = {event->async, on->tid, .time = event->time};
        if (!end_detached_span(self, &end))
            tl_put_bytes(&self->early_ends, &end, sizeof end);
        break;
    }
    case TL_EVENT_STEP_BEGIN:
        on->step_start = event->time;
        break;
    case TL_EVENT_STEP_NUMBER:
        begin_step(self, on, event->integer);
        break;
    case TL_EVENT_STEP_END:
        if (on->inference)
            put_event(self, on->inference, self->end_class, event->time, on->tid);
        on->inference = 0;
        break;
    case TL_EVENT_LOSS:
        put_loss(self, event->integer);
        break;
    case TL_EVENT_LOST_BEGIN:
        tl_stack_push(&on->stack, (tl_frame){0});
        break;
    case TL_EVENT_LOST_END: {
        const tl_frame *frame = tl_stack_pop(&on->stack);
        if (frame && frame->mark)
            put_loss(self, 1);
        break;
    }
    case TL_EVENT_CUT:
    case TL_EVENT_TRACK_END:
        forget_open_spans(on);
        break;
    case TL_EVENT_WAIT:
    case TL_EVENT_LEFT_OUT:
    case TL_EVENT_TYPE_COUNT:
        break;
    }
}

static void on_thread(void *context, uint32_t slot, int32_t tid, const char *name)
{
    tl_relay_timeline *self = context;
    thread *on = tl_buffer_element(&self->threads, slot, sizeof *on);
    (void)name;
    if (on)
        on->tid = tid;
}

static void on_events(void *context, uint32_t slot, tl_event *events, size_t count)
{
    tl_relay_timeline *self = context;
    if (!self->is_on)
        return;

    thread *on = tl_buffer_element(&self->threads, slot, sizeof *on);
    self->out->failed |= !on || !tl_relay_log_catch_up(self->log);
    for (size_t i = 0; on && i < count; i++)
        relay_event(self, on, &events[i]);
}

tl_ring_handlers tl_relay_timeline_handlers(tl_relay_timeline *timeline)
{
    return (tl_ring_handlers){on_thread, on_events, timeline};
}

static bool next_unsent(tl_relay_timeline *self, tl_declaration_type type, tl_fact_declaration *ret)
{
    if (self->n_sent[type] == tl_relay_log_count(self->log, type))
        return false;
    tl_relay_log_get(self->log, type, ++self->n_sent[type], ret,
                     type == TL_DECLARE_ENTITY ? 0 : sizeof *ret);
    return true;
}

static void put_new_structure(tl_relay_timeline *self)
{
    const tl_relay_log *log = self->log;
    tl_fact_declaration fact;

    self->out->failed |= !tl_relay_log_catch_up(self->log);
    while (next_unsent(self, TL_DECLARE_ENTITY, &fact))
        put(self, &(tl_message){TL_MESSAGE_ENTITY, self->n_sent[TL_DECLARE_ENTITY]});
    while (next_unsent(self, TL_DECLARE_LABEL, &fact))
        put_tag(self, fact.entity, tl_relay_log_name(log, fact.key),
                tl_relay_log_name(log, fact.value));
    while (next_unsent(self, TL_DECLARE_LINK, &fact))
        put_relation(self, TL_RELATION_RETENTION, fact.entity, fact.value,
                     put_label(self, tl_relay_log_name(log, fact.key)));
}

void tl_relay_timeline_end_sweep(tl_relay_timeline *timeline)
{
    if (!timeline->is_on)
        return;

    const detached_span *ends = (const detached_span *)timeline->early_ends.data;
    for (size_t i = 0; i < timeline->n_old_ends; i++)
        end_detached_span(timeline, &ends[i]);
    tl_buffer_consume(&timeline->early_ends, timeline->n_old_ends * sizeof *ends);
    timeline->n_old_ends = timeline->early_ends.size / sizeof *ends;

    put_new_structure(timeline);
    close_packet(timeline);
}

void tl_relay_timeline_start(tl_relay_timeline *timeline)
{
    for (tl_known_label label = 0; label < TL_LABEL_OTHER; label++)
        timeline->labels[label] = tl_label_guid(known(label));
    timeline->start_class = tl_event_class_guid(TL_LABEL_START_OF_LIFE);
    timeline->end_class = tl_event_class_guid(TL_LABEL_END_OF_LIFE);
    timeline->is_on = true;

    tl_message_directory_encode(timeline->out);
    tl_known_labels_encode(timeline->out);
    tl_relay_timeline_end_sweep(timeline);
}

void tl_relay_timeline_stop(tl_relay_timeline *timeline)
{
    thread *threads = (thread *)timeline->threads.data;
    for (size_t i = 0; i < timeline->threads.size / sizeof *threads; i++)
        forget_open_spans(&threads[i]);

    tdestroy(timeline->detached, free);
    timeline->detached = NULL;
    timeline->n_detached = timeline->n_old_ends = 0;
    tl_buffer_clear(&timeline->early_ends);
    tl_buffer_clear(&timeline->has_layer);
    memset(timeline->n_sent, 0, sizeof timeline->n_sent);
    timeline->is_on = timeline->has_network = false;
}

void tl_relay_timeline_clear(tl_relay_timeline *timeline)
{
    tl_relay_timeline_stop(timeline);
    tl_buffer_clear(&timeline->threads);
}
