#include "client/writer.h"

#include "client/agent.h"
#include "client/gate.h"
#include "client/guest.h"
#include "client/pool.h"
#include "common/clock.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert((int)TAPLINE_TAG_BITS_ == TL_TAG_BITS && (int)TAPLINE_TAG_BEGIN_ == TL_TAG_BEGIN &&
                   (int)TAPLINE_TAG_END_ == TL_RECORD_END,
               "the public header and the ring's layout must agree");

enum {
    LINK_WORDS = 2,
    MAX_PREFACE_WORDS = 24, /* all that write_preface() can write */
};

typedef struct {
    tl_ring *ring;
    tl_ring_slot *slot;
    uint64_t *limit; /* of the chunk, less the room for a link */
    uint64_t gate;   /* as the reader last heard of it */
    uint64_t step_gate;
    tl_patience patience;

    bool in_gap;
    uint64_t gap_gate;
    uint64_t gap_depth; /* spans begun in the gap and still open */

    char name[TL_RING_MAX_THREAD_NAME + 1];
} writer;

__thread tapline_cursor_ tapline_cursor_v1_;
#define cursor tapline_cursor_v1_

/* Stands in while the writer is being allocated, in case the host's malloc makes spans. */
static writer unavailable;

static pthread_key_t exit_key;
static bool has_exit_key;

static void forget_ring(writer *self)
{
    self->ring = NULL;
    self->slot = NULL;
    self->limit = NULL;
    self->gate = self->step_gate = self->gap_depth = 0;
    self->in_gap = false;
    self->patience = (tl_patience){0};
    cursor = (tapline_cursor_){.writer = self};
}

static void at_thread_exit(void *pointer)
{
    writer *self = pointer;
    if (self->slot)
        tl_pool_leave_slot(self->slot);

    cursor = (tapline_cursor_){.writer = &unavailable};
    free(self);
    cursor.writer = NULL;
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
}

static writer *create_writer(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    TL_KEEP_ERRNO;
    cursor.writer = &unavailable;
    pthread_once(&once, create_exit_key);

    writer *self = has_exit_key ? calloc(1, sizeof *self) : NULL;
    if (self && pthread_setspecific(exit_key, self) != 0) {
        free(self);
        self = NULL;
    }
    return cursor.writer = self;
}

static writer *this_writer(void)
{
    if (tl_unlikely(!cursor.writer))
        return create_writer();
    return cursor.writer == &unavailable ? NULL : cursor.writer;
}

static size_t payload_words(const tl_record *record)
{
    return record->n_words + (record->text.data ? record->text.size / 8 + 1 : 0);
}

static uint64_t payload_word(const tl_record *record, size_t index)
{
    if (index < record->n_words)
        return record->words[index];

    uint64_t word = 0;
    size_t offset = (index - record->n_words) * sizeof word, left = record->text.size - offset;
    if (left >= sizeof word)
        memcpy(&word, record->text.data + offset, sizeof word);
    else
        memcpy(&word, record->text.data + offset, left);
    return word;
}

static void put_record(uint64_t now, const tl_record *record)
{
    uint64_t *first = cursor.next;
    size_t count = payload_words(record);

    /* Atomic, since only another process orders these after those of the chunk's last user. */
    for (size_t i = 0; i < count; i++)
        __atomic_store_n(first + 1 + i, payload_word(record, i), __ATOMIC_RELAXED);
    if (record->tag != TL_RECORD_LINK)
        __atomic_store_n(first + 1 + count, 0, __ATOMIC_RELAXED);

    /* Pairs with the acquire in the ring reader's read_spans(). */
    __atomic_store_n(first, now << TL_TAG_BITS | count << TL_TAG_TYPE_BITS | record->tag,
                     __ATOMIC_RELEASE);
    cursor.next = first + 1 + count;
}

static bool has_room(const writer *self, size_t words)
{
    return self->limit && self->limit - cursor.next >= (ptrdiff_t)words;
}

static bool move_to_new_chunk(writer *self)
{
    if (!self->slot)
        self->slot = tl_pool_take_slot(self->ring, &self->patience);
    int index = self->slot ? tl_pool_take_chunk(self->ring, &self->patience) : -1;
    if (index < 0)
        return false;

    if (self->limit)
        put_record(0, &(tl_record){TL_RECORD_LINK, 1, {(uint64_t)index}});
    else /* pairs with the acquire in the ring reader's sweep_slot() */
        atomic_store_explicit(&self->slot->head, (uint32_t)index + 1, memory_order_release);

    cursor.next = (uint64_t *)self->ring->chunks[index];
    self->limit = cursor.next + TL_RING_CHUNK_WORDS - LINK_WORDS;
    cursor.end = self->ring->preamble.clock == TL_CLOCK_COUNTER ? self->limit : NULL;
    return true;
}

static tl_record thread_record(const char *name)
{
    return (tl_record){TL_RECORD_THREAD, 1, {(uint64_t)syscall(SYS_gettid)}, tl_text_of(name)};
}

