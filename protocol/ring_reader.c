#include "protocol/ring_reader.h"

#include "common/futex.h"
#include "common/stack.h"

#include <stdlib.h>

enum {
    BATCH_EVENTS = TL_RING_CHUNK_WORDS,
    MAX_PAYLOAD_WORDS = 1 + (TL_RING_MAX_TEXT + 1) / 8,
    WAKE_EVERY_CHUNKS = TL_RING_BURST_CHUNKS / 4,
};

#define SHORTEST_INTERVAL TL_MS
#define LONGEST_INTERVAL (32 * TL_MS)
#define LARGEST_REFIT (100 * TL_US)

/* Where reading stands in one slot. */
typedef struct {
    uint32_t head; /* as in the slot */
    uint32_t word;
    uint64_t clock_high; /* the bits that records leave out */
    uint64_t lost, lost_ends;
    int64_t last_time;
    bool has_gap; /* in this chunk */
} position;

struct tl_ring_reader {
    tl_ring *ring;
    tl_timebase *timebase;
    tl_ring_handlers handlers;
    tl_problem problem;
    tl_buffer positions;
    uint64_t lost_without_slot;

    /* The sweep under way. */
    uint64_t chunks_due[TL_RING_CHUNKS / 64]; /* taken when it began, and not yet read */
    size_t chunks_freed;
    uint32_t slot;
    size_t n_events, n_payload_words;
    tl_event events[BATCH_EVENTS];
    uint64_t payloads[TL_RING_CHUNK_WORDS]; /* the text of arguments stays here until the flush */
};

typedef enum {
    GO_ON,
    CAUGHT_UP,
    STOP_HERE,
} progress;

/* The least that follows each kind of record. */
static const uint8_t payload_words[TL_RECORD_TYPE_COUNT] = {
    [TL_RECORD_LINK] = 1,       [TL_RECORD_CLOCK] = 1,       [TL_RECORD_THREAD] = 2,
    [TL_RECORD_GAP] = 3,        [TL_RECORD_WAIT] = 1,        [TL_RECORD_INSTANT] = 1,
    [TL_RECORD_ARG] = 2,        [TL_RECORD_DETACH] = 1,      [TL_RECORD_ASYNC_END] = 1,
    [TL_RECORD_STEP_BEGIN] = 1, [TL_RECORD_ASYNC_BEGIN] = 1,
};

tl_ring_reader *tl_ring_reader_new(tl_ring *ring, tl_timebase *timebase, tl_ring_handlers handlers)
{
    tl_ring_reader *reader = malloc(sizeof *reader);
    if (!reader)
        return NULL;

    /* Not the two arrays: a process that is never recorded should not cost their pages. */
    memset(reader, 0, offsetof(tl_ring_reader, events));
    reader->ring = ring;
    reader->timebase = timebase;
    reader->handlers = handlers;
    return reader;
}

void tl_ring_reader_free(tl_ring_reader *reader)
{
    if (reader)
        tl_buffer_clear(&reader->positions);
    free(reader);
}

tl_problem tl_ring_reader_problem(const tl_ring_reader *reader)
{
    return reader->problem;
}

static progress fail(tl_ring_reader *reader, tl_problem problem)
{
    reader->problem = problem;
    return STOP_HERE;
}

/* A refit of the timebase may put a thread's first events of a sweep just before its last ones of
 * the sweep before. That is no fault of its clock, and must not look like one. */
static void hide_refit(position *at, tl_event *events, size_t count)
{
    for (tl_event *event = events; event < events + count; event++) {
        if (!tl_event_has_time(event))
            continue;
        int64_t step_back = at->last_time - event->time;
        if (step_back <= 0 || step_back > LARGEST_REFIT)
            break;
        event->time = at->last_time;
    }

    while (count > 0 && !tl_event_has_time(&events[count - 1]))
        count--;
    if (count > 0)
        at->last_time = events[count - 1].time;
}

static void flush(tl_ring_reader *reader)
{
    if (reader->n_events > 0) {
        if (reader->slot != TL_NO_SLOT)
            hide_refit((position *)reader->positions.data + reader->slot, reader->events,
                       reader->n_events);
        reader->handlers.events(reader->handlers.context, reader->slot, reader->events,
                                reader->n_events);
    }
    reader->n_events = 0;
    reader->n_payload_words = 0;
}

static void emit(tl_ring_reader *reader, tl_event event)
{
    if (reader->n_events == BATCH_EVENTS)
        flush(reader);
    reader->events[reader->n_events++] = event;
}

