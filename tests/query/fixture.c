#include "tests/query/fixture.h"

#include "capture/tap_writer.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    N_TRACKS = 3
};

struct fixture {
    int fd;
    tl_catalog *catalog;
    tl_tap_writer *writer;
    tl_tap_input *input;
};

static tl_catalog *new_catalog(void)
{
    tl_catalog *catalog = tl_catalog_new();
    for (const char *const *name = ARGV("a", "b", "c"); *name; name++)
        tl_catalog_intern(catalog, tl_text_of(*name));

    for (uint32_t i = 0; i < 2; i++) {
        tl_process process = TL__PROCESS__INIT;
        process.id = i;
        process.pid = 10 + (int32_t)i;
        tl_catalog_add(catalog->processes, &process);

        tl_counter counter = TL__COUNTER__INIT;
        counter.process = i;
        counter.name = i ? "load" : "items";
        counter.is_double = i == 1;
        counter.multiplier = 1;
        tl_catalog_add(catalog->counters, &counter);
    }
    for (uint32_t i = 0; i < N_TRACKS; i++) {
        tl_track track = TL__TRACK__INIT;
        track.id = i;
        track.process = i % 2;
        track.tid = 100 + i;
        tl_catalog_add(catalog->tracks, &track);
    }
    return catalog;
}

fixture *fixture_new(const char *path, uint32_t tick_ps)
{
    tl_header header = TL__HEADER__INIT;
    header.tick_ps = tick_ps;

    fixture *self = g_new(fixture, 1);
    *self = (fixture){open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), new_catalog()};
    self->writer = tl_tap_writer_new(self->fd, &header);
    self->input = tl_tap_input_new(self->writer, self->catalog);
    return self;
}

void fixture_write(fixture *self, tl_batch batch)
{
    tl_tap_input_write(self->input, &batch);
    cr_assert(tl_tap_writer_flush(self->writer, NULL));
}

void fixture_finish(fixture *self)
{
    tl_tap_input_close(self->input, 0);
    cr_assert(tl_tap_writer_finish(self->writer, &(tl_ending)TL__ENDING__INIT, NULL));
    tl_tap_writer_free(self->writer);
    tl_catalog_free(self->catalog);
    close(self->fd);
    g_free(self);
}

static void add(GArray *events, tl_event event)
{
    g_array_append_val(events, event);
}

/* Spans stay open from one round to the next, and so across blocks. */
static void add_random_spans(GArray *events, GRand *random, int64_t time, int64_t ticks, int *depth)
{
    for (int i = 0; i < 30; i++) {
        time += g_rand_int_range(random, 0, (int32_t)(30 * ticks));
        if (*depth == 0 || (*depth < 6 && g_rand_boolean(random))) {
            add(events, BEGIN(time, (uint32_t)g_rand_int_range(random, NAME_A, NAME_C + 1)));
            add(events, (tl_event){{.integer = i % 4}, {NAME_A}, TL_EVENT_ARG, TL_VALUE_INT});
            ++*depth;
        } else {
            add(events, g_rand_int_range(random, 0, 50) ? END(time) : EVENT(LOST_END, 0));
            --*depth;
        }
    }
}

void make_random_capture(const char *path, uint32_t seed, uint32_t tick_ps, int rounds)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    fixture *self = fixture_new(path, tick_ps);
    int64_t ticks = 1000 / tick_ps;
    int depths[N_TRACKS] = {0};

    for (int64_t round = 0; round < rounds; round++) {
        int64_t start = round * 1000 * ticks;
        for (uint32_t track = 0; track < N_TRACKS; track++) {
            g_autoptr(GArray) events = g_array_new(false, false, sizeof(tl_event));
            if (track == 0) {
                add(events, EVENT(STEP_BEGIN, start));
                add(events, EVENT(STEP_NUMBER, round));
            }
            add_random_spans(events, random, start, ticks, &depths[track]);
            if (track == 0)
                add(events, EVENT(STEP_END, start + 950 * ticks));
            fixture_write(self, (tl_batch){track, (tl_event *)events->data, events->len});
        }

        /* Two are alike, and must still count as two. */
        tl_sample samples[] = {{start, {.integer = round % 5}, 0},
                               {start, {.integer = round % 5}, 0},
                               {start + 7, {.real = (double)round / 2}, 1}};
        fixture_write(self, (tl_batch){.samples = samples, .n_samples = G_N_ELEMENTS(samples)});
    }
    fixture_finish(self);
}

char *rows_of(const char *const *argv)
{
    g_autoptr(outcome) result = run_to_end(argv);
    assert_outcome(result, 0, "");
    return g_strdup(strchr(result->out, '\n') + 1);
}