/* Tells the reader what it needs to make sense of the next record. */
static void write_preface(writer *self, uint64_t gate, uint64_t now)
{
    put_record(now, &(tl_record){TL_RECORD_CLOCK, 1, {now}});

    if (self->gate != gate) {
        char kernel_name[16] = "";
        prctl(PR_GET_NAME, kernel_name);
        tl_record thread = thread_record(self->name[0] ? self->name : kernel_name);
        put_record(now, &thread);
        if (self->gate)
            put_record(now, &(tl_record){TL_RECORD_CUT});
    }
    if (self->in_gap) {
        tl_record gap = {
            TL_RECORD_GAP, 3, {self->slot->lost, self->slot->lost_ends, self->gap_depth}};
        put_record(now, &gap);
    }
    if (self->patience.waited_ticks)
        put_record(now, &(tl_record){TL_RECORD_WAIT, 1, {self->patience.waited_ticks}});

    self->gate = gate;
    self->in_gap = false;
    self->gap_depth = 0;
    self->patience.waited_ticks = 0;
    cursor.key = gate | now >> TL_RECORD_TIME_BITS;
}

static void count_drop(writer *self, tl_ring *ring, uint64_t gate, tl_record_role role)
{
    _Atomic uint64_t *lost = self && self->slot ? &self->slot->lost : &ring->lost_without_slot;
    /* Pairs with the acquires in the ring reader's sweep_slot(). */
    if (role == TL_OPENS_SPAN || role == TL_LOSES_EVENT)
        atomic_fetch_add_explicit(lost, 1, memory_order_release);
    if (!self)
        return;

    self->gap_gate = gate;
    self->in_gap = true;
    cursor.key = 0;

    if (role == TL_OPENS_SPAN)
        self->gap_depth++;
    else if (role == TL_CLOSES_SPAN && self->gap_depth > 0)
        self->gap_depth--;
    else if (role == TL_CLOSES_SPAN && self->slot)
        atomic_fetch_add_explicit(&self->slot->lost_ends, 1, memory_order_release);

    /* It ends here as lost, and goes on as one that began in the gap. */
    if (role == TL_SPOILS_SPAN && self->gap_depth == 0 && self->slot) {
        atomic_fetch_add_explicit(&self->slot->lost_ends, 1, memory_order_release);
        self->gap_depth = 1;
    }
}

/* A span's own time leaves the waiting out: an end keeps its stamp, and all else gets a new one. */
static bool make_room(writer *self, tl_ring *ring, uint64_t gate, tl_record_role role, size_t words,
                      uint64_t *now)
{
    TL_KEEP_ERRNO;
    if (self->ring != ring) {
        if (self->slot)
            tl_pool_leave_slot(self->slot);
        forget_ring(self);
        self->ring = ring;
    }

    if (self->in_gap && self->gap_gate != gate) /* both belong to an earlier recording */
        self->gap_depth = self->patience.waited_ticks = 0;

    if (self->in_gap || !has_room(self, MAX_PREFACE_WORDS + words)) {
        if (!move_to_new_chunk(self))
            return false;
        if (role != TL_CLOSES_SPAN)
            *now = tl_clock_ticks(ring->preamble.clock);
    }
    write_preface(self, gate, *now);
    return true;
}

bool tl_write(tl_record_role role, const tl_record *record)
{
    tl_ring *ring = tl_agent_ring();
    uint64_t gate = tl_gate();
    if (!ring || !gate || cursor.writer == &unavailable)
        return false;

    writer *self = this_writer();
    size_t words = 1 + payload_words(record);
    uint64_t now = tl_clock_ticks(ring->preamble.clock);
    bool is_ready =
        self && cursor.key == (gate | now >> TL_RECORD_TIME_BITS) && has_room(self, words);

    if (!is_ready && !(self && make_room(self, ring, gate, role, words, &now))) {
        count_drop(self, ring, gate, role);
        return false;
    }
    put_record(now, record);
    return true;
}

void tapline_put_slowly_v1_(uint32_t tag)
{
    tl_write(tag & TL_TAG_BEGIN ? TL_OPENS_SPAN : TL_CLOSES_SPAN, &(tl_record){tag});
}

bool tl_writer_set_in_step(bool in_step)
{
    writer *self = this_writer();
    if (!self)
        return false;

    uint64_t gate = tl_gate();
    bool was_in_step = self->step_gate == gate;
    self->step_gate = in_step ? gate : 0;
    return was_in_step;
}

void tapline_thread_name(const char *text)
{
    writer *self = this_writer();
    if (!self)
        return;

    tl_text name = tl_text_shorten(text, TL_RING_MAX_THREAD_NAME);
    memcpy(self->name, name.data, name.size);
    self->name[name.size] = '\0';

    /* Otherwise the name goes out before the thread's next event. */
    if (self->gate && self->gate == tl_gate()) {
        tl_record thread = thread_record(self->name);
        tl_write(TL_LOSES_NOTHING, &thread);
    }
}

void tl_writer_after_fork_in_child(void)
{
    tl_pool_after_fork_in_child();
    if (cursor.writer && cursor.writer != &unavailable)
        forget_ring(cursor.writer);
}
