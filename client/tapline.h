/* tapline: spans, steps and counters for an out-of-process profiler. Valid C and C++.
 *
 *     tapline_init();
 *     ...
 *     TAPLINE_SPAN("decode");
 *
 * Any thread may call anything here, but a signal handler may not. No call fails the application or
 * changes errno, and every call accepts the 0 or NULL that another returns when a limit is reached.
 * While nothing records, an event costs a load and a branch. While something does, it may allocate
 * once for each thread, and wait for the daemon if the buffer is full. */
#ifndef TAPLINE_H
#define TAPLINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define TAPLINE_INLINE_ static inline __attribute__((always_inline, unused))

/* Makes the process known to the daemon, now or when one starts. Starts one thread, and waits for
 * nothing. Further calls do nothing. Names, counters and entities may be made before it. */
void tapline_init(void);

/* Whether events are being recorded: for skipping work that only serves an argument. */
TAPLINE_INLINE_ bool tapline_recording(void);

/* ---- Names ---- */

typedef uint32_t tapline_name;

/* Copies the text, up to 4095 bytes, for the life of the process. Equal texts give equal names.
 * Takes a lock only for a text that is new. */
tapline_name tapline_intern(const char *text);

/* As tapline_intern(), but a string literal is looked up only once. */
#define TAPLINE_NAME(text)                                                                         \
    __extension__({                                                                                \
        static const bool tapline_is_literal_ = __builtin_constant_p(text);                        \
        static tapline_name tapline_cache_;                                                        \
        tapline_is_literal_ ? tapline_cached_(&tapline_cache_, text) : tapline_intern(text);       \
    })

/* Names the calling thread in captures, in place of the name that the kernel has for it. */
void tapline_thread_name(const char *text);

/* ---- Spans ---- */

/* Spans nest: an end closes the calling thread's innermost one. */
TAPLINE_INLINE_ void tapline_begin(tapline_name name);
TAPLINE_INLINE_ void tapline_end(void);

/* A span from here to the end of the block. `text` is evaluated only while recording. */
#define TAPLINE_SPAN(text)                                                                         \
    __attribute__((cleanup(tapline_leave_), unused)) const int TAPLINE_UNIQUE_(__COUNTER__) =      \
        __extension__({                                                                            \
            const uint64_t tapline_gate_now_ = tapline_gate_();                                    \
            if (tapline_gate_now_)                                                                 \
                tapline_put_(tapline_gate_now_, TAPLINE_TAG_BEGIN_ | TAPLINE_NAME(text));          \
            0;                                                                                     \
        })

/* ---- Arguments ---- */

typedef enum {
    TAPLINE_INT,
    TAPLINE_UINT,
    TAPLINE_DOUBLE,
    TAPLINE_STRING
} tapline_type;

typedef struct {
    tapline_name key;
    tapline_type type;
    union {
        int64_t i;
        uint64_t u;
        double d;
        const char *s; /* copied, up to 4095 bytes, and not interned */
    } value;
} tapline_arg;

TAPLINE_INLINE_ tapline_arg tapline_int(tapline_name key, int64_t value);
TAPLINE_INLINE_ tapline_arg tapline_uint(tapline_name key, uint64_t value);
TAPLINE_INLINE_ tapline_arg tapline_double(tapline_name key, double value);
TAPLINE_INLINE_ tapline_arg tapline_string(tapline_name key, const char *value);

/* Gives the innermost open span an argument. */
void tapline_annotate(tapline_arg arg);

/* The work that the innermost open span does: the arguments "flops" and "bytes". */
void tapline_flops(uint64_t count);
void tapline_bytes(uint64_t count);

/* ---- Instants, spans that cross threads, and steps ---- */

void tapline_instant(tapline_name name);
void tapline_instant_with(tapline_name name, const tapline_arg *args, size_t n_args);

/* Asks for a snapshot of the time around now, if the daemon is keeping this process's past.
 * It returns at once. `reason` may be NULL. */
void tapline_trigger(const char *reason);

/* A span that stands outside the nesting. Any thread of the process may end it, once. */
typedef uint32_t tapline_async;
tapline_async tapline_async_begin(tapline_name name);
tapline_async tapline_async_begin_with(tapline_name name, const tapline_arg *args, size_t n_args);
void tapline_async_end(tapline_async span);

/* One iteration, batch or request of the calling thread. A step need not nest with spans.
 * Beginning one ends the one before. */
void tapline_step_begin(int64_t number);
void tapline_step_end(void);

/* ---- Counters ---- */

typedef struct tapline_counter tapline_counter;
typedef uint32_t tapline_device;
typedef uint32_t tapline_counter_group;

enum {
    TAPLINE_DELTA = 0,    /* a running total; a sample holds its growth since the last */
    TAPLINE_ABSOLUTE = 1, /* a level; a sample holds its value */
    TAPLINE_FLOATING = 2, /* with either: holds a double, not an int64_t */
};

/* A counter lives as long as the process. Asking for the same one again returns it. */
tapline_counter *tapline_counter_new(const char *category, const char *name, const char *units,
                                     unsigned flags);

/* One atomic operation each, recording or not. Values are converted to the counter's own type. */
void tapline_counter_set(tapline_counter *counter, int64_t value);
void tapline_counter_add(tapline_counter *counter, int64_t amount);
void tapline_counter_set_double(tapline_counter *counter, double value);
void tapline_counter_add_double(tapline_counter *counter, double amount);

tapline_device tapline_device_new(const char *name, unsigned cores);
/* A counter set: a group of which the hardware can count `max_active` at a time. */
tapline_counter_group tapline_counter_group_new(const char *name, unsigned max_active);

