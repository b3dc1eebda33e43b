/* The memory that an agent shares with its reader. docs/protocol.md is the authority on it.
 *
 * Each thread writes 64-bit records into a chain of chunks from one pool. A zero word ends the
 * chain. A writer stores the next zero, then its record over the last, and that publishes it:
 * whatever a thread has written is readable, even after the process is killed. Names and other
 * declarations go to an append-only log, before any record that refers to them. */
#pragma once
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define TL_RING_MAGIC UINT64_C(0x31474E4952504154) /* "TAPRING1" */

enum {
    TL_RING_CHUNK_WORDS = 1024,
    TL_RING_MAX_THREADS = 4096,
    /* Chunks in flight. Each live thread adds one, so idle threads cannot starve the rest. */
    TL_RING_BURST_CHUNKS = 512,
    TL_RING_CHUNKS = TL_RING_BURST_CHUNKS + TL_RING_MAX_THREADS,
    TL_RING_MAX_CELLS = 8192,
    TL_RING_LOG_SIZE = 128 << 20,
    TL_RING_MAX_NAMES = 1 << 22,
    TL_RING_MAX_TEXT = 4095,
    TL_RING_MAX_THREAD_NAME = 63,
    TL_RING_MAX_JOB = 127,
    TL_RING_MAX_ORDER = 1024,
    TL_RING_HAS_EXITED = 1 << 8,
    TL_CACHE_LINE = 64,
};

/* A record's first word holds the low half of the clock above a tag, of which 24 bits count. A tag
 * with TL_TAG_BEGIN is a name; any other is a tl_record_type below the number of words that follow.
 */
enum {
    TL_TAG_BITS = 32,
    TL_TAG_MASK = (1 << 24) - 1,
    TL_TAG_BEGIN = 1 << 23,
    TL_TAG_TYPE_BITS = 8,
    TL_RECORD_TIME_BITS = 64 - TL_TAG_BITS,
};

typedef enum {
    TL_RECORD_END = 1,
    TL_RECORD_LINK,  /* the next chunk's index; a chunk keeps room for this */
    TL_RECORD_CLOCK, /* the whole clock; starts each chunk, and follows each wrap of its low half */
    TL_RECORD_THREAD,     /* tid, text */
    TL_RECORD_CUT,        /* the timeline was off since the last record */
    TL_RECORD_GAP,        /* the slot's lost and lost_ends; spans begun in the gap and still open */
    TL_RECORD_WAIT,       /* ticks spent waiting for this chunk */
    TL_RECORD_INSTANT,    /* name; ended like a span */
    TL_RECORD_ARG,        /* name | tl_value_type << 32, then the value or text */
    TL_RECORD_DETACH,     /* async id */
    TL_RECORD_ASYNC_END,  /* async id */
    TL_RECORD_STEP_BEGIN, /* number */
    TL_RECORD_STEP_END,
    TL_RECORD_ASYNC_BEGIN, /* name; its arguments and TL_RECORD_DETACH follow */
    TL_RECORD_TYPE_COUNT,
} tl_record_type;

typedef enum {
    TL_SLOT_FREE,
    TL_SLOT_LIVE,  /* set by the thread that takes it */
    TL_SLOT_ENDED, /* set at the thread's exit; the reader drains it and sets it free */
} tl_slot_state;

/* Loss is counted here, outside the pool, so that it is known even if the thread never resumes. */
typedef struct {
    alignas(TL_CACHE_LINE) _Atomic uint32_t state;
    _Atomic uint32_t head;      /* 1 + the index of the oldest chunk not yet released, or 0 */
    _Atomic uint64_t lost;      /* events dropped */
    _Atomic uint64_t lost_ends; /* ends dropped whose begins were not dropped in the same gap */
} tl_ring_slot;

/* A counter's value: an int64_t, or the bits of a double. */
typedef struct {
    alignas(TL_CACHE_LINE) _Atomic uint64_t bits;
} tl_ring_cell;

/* Written once, before the memory is shared. */
typedef struct {
    uint64_t magic;
    uint64_t identity, parent_identity; /* random; they tie a forked child to its parent */
    uint64_t token;                     /* the recording that `tapline run` named, or 0 */
    uint32_t clock;                     /* tl_clock */
    int32_t rank;
    char job[TL_RING_MAX_JOB + 1];
} tl_ring_preamble;

typedef struct {
    tl_ring_preamble preamble;

    /* The agent's. */
    alignas(TL_CACHE_LINE) _Atomic uint32_t log_size;
    _Atomic uint32_t n_slots; /* ever used */
    _Atomic uint32_t waiters;
    _Atomic uint32_t started_on; /* recording began with the process, before any command */
    _Atomic uint64_t lost_without_slot;
    _Atomic uint32_t exit_status; /* with TL_RING_HAS_EXITED, once it has called exit() */
    _Atomic uint32_t n_chunks_reserved;
    _Atomic uint32_t lacks_memory; /* a reservation failed, and none is tried again */

    /* The reader's. */
    alignas(TL_CACHE_LINE) _Atomic uint32_t heartbeat;
    _Atomic uint32_t releases; /* a futex: grows when chunks or slots come free */
    _Atomic uint32_t never_wait;
    _Atomic uint32_t wants_nudge; /* it sleeps long; the first writer to fill up clears this */
    _Atomic uint32_t order_size;
    uint8_t order[TL_RING_MAX_ORDER]; /* what a daemon wants the next one to go on keeping */

    /* A writer sets a chunk's bit to take it, and the reader clears it. */
    alignas(TL_CACHE_LINE) _Atomic uint64_t chunks_taken[TL_RING_CHUNKS / 64];

    tl_ring_slot slots[TL_RING_MAX_THREADS];
    tl_ring_cell cells[TL_RING_MAX_CELLS];
    alignas(4096) _Atomic uint64_t chunks[TL_RING_CHUNKS][TL_RING_CHUNK_WORDS];
    uint8_t log[TL_RING_LOG_SIZE];
} tl_ring;

/* Each kind of declaration is numbered from 1 in the order of the log. 0 stands for none. */
typedef enum {
    TL_DECLARE_NAME = 1,
    TL_DECLARE_DEVICE,
    TL_DECLARE_COUNTER_SET,
    TL_DECLARE_COUNTER,
    TL_DECLARE_ENTITY,
    TL_DECLARE_LABEL,
    TL_DECLARE_LINK,
    TL_DECLARE_TYPE_COUNT,
} tl_declaration_type;

/* In the log, each declaration follows one of these and is padded to a multiple of 4 bytes. */
typedef struct {
    uint16_t type;
    uint16_t size;
    uint32_t number;
} tl_declaration_header;

typedef struct {
    uint32_t name;
    uint32_t size; /* a device's cores, or how many of a set's counters can be on together */
} tl_group_declaration;

/* It owns the next `cores` cells. */
typedef struct {
    uint32_t category, name, description, units;
    uint32_t device, counter_set, cores;
    uint16_t is_absolute, is_double;
    double resolution; /* of the 32-bit values of plain PIPE */
} tl_counter_declaration;

typedef struct {
    uint32_t entity;
    uint32_t key;   /* a name */
    uint32_t value; /* a name in a label, an entity in a link */
} tl_fact_declaration;