static void emit_many(tl_ring_reader *reader, tl_event_type type, uint64_t count)
{
    for (count = TL_MIN(count, TL_MAX_DEPTH); count > 0; count--)
        emit(reader, (tl_event){.type = (uint16_t)type});
}

/* The totals only grow, so it does no harm to see them both in the slot and in a gap record. */
static void emit_loss(tl_ring_reader *reader, position *at, uint64_t lost, uint64_t lost_ends)
{
    if (lost <= at->lost && lost_ends <= at->lost_ends)
        return;

    lost = TL_MAX(lost, at->lost);
    lost_ends = TL_MAX(lost_ends, at->lost_ends);
    emit(reader, (tl_event){.type = TL_EVENT_LOSS, .bits = lost - at->lost});
    emit_many(reader, TL_EVENT_LOST_END, lost_ends - at->lost_ends);
    at->lost = lost;
    at->lost_ends = lost_ends;
}

static void wake_writers(tl_ring *ring)
{
    atomic_fetch_add(&ring->releases, 1);
    if (atomic_load(&ring->waiters) > 0)
        tl_futex_wake_all(&ring->releases);
}

static uint64_t bit_of(uint32_t chunk)
{
    return UINT64_C(1) << chunk % 64;
}

/* The slot's head moves on first, so that the reader after a killed one starts at a whole chunk. */
static void move_to_chunk(tl_ring_reader *reader, position *at, uint32_t new_head)
{
    tl_ring *ring = reader->ring;
    uint32_t old = at->head - 1;

    at->head = new_head;
    at->word = 0;
    at->has_gap = false;
    atomic_store_explicit(&ring->slots[reader->slot].head, new_head, memory_order_relaxed);
    reader->chunks_due[old / 64] &= ~bit_of(old);
    /* Pairs with the acquire in the agent's take_chunk(). */
    atomic_fetch_and_explicit(&ring->chunks_taken[old / 64], ~bit_of(old), memory_order_release);
    if (++reader->chunks_freed % WAKE_EVERY_CHUNKS == 0)
        wake_writers(ring);
}

static progress follow_link(tl_ring_reader *reader, position *at, uint64_t link)
{
    if (link >= TL_RING_CHUNKS)
        return fail(reader, "the shared memory holds a link to no chunk");

    uint32_t chunk = (uint32_t)link;
    move_to_chunk(reader, at, chunk + 1);
    if (!(reader->ring->chunks_taken[chunk / 64] & bit_of(chunk)))
        return fail(reader, "the shared memory holds a link to a free chunk");
    /* Otherwise a thread that writes as fast as it is read would hold the sweep. */
    return reader->chunks_due[chunk / 64] & bit_of(chunk) ? GO_ON : STOP_HERE;
}

static const char *terminated_text(uint64_t *words, size_t count)
{
    char *text = (char *)words;
    text[8 * count - 1] = '\0';
    return text;
}

static progress decode_arg(tl_ring_reader *reader, uint64_t *payload, size_t count)
{
    uint64_t type = payload[0] >> 32;
    if (type > TL_VALUE_TEXT)
        return fail(reader, "the shared memory holds an argument of an unknown type");

    tl_event arg = {.type = TL_EVENT_ARG,
                    .kind = (uint16_t)type,
                    .name = (uint32_t)payload[0],
                    .bits = payload[1]};
    if (type == TL_VALUE_TEXT) {
        arg.text = terminated_text(payload + 1, count - 1);
        reader->n_payload_words += count;
    }
    emit(reader, arg);
    return GO_ON;
}

/* A writer resumes in a new chunk. Each gap can be thousands of events, so hold it to that. */
static progress decode_gap(tl_ring_reader *reader, position *at, const uint64_t *payload)
{
    if (at->has_gap)
        return fail(reader, "the shared memory holds a chunk with two gaps");

    at->has_gap = true;
    emit_loss(reader, at, payload[0], payload[1]);
    emit_many(reader, TL_EVENT_LOST_BEGIN, payload[2]);
    return GO_ON;
}

