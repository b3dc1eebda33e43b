/* Captures with known contents, and ways to ask about them. */
#pragma once
#include "capture/catalog.h"
#include "tests/support/recorder.h"

#define BEGIN(at, what) ((tl_event){{.time = (at)}, {what}, TL_EVENT_BEGIN})
#define EVENT(sort, value) ((tl_event){{.integer = (value)}, .type = TL_EVENT_##sort})
#define END(at) EVENT(END, at)

/* Names that every fixture has. */
enum {
    NAME_A = 1,
    NAME_B,
    NAME_C,
};

/* Track t is thread 100 + t of process 10 + t % 2. Counter 0 is the integer "items", and counter 1
 * the real "load". */
typedef struct fixture fixture;
fixture *fixture_new(const char *path, uint32_t tick_ps);
void fixture_write(fixture *self, tl_batch batch); /* as a block of its own */
void fixture_finish(fixture *self);

#define FIXTURE_EVENTS(self, track, ...)                                                           \
    fixture_write(self, (tl_batch){track, (tl_event[]){__VA_ARGS__},                               \
                                   sizeof((tl_event[]){__VA_ARGS__}) / sizeof(tl_event)})

/* Steps, nested spans, samples and loss on three threads, over about 1,000 ns a round. */
void make_random_capture(const char *path, uint32_t seed, uint32_t tick_ps, int rounds);

/* The rows as CSV, without the titles. The query must succeed. */
char *rows_of(const char *const *argv);
#define ROWS(...) rows_of(ARGV(TAPLINE, "query", "--csv", __VA_ARGS__))

#define assert_rows(expected, ...)                                                                 \
    do {                                                                                           \
        g_autofree char *actual_rows = ROWS(__VA_ARGS__);                                          \
        assert_text(actual_rows, expected);                                                        \
    } while (0)
