#include "capture/formats/chrome_pairs.h"

#include "capture/formats/importer.h"
#include "capture/text_pool.h"

#include <inttypes.h>

enum {
    NONE = -1,
    MAX_SEARCH = 1000, /* open begins that an async end looks through for its name */
};

typedef struct {
    int64_t time;
    const char *stack; /* interned: edges pair only within one */
    uint32_t name, track;
    uint32_t first_arg, n_args;
    int32_t end; /* of a begin: the index of its end, or NONE */
    uint8_t kind;
    bool is_begin;
} edge;

struct tl_chrome_pairs {
    bool is_async;
    GArray *edges, *args;
    tl_text_pool *texts;
    GString *key;
};

tl_chrome_pairs *tl_chrome_pairs_new(bool is_async)
{
    tl_chrome_pairs *self = g_new(tl_chrome_pairs, 1);
    *self = (tl_chrome_pairs){is_async, g_array_new(false, false, sizeof(edge)),
                              g_array_new(false, false, sizeof(tl_event)), tl_text_pool_new(),
                              g_string_new(NULL)};
    return self;
}

void tl_chrome_pairs_free(tl_chrome_pairs *pairs)
{
    g_array_unref(pairs->edges);
    g_array_unref(pairs->args);
    tl_text_pool_free(pairs->texts);
    g_string_free(pairs->key, true);
    g_free(pairs);
}

static const char *stack_of(tl_chrome_pairs *self, const tl_chrome_event *event)
{
    tl_chrome_id pid = !self->is_async || event->id_is_local ? event->pid : (tl_chrome_id){0};
    g_string_printf(self->key, "%" PRId64 " %u ", pid.number, pid.text);
    if (self->is_async)
        g_string_append_printf(self->key, "%u %s\xFF%s", event->category, event->scope, event->id);
    else
        g_string_append_printf(self->key, "%" PRId64 " %u", event->tid.number, event->tid.text);
    return tl_text_pool_keep(self->texts, self->key->str);
}

static void hold(tl_chrome_pairs *self, const tl_chrome_event *event, edge held, size_t n_args)
{
    held.time = event->time;
    held.stack = stack_of(self, event);
    held.name = event->name;
    held.first_arg = self->args->len;
    held.n_args = (uint32_t)n_args;
    g_array_append_val(self->edges, held);

    for (size_t i = 0; i < n_args; i++) {
        tl_event arg = event->args[i];
        if (tl_event_has_text(&arg))
            arg.text = tl_text_pool_keep(self->texts, arg.text);
        g_array_append_val(self->args, arg);
    }
}

void tl_chrome_pairs_begin(tl_chrome_pairs *pairs, const tl_chrome_event *event, uint32_t track,
                           tl_span_kind kind)
{
    hold(pairs, event, (edge){.track = track, .end = NONE, .kind = (uint8_t)kind, .is_begin = true},
         event->n_args);
}

void tl_chrome_pairs_end(tl_chrome_pairs *pairs, const tl_chrome_event *event)
{
    hold(pairs, event, (edge){0}, event->n_args - (event->category != 0));
}

/* The sort is stable, so ties stay in the file's order. */
static int compare_edges(const void *left, const void *right)
{
    const edge *a = left, *b = right;
    return a->stack != b->stack ? strcmp(a->stack, b->stack) : TL_ORDER(a->time, b->time);
}

static edge *take_begin(const tl_chrome_pairs *self, GPtrArray *open, const edge *end)
{
    for (guint i = open->len; i > 0 && open->len - i < MAX_SEARCH; i--) {
        const edge *begin = open->pdata[i - 1];
        if (!self->is_async || !end->name || end->name == begin->name)
            return g_ptr_array_steal_index(open, i - 1);
    }
    return NULL;
}

static tl_chrome_pair_counts pair_edges(tl_chrome_pairs *self)
{
    tl_chrome_pair_counts counts = {0};
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    edge *edges = (edge *)self->edges->data, *begin;

    for (guint i = 0; i < self->edges->len; i++) {
        if (i > 0 && edges[i].stack != edges[i - 1].stack)
            g_ptr_array_set_size(open, 0);

        if (edges[i].is_begin) {
            g_ptr_array_add(open, &edges[i]);
            counts.unclosed_begins++;
        } else if ((begin = take_begin(self, open, &edges[i]))) {
            begin->end = (int32_t)i;
            counts.unclosed_begins--;
            counts.pairs++;
            counts.total_ns += (edges[i].time - begin->time);
        } else {
            counts.unmatched_ends++;
        }
    }
    return counts;
}

static void append_args(const tl_chrome_pairs *self, GArray *args, const edge *from)
{
    if (from && from->n_args > 0)
        g_array_append_vals(args, &g_array_index(self->args, tl_event, from->first_arg),
                            from->n_args);
}

tl_chrome_pair_counts tl_chrome_pairs_finish(tl_chrome_pairs *pairs,
                                             void (*take)(void *context, tl_chrome_slice slice),
                                             void *context)
{
    g_array_sort(pairs->edges, compare_edges);
    tl_chrome_pair_counts counts = pair_edges(pairs);

    g_autoptr(GArray) args = g_array_new(false, false, sizeof(tl_event));
    const edge *edges = (const edge *)pairs->edges->data;
    for (guint i = 0; i < pairs->edges->len; i++) {
        const edge *begin = &edges[i];
        if (!begin->is_begin)
            continue;

        const edge *end = begin->end == NONE ? NULL : &edges[begin->end];
        append_args(pairs, g_array_set_size(args, 0), begin);
        append_args(pairs, args, end);
        take(context, (tl_chrome_slice){begin->track, begin->kind, begin->name, begin->time,
                                        end ? end->time : TL_UNFINISHED,
                                        (const tl_event *)args->data, args->len});
    }
    return counts;
}
