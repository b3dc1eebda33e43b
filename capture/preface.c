#include "capture/preface.h"

/* The events for one span or step. */
typedef struct {
    uint32_t track;
    int64_t time;
    guint first, count;
} run;

struct tl_preface {
    GArray *events, *runs;
    GHashTable *except;
};

static void start_run(tl_preface *self, uint32_t track, int64_t time)
{
    run started = {track, time, self->events->len};
    g_array_append_val(self->runs, started);
}

static void put(tl_preface *self, tl_event event)
{
    g_array_append_val(self->events, event);
    g_array_index(self->runs, run, self->runs->len - 1).count++;
}

static void add_span(void *context, const tl_span *span)
{
    tl_preface *self = context;
    int64_t children = tl_span_duration(span) - span->self;
    if (span->is_detached && self->except &&
        g_hash_table_contains(self->except, GUINT_TO_POINTER(span->async)))
        return;

    start_run(self, span->track, span->start);

    if (span->fate == TL_FATE_CUT) {
        put(self, (tl_event){{span->end}, {span->async}, TL_EVENT_ASYNC_END});
        return;
    }
    if (span->kind == TL_KIND_LOST)
        put(self, (tl_event){.type = TL_EVENT_LOST_BEGIN});
    else
        put(self, (tl_event){{span->start}, {span->name}, TL_EVENT_BEGIN, (uint16_t)span->kind});

    for (uint32_t i = 0; i < span->n_args; i++)
        put(self, span->args[i]);
    if (children != 0 && !span->is_detached) /* a detached one has left them to its parent */
        put(self, (tl_event){.type = TL_EVENT_LEFT_OUT, .integer = children});
    if (span->is_detached)
        put(self, (tl_event){.type = TL_EVENT_DETACH, .async = span->async});
}

static void add_step(void *self, const tl_step *step)
{
    start_run(self, step->track, step->start);
    put(self, (tl_event){.type = TL_EVENT_STEP_BEGIN, .time = step->start});
    put(self, (tl_event){{step->number}, {step->name}, TL_EVENT_STEP_NUMBER});
}

static int compare_runs(const void *left, const void *right)
{
    const run *a = left, *b = right;
    return a->track != b->track ? TL_ORDER(a->track, b->track) : TL_ORDER(a->time, b->time);
}

tl_preface *tl_preface_new(const tl_walker *walker, uint32_t track, GHashTable *except)
{
    tl_preface *self = g_new(tl_preface, 1);
    *self = (tl_preface){g_array_new(false, false, sizeof(tl_event)),
                         g_array_new(false, false, sizeof(run)), except};
    tl_walker_peek(walker, track, &(tl_visitor){add_span, add_step, .context = self});
    g_array_sort(self->runs, compare_runs); /* stable, so parents stay before their children */
    return self;
}

void tl_preface_free(tl_preface *preface)
{
    g_array_unref(preface->events);
    g_array_unref(preface->runs);
    g_free(preface);
}

size_t tl_preface_count(const tl_preface *preface)
{
    return preface->events->len;
}

void tl_preface_write(const tl_preface *preface, tl_tap_input *to)
{
    for (guint i = 0; i < preface->runs->len; i++) {
        const run *each = &g_array_index(preface->runs, run, i);
        const tl_event *events = &g_array_index(preface->events, tl_event, each->first);
        tl_tap_input_write(to, &(tl_batch){each->track, events, each->count});
    }
}