typedef struct {
    size_t size; /* sizeof (tapline_counter_spec), so that it can grow */
    const char *category, *name, *description, *units;
    unsigned flags;
    tapline_device device;
    tapline_counter_group group;
    unsigned cores;    /* more than 1 makes a counter for each core */
    double resolution; /* plain PIPE sends 32-bit multiples of it; 0 is 1, or 0.001 if floating */
} tapline_counter_spec;

/* Of a per-core counter, this returns core 0, and tapline_counter_core() the others. */
tapline_counter *tapline_counter_declare(const tapline_counter_spec *spec);
tapline_counter *tapline_counter_core(tapline_counter *counter, unsigned core);

/* ---- The entity graph ---- */

/* Structure, such as networks and their layers. It is kept for the life of the process, and every
 * recording gets all of it, whenever it was declared. `type` and `name` may be NULL. */
typedef uint32_t tapline_entity;
tapline_entity tapline_entity_new(const char *type, const char *name);
void tapline_entity_label(tapline_entity entity, const char *key, const char *value);
void tapline_entity_link(tapline_entity from, const char *relation, tapline_entity to);

/* ---- What follows is the inline hot path. Nothing that ends in '_' is for applications. ---- */

typedef struct {
    uint64_t *next, *end;
    uint64_t key; /* the gate and the clock's high bits, as the reader last heard of them */
    void *writer;
} tapline_cursor_;

extern uint64_t tapline_gate_v1_; /* 0 while nothing records, and new each time something does */
extern __thread tapline_cursor_ tapline_cursor_v1_ __attribute__((tls_model("initial-exec")));
void tapline_put_slowly_v1_(uint32_t tag);

#define TAPLINE_PASTE_(a, b) a##b
#define TAPLINE_UNIQUE_(n) TAPLINE_PASTE_(tapline_span_, n)
enum {
    TAPLINE_TAG_BITS_ = 32,
    TAPLINE_TAG_END_ = 1,
    TAPLINE_TAG_BEGIN_ = 1 << 23
};

/* The processor's counter, in the two halves that a record and the cursor's key want. */
TAPLINE_INLINE_ uint64_t tapline_ticks_(uint64_t *ret_high)
{
    uint64_t low;
#if defined(__x86_64__)
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(*ret_high));
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(low));
    *ret_high = low >> 32;
#else
#error "tapline runs on x86-64 and aarch64"
#endif
    return low;
}

/* The daemon was the last to read the lines ahead, so ask for them well before they are needed. */
TAPLINE_INLINE_ void tapline_prefetch_(const uint64_t *next)
{
#if defined(__x86_64__)
    __asm__("prefetchw 512(%0)" : : "r"(next));
#else
    __builtin_prefetch(next + 64, 1);
#endif
}

TAPLINE_INLINE_ void tapline_put_(uint64_t gate, uint32_t tag)
{
    /* Where the kernel does not trust the counter, `end` stays NULL. */
    uint64_t *const next = tapline_cursor_v1_.next;
    if (__builtin_expect(next < tapline_cursor_v1_.end, 1)) {
        uint64_t high, low = tapline_ticks_(&high);
        if (__builtin_expect((gate | high) == tapline_cursor_v1_.key, 1)) {
            if (__builtin_constant_p(tag) && tag == TAPLINE_TAG_END_)
                tapline_prefetch_(next);
            __atomic_store_n(next + 1, 0, __ATOMIC_RELAXED); /* the new end of the chain */
            /* Pairs with the acquire in the ring reader's read_spans(). */
            __atomic_store_n(next, low << TAPLINE_TAG_BITS_ | tag, __ATOMIC_RELEASE);
            tapline_cursor_v1_.next = next + 1;
            return;
        }
    }
    tapline_put_slowly_v1_(tag);
}

TAPLINE_INLINE_ uint64_t tapline_gate_(void)
{
    return __atomic_load_n(&tapline_gate_v1_, __ATOMIC_RELAXED);
}

TAPLINE_INLINE_ bool tapline_recording(void)
{
    return tapline_gate_() != 0;
}

TAPLINE_INLINE_ void tapline_begin(tapline_name name)
{
    const uint64_t gate = tapline_gate_();
    if (gate)
        tapline_put_(gate, TAPLINE_TAG_BEGIN_ | name);
}

TAPLINE_INLINE_ void tapline_end(void)
{
    const uint64_t gate = tapline_gate_();
    if (gate)
        tapline_put_(gate, TAPLINE_TAG_END_);
}

TAPLINE_INLINE_ void tapline_leave_(const int *unused)
{
    (void)unused;
    tapline_end();
}

TAPLINE_INLINE_ tapline_name tapline_cached_(tapline_name *cache, const char *text)
{
    tapline_name name = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
    if (__builtin_expect(!name, 0)) {
        name = tapline_intern(text);
        __atomic_store_n(cache, name, __ATOMIC_RELEASE);
    }
    return name;
}

#define TAPLINE_DEFINE_ARG_(function, c_type, tag, member)                                         \
    TAPLINE_INLINE_ tapline_arg function(tapline_name key, c_type value)                           \
    {                                                                                              \
        tapline_arg arg = {key, tag, {0}};                                                         \
        arg.value.member = value;                                                                  \
        return arg;                                                                                \
    }
TAPLINE_DEFINE_ARG_(tapline_int, int64_t, TAPLINE_INT, i)
TAPLINE_DEFINE_ARG_(tapline_uint, uint64_t, TAPLINE_UINT, u)
TAPLINE_DEFINE_ARG_(tapline_double, double, TAPLINE_DOUBLE, d)
TAPLINE_DEFINE_ARG_(tapline_string, const char *, TAPLINE_STRING, s)

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