static progress decode_record(tl_ring_reader *reader, position *at, uint64_t first,
                              uint64_t *payload, size_t count)
{
    const tl_timebase *timebase = reader->timebase;
    int64_t time = tl_timebase_ns(timebase, at->clock_high | first >> TL_TAG_BITS);
    uint32_t id = count > 0 ? (uint32_t)payload[0] : 0;

    switch ((uint8_t)first) {
    case TL_RECORD_LINK:
        return follow_link(reader, at, payload[0]);
    case TL_RECORD_CLOCK:
        at->clock_high = payload[0] >> TL_RECORD_TIME_BITS << TL_RECORD_TIME_BITS;
        return GO_ON;
    case TL_RECORD_THREAD:
        flush(reader);
        reader->handlers.thread(reader->handlers.context, reader->slot, (int32_t)id,
                                terminated_text(payload + 1, count - 1));
        return GO_ON;
    case TL_RECORD_CUT:
        emit(reader, (tl_event){.type = TL_EVENT_CUT});
        return GO_ON;
    case TL_RECORD_GAP:
        return decode_gap(reader, at, payload);
    case TL_RECORD_WAIT:
        emit(reader, (tl_event){.type = TL_EVENT_WAIT,
                                .integer = tl_timebase_duration(timebase, payload[0])});
        return GO_ON;
    case TL_RECORD_INSTANT:
        emit(reader, (tl_event){{time}, {id}, TL_EVENT_BEGIN, TL_KIND_INSTANT});
        return GO_ON;
    case TL_RECORD_ASYNC_BEGIN:
        emit(reader, (tl_event){{time}, {id}, TL_EVENT_BEGIN, TL_KIND_ASYNC});
        return GO_ON;
    case TL_RECORD_ARG:
        return decode_arg(reader, payload, count);
    case TL_RECORD_DETACH:
        emit(reader, (tl_event){.type = TL_EVENT_DETACH, .async = id});
        return GO_ON;
    case TL_RECORD_ASYNC_END:
        emit(reader, (tl_event){.type = TL_EVENT_ASYNC_END, .time = time, .async = id});
        return GO_ON;
    case TL_RECORD_STEP_BEGIN: {
        uint64_t number = payload[0];
        emit(reader, (tl_event){.type = TL_EVENT_STEP_BEGIN, .time = time});
        emit(reader, (tl_event){.type = TL_EVENT_STEP_NUMBER, .bits = number});
        return GO_ON;
    }
    case TL_RECORD_STEP_END:
        emit(reader, (tl_event){.type = TL_EVENT_STEP_END, .time = time});
        return GO_ON;
    default:
        return fail(reader, "the shared memory holds a record of an unknown type");
    }
}

static progress read_record(tl_ring_reader *reader, position *at, uint64_t first)
{
    const _Atomic uint64_t *words = reader->ring->chunks[at->head - 1] + at->word + 1;
    size_t type = (uint8_t)first, count = (first & TL_TAG_MASK) >> TL_TAG_TYPE_BITS;

    if (count > MAX_PAYLOAD_WORDS || count >= TL_RING_CHUNK_WORDS - at->word ||
        (type < TL_RECORD_TYPE_COUNT && count < payload_words[type]))
        return fail(reader, "the shared memory holds a record of the wrong length");

    /* With room for an event, an argument cannot be parted from its text by a flush. */
    if (reader->n_events == BATCH_EVENTS ||
        count > TL_COUNT(reader->payloads) - reader->n_payload_words)
        flush(reader);
    uint64_t *payload = reader->payloads + reader->n_payload_words;
    for (size_t i = 0; i < count; i++)
        payload[i] = atomic_load_explicit(&words[i], memory_order_relaxed);

    at->word += 1 + (uint32_t)count;
    return decode_record(reader, at, first, payload, count);
}

/* The hot loop: takes begins and ends, with no branch to tell them apart, as far as the batch and
 * the chunk allow. Returns the word that stopped it, or TL_RECORD_END if none did. */
static uint64_t read_spans(tl_ring_reader *reader, position *at)
{
    const _Atomic uint64_t *words = reader->ring->chunks[at->head - 1] + at->word;
    const tl_timebase timebase = *reader->timebase;
    const uint64_t clock_high = at->clock_high;
    tl_event *events = reader->events + reader->n_events;
    size_t limit = TL_MIN(BATCH_EVENTS - reader->n_events, TL_RING_CHUNK_WORDS - at->word);
    uint64_t stopper = TL_RECORD_END;
    size_t count = 0;

    for (; count < limit; count++) {
        /* Pairs with the release in tapline_put_(), and in the agent's put_record(). */
        uint64_t word = atomic_load_explicit(&words[count], memory_order_acquire);
        uint32_t tag = word & TL_TAG_MASK;
        if (tl_unlikely((tag ^ TL_RECORD_END) - 1 < TL_TAG_BEGIN - 1)) { /* neither, in one test */
            stopper = word;
            break;
        }
        uint32_t is_begin = tag / TL_TAG_BEGIN;
        events[count].time = tl_timebase_ns(&timebase, clock_high | word >> TL_TAG_BITS);
        events[count].name = (tag - TL_TAG_BEGIN) & -is_begin;
        events[count].type = (uint16_t)is_begin;
        events[count].kind = TL_KIND_HOST;
    }
    reader->n_events += count;
    at->word += (uint32_t)count;
    return stopper;
}

