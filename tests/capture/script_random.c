#include "tests/capture/script.h"

enum {
    N_THREADS = 6,
    N_NAMES = 200, /* so that some take two bytes in a file */
};

typedef struct {
    uint32_t track, process;
    int64_t time;
    int depth;
    bool is_gone;
} thread;

typedef struct {
    uint32_t id, process;
    int64_t since;
} flight;

typedef struct {
    script *made;
    GRand *random;
    GArray *events, *flights;
    uint32_t n_detached;
    int64_t n_steps;
} author;

static int below(author *self, int limit)
{
    return g_rand_int_range(self->random, 0, limit);
}

static uint64_t any_bits(author *self)
{
    uint64_t high = g_rand_int(self->random), bits = high << 32 | g_rand_int(self->random);
    return bits >> (below(self, 2) ? 0 : below(self, 64));
}

static uint32_t any_name(author *self)
{
    return 1 + (uint32_t)below(self, below(self, 4) ? 4 : N_NAMES);
}

static int64_t later(author *self, thread *on)
{
    return on->time += below(self, 4) ? below(self, below(self, 8) ? 100 : 20000) : 0;
}

static void emit(author *self, tl_event event)
{
    g_array_append_val(self->events, event);
}

static void emit_arg(author *self)
{
    static const char *const texts[] = {"", "plain", "\"quoted\", and\nbroken"};
    tl_event arg = {{.bits = any_bits(self)}, {any_name(self)}, TL_EVENT_ARG};
    arg.kind = (uint16_t)below(self, TL_VALUE_TYPE_COUNT);
    if (tl_event_has_text(&arg))
        arg.text = arg.kind == TL_VALUE_JSON ? "[1,null]" : texts[below(self, 3)];
    emit(self, arg);
}

static void begin(author *self, thread *on, tl_span_kind kind)
{
    emit(self, (tl_event){{later(self, on)}, {any_name(self)}, TL_EVENT_BEGIN, (uint16_t)kind});
    on->depth++;
}

static void leave(author *self, thread *on, tl_event event)
{
    emit(self, event);
    on->depth -= on->depth > 0;
}

static void take_off(author *self, thread *on)
{
    begin(self, on, below(self, 2) ? TL_KIND_ASYNC : TL_KIND_HOST);
    if (below(self, 2))
        emit_arg(self);
    leave(self, on, (tl_event)DETACH(++self->n_detached));
    g_array_append_vals(self->flights, &(flight){self->n_detached, on->process, on->time}, 1);
}

static void land(author *self, thread *on)
{
    guint index = (guint)below(self, (int)self->flights->len + 1);
    if (index == self->flights->len)
        return;

    flight chosen = g_array_index(self->flights, flight, index);
    if (chosen.process == on->process) {
        on->time = MAX(on->time, chosen.since);
        emit(self, (tl_event)ASYNC_END(later(self, on), chosen.id));
        g_array_remove_index_fast(self->flights, index);
    }
}

static void emit_rarity(author *self, thread *on)
{
    switch (below(self, 6)) {
    case 0:
        emit(self, (tl_event)EVENT(LOST_BEGIN, 0));
        on->depth++;
        break;
    case 1:
        leave(self, on, (tl_event)EVENT(LOST_END, 0));
        break;
    case 2:
    case 3:
        emit(self, (tl_event)EVENT(LOSS, 1 + below(self, 1000)));
        break;
    case 4:
        emit(self, (tl_event)EVENT(WAIT, below(self, 100000)));
        break;
    default:
        if (below(self, 4) == 0) {
            emit(self, (tl_event)EVENT(CUT, 0));
            on->depth = 0;
        }
    }
}

static void emit_something(author *self, thread *on)
{
    int choice = below(self, 100);
    if (choice < 72) {
        if (below(self, 12) >= on->depth + (on->depth == 0))
            begin(self, on, below(self, 16) ? TL_KIND_HOST : TL_KIND_API);
        else
            leave(self, on, (tl_event)END(later(self, on)));
    } else if (choice < 80) {
        emit_arg(self);
    } else if (choice < 82) {
        begin(self, on, TL_KIND_INSTANT);
        leave(self, on, (tl_event)END(on->time));
    } else if (choice < 84) {
        emit(self, (tl_event)EVENT(STEP_BEGIN, later(self, on)));
        emit(self, (tl_event){{self->n_steps++}, {any_name(self) - 1}, TL_EVENT_STEP_NUMBER});
    } else if (choice < 88) {
        emit(self, (tl_event)STEP_END(later(self, on)));
    } else if (choice < 90) {
        take_off(self, on);
    } else if (choice < 95) {
        land(self, on);
    } else {
        emit_rarity(self, on);
    }
}

/* Tracks are not stored in step, so a detached span's end may come before its begin. */
static void shuffle_tracks(author *self)
{
    tl_batch *batches = (tl_batch *)self->made->batches->data;
    for (guint i = 1; i < self->made->batches->len; i++) {
        tl_batch before = batches[i - 1];
        if (before.track != batches[i].track && before.n_events > 0 && below(self, 2)) {
            batches[i - 1] = batches[i];
            batches[i] = before;
        }
    }
}

static void add_batch(author *self, thread *on, bool is_its_last)
{
    for (int n = 1 + below(self, 40); n > 0; n--)
        emit_something(self, on);
    if (is_its_last)
        emit(self, (tl_event)EVENT(TRACK_END, 0));
    on->is_gone = is_its_last;

    if (self->events->len > 0)
        script_add(self->made, on->track, (tl_event *)self->events->data, self->events->len);
    g_array_set_size(self->events, 0);
}

script *script_random(uint32_t seed, size_t n_batches)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(tl_event));
    g_autoptr(GArray) flights = g_array_new(false, false, sizeof(flight));
    script *made = script_new();
    author self = {made, random, events, flights};

    for (int i = 0; i < N_NAMES; i++) {
        g_autofree char *name = g_strdup_printf("op%d", i);
        script_name(made, name);
    }
    thread threads[N_THREADS];
    for (uint32_t i = 0; i < N_THREADS; i++) {
        uint32_t track = script_thread(made, (int32_t)(100 + 2 * seed + i % 2), 1000 + i, "worker");
        threads[i] = (thread){track, i % 2};
        SCRIPT(made, track, BEGIN(0, "op0"), END(0));
    }
    const uint32_t counters[] = {script_counter(made, 0, "op count", false),
                                 script_counter(made, 1, "load", true)};

    int64_t end_time = 1;
    for (size_t i = 0; i < n_batches; i++) {
        thread *on = &threads[below(&self, N_THREADS)];
        if (!on->is_gone)
            add_batch(&self, on, on == &threads[1] && i > n_batches / 2);
        end_time = MAX(end_time, on->time + 1);
        if (below(&self, 4) == 0)
            script_sample(
                made, below(&self, 2)
                          ? (tl_sample){on->time, {.integer = below(&self, 99) - 9}, counters[0]}
                          : (tl_sample){on->time, {.real = below(&self, 99) / 8.0}, counters[1]});
    }
    shuffle_tracks(&self);
    for (guint i = 0; i < 2; i++)
        ((tl_process *)made->source.catalog->processes->pdata[i])->end_time = end_time;
    return made;
}