static progress read_chain(tl_ring_reader *reader, position *at)
{
    progress state = GO_ON;
    while (state == GO_ON) {
        if (at->word >= TL_RING_CHUNK_WORDS)
            return fail(reader, "the shared memory holds a full chunk with no link");

        uint64_t word = read_spans(reader, at);
        if (word == TL_RECORD_END)
            flush(reader);
        else
            state = word == 0 ? CAUGHT_UP : read_record(reader, at, word);
    }
    return state;
}

static void free_slot(tl_ring_reader *reader, position *at)
{
    tl_ring_slot *slot = &reader->ring->slots[reader->slot];

    emit(reader, (tl_event){.type = TL_EVENT_TRACK_END});
    flush(reader);
    if (at->head)
        move_to_chunk(reader, at, 0);
    *at = (position){0};
    atomic_store_explicit(&slot->lost, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->lost_ends, 0, memory_order_relaxed);
    /* Pairs with the acquire in the agent's take_slot(). */
    atomic_store_explicit(&slot->state, TL_SLOT_FREE, memory_order_release);
}

static void sweep_slot(tl_ring_reader *reader, position *at)
{
    /* These come before the records, so that all that preceded them is read first. */
    tl_ring_slot *slot = &reader->ring->slots[reader->slot];
    uint32_t state = atomic_load_explicit(&slot->state, memory_order_acquire);
    uint64_t lost = atomic_load_explicit(&slot->lost, memory_order_acquire);
    uint64_t lost_ends = atomic_load_explicit(&slot->lost_ends, memory_order_acquire);
    if (state == TL_SLOT_FREE)
        return;

    if (at->head == 0)
        at->head = atomic_load_explicit(&slot->head, memory_order_acquire);
    if (at->head > TL_RING_CHUNKS) {
        fail(reader, "the shared memory holds a link to no chunk");
        return;
    }

    /* This sweep may be a recording's last, so the count cannot wait for a gap record in a later
     * chunk. Lost ends must, since their place in the nesting matters. */
    bool has_caught_up = at->head == 0 || read_chain(reader, at) == CAUGHT_UP;
    emit_loss(reader, at, lost, has_caught_up ? lost_ends : at->lost_ends);
    if (has_caught_up && state == TL_SLOT_ENDED)
        free_slot(reader, at);
    flush(reader);
}

size_t tl_ring_reader_sweep(tl_ring_reader *reader)
{
    tl_ring *ring = reader->ring;

    tl_timebase_update(reader->timebase);
    for (size_t i = 0; i < TL_COUNT(reader->chunks_due); i++)
        reader->chunks_due[i] = ring->chunks_taken[i];
    reader->chunks_freed = 0;

    uint32_t n_slots = atomic_load(&ring->n_slots);
    n_slots = TL_MIN(n_slots, TL_RING_MAX_THREADS);
    for (reader->slot = 0; reader->slot < n_slots && !reader->problem; reader->slot++) {
        position *at = tl_buffer_element(&reader->positions, reader->slot, sizeof *at);
        if (at)
            sweep_slot(reader, at);
    }

    uint64_t lost = atomic_load(&ring->lost_without_slot);
    if (lost > reader->lost_without_slot) {
        reader->slot = TL_NO_SLOT;
        emit(reader, (tl_event){.type = TL_EVENT_LOSS, .bits = lost - reader->lost_without_slot});
        flush(reader);
        reader->lost_without_slot = lost;
    }
    wake_writers(ring);
    return reader->chunks_freed;
}

int64_t tl_ring_next_interval(int64_t last_interval, size_t chunks_freed)
{
    /* Aim for an eighth of the pool a sweep: few wake-ups, and room for the rate to rise. */
    int64_t matched = last_interval * (TL_RING_BURST_CHUNKS / 8) / (int64_t)(chunks_freed + 1);
    int64_t longest = TL_MIN(2 * last_interval, LONGEST_INTERVAL);
    return TL_MAX(TL_MIN(matched, longest), SHORTEST_INTERVAL);
}
