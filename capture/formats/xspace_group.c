#include "capture/formats/xspace_group.h"

#include "capture/hash.h"
#include "common/macros.h"

#define NO_NODE UINT32_MAX
#define FALLBACK_LEVEL 0 /* of roots that count only where no other has taken them */

enum {
    CROWD = 64 /* a context with this many producers, and as many consumers, is noise */
};

/* The first nodes are the events. The rest are junctions: each joins all the parents that share a
 * key to all their children, which takes far fewer edges than joining them in pairs. */
typedef struct {
    tl_xspace *space;
    GArray *last_edge; /* uint32_t, by node */
    GArray *edges;
    GArray *queue;     /* uint32_t */
    GPtrArray *labels; /* owns all that new_labels() made */
} graph;

typedef struct {
    uint32_t child, previous;
} edge;

typedef enum {
    BY_CONTEXT,
    BY_STEP_ID,
    BY_ITERATION,
    BY_CORRELATION
} relation;

typedef struct {
    relation by;
    int64_t key[2];
    uint32_t event;
    bool is_parent;
} endpoint;

typedef struct {
    int64_t level, start;
    uint32_t event;
} root;

static uint32_t add_node(graph *self)
{
    g_array_append_vals(self->last_edge, &(uint32_t){NO_NODE}, 1);
    return self->last_edge->len - 1;
}

static void add_edge(graph *self, uint32_t parent, uint32_t child)
{
    uint32_t *last = &g_array_index(self->last_edge, uint32_t, parent);
    g_array_append_vals(self->edges, &(edge){child, *last}, 1);
    *last = self->edges->len - 1;
}

static uint32_t *new_labels(const graph *self)
{
    uint32_t *labels = g_new(uint32_t, self->last_edge->len);
    for (guint i = 0; i < self->last_edge->len; i++)
        labels[i] = NO_NODE;
    g_ptr_array_add(self->labels, labels);
    return labels;
}

static void label_node(graph *self, uint32_t *labels, uint32_t node, uint32_t label)
{
    if (labels[node] == NO_NODE) {
        labels[node] = label;
        g_array_append_val(self->queue, node);
    }
}

static void label_children(graph *self, uint32_t *labels, uint32_t node, uint32_t label)
{
    for (uint32_t at = g_array_index(self->last_edge, uint32_t, node); at != NO_NODE;) {
        const edge *next = &g_array_index(self->edges, edge, at);
        label_node(self, labels, next->child, label);
        at = next->previous;
    }
}

/* Passes the new labels on to all descendants that have none, the nearest first. */
static void spread(graph *self, uint32_t *labels)
{
    for (guint i = 0; i < self->queue->len; i++) {
        uint32_t node = g_array_index(self->queue, uint32_t, i);
        label_children(self, labels, node, labels[node]);
    }
    g_array_set_size(self->queue, 0);
}

static void connect_by_nesting(graph *self)
{
    const tl_xspace *space = self->space;
    uint32_t *open = new_labels(self);
    size_t depth = 0;

    for (uint32_t i = 0; i < space->events->len; i++) {
        const tl_xevent *event = tl_xspace_event(space, i);
        int64_t is_async = 0;
        tl_xevent_integer(space, event, XWORD_IS_ASYNC, &is_async);
        if (is_async)
            continue;

        for (; depth > 0; depth--) {
            const tl_xevent *parent = tl_xspace_event(space, open[depth - 1]);
            if (tl_xevent_line(space, parent)->track == tl_xevent_line(space, event)->track &&
                event->end <= parent->end) {
                add_edge(self, open[depth - 1], i);
                break;
            }
        }
        open[depth++] = i;
    }
}

static bool runs_graph(const tl_xevent *event)
{
    return event->name == XWORD_FUNCTION_RUN || event->name == XWORD_SESSION_RUN ||
           event->name == XWORD_RUN_GRAPH;
}

/* Adds `end` if its event has the stats that make up its key. */
static void add_endpoint(const tl_xspace *space, GArray *ends, endpoint end, tl_xword first,
                         tl_xword second)
{
    const tl_xevent *event = tl_xspace_event(space, end.event);
    if (tl_xevent_integer(space, event, first, &end.key[0]) &&
        (second == XWORD_NONE || tl_xevent_integer(space, event, second, &end.key[1])))
        g_array_append_val(ends, end);
}

static int compare_keys(const void *left, const void *right)
{
    const endpoint *a = left, *b = right;
    if (a->by != b->by)
        return TL_ORDER(a->by, b->by);
    return a->key[0] != b->key[0] ? TL_ORDER(a->key[0], b->key[0]) : TL_ORDER(a->key[1], b->key[1]);
}

static GArray *list_endpoints(const tl_xspace *space)
{
    GArray *ends = g_array_new(false, false, sizeof(endpoint));
    for (uint32_t i = 0; i < space->events->len; i++) {
        const tl_xevent *event = tl_xspace_event(space, i);
        bool is_executor = event->name == XWORD_EXECUTOR;

        add_endpoint(space, ends, (endpoint){BY_CONTEXT, .event = i, true}, XWORD_PRODUCER_TYPE,
                     XWORD_PRODUCER);
        add_endpoint(space, ends, (endpoint){BY_CONTEXT, .event = i, false}, XWORD_CONSUMER_TYPE,
                     XWORD_CONSUMER);
        add_endpoint(space, ends,
                     (endpoint){BY_CORRELATION, .event = i, !tl_xevent_is_on_gpu(space, event)},
                     XWORD_CORRELATION_ID, XWORD_NONE);
        if (is_executor || runs_graph(event))
            add_endpoint(space, ends, (endpoint){BY_STEP_ID, .event = i, !is_executor}, XWORD_ID,
                         XWORD_NONE);
        if (is_executor || event->name == XWORD_GET_NEXT || event->name == XWORD_GET_NEXT_OPTIONAL)
            add_endpoint(space, ends, (endpoint){BY_ITERATION, .event = i, is_executor}, XWORD_ID,
                         XWORD_ITER_NUM);
    }
    g_array_sort(ends, compare_keys);
    return ends;
}

/* How many endpoints from `first` on have its key. */
static guint count_alike(const GArray *ends, guint first)
{
    const endpoint *run = &g_array_index(ends, endpoint, first);
    guint count = 1;
    while (first + count < ends->len && compare_keys(run, run + count) == 0)
        count++;
    return count;
}

static void connect_by_keys(graph *self, const GArray *ends)
{
    for (guint first = 0, count; first < ends->len; first += count) {
        const endpoint *run = &g_array_index(ends, endpoint, first);
        guint n_parents = 0;
        count = count_alike(ends, first);
        for (guint i = 0; i < count; i++)
            n_parents += run[i].is_parent;
        if (run->by == BY_CONTEXT && n_parents >= CROWD && count - n_parents >= CROWD)
            continue;

        uint32_t junction = add_node(self);
        for (guint i = 0; i < count; i++) {
            if (run[i].is_parent)
                add_edge(self, run[i].event, junction);
            else
                add_edge(self, junction, run[i].event);
        }
    }
}

static void add_root(const tl_xspace *space, GArray *roots, uint32_t event, int64_t level)
{
    g_array_append_vals(roots, &(root){level, tl_xspace_event(space, event)->start, event}, 1);
}

/* The step ids of the functions that input pipelines run, whose loops are not the model's. */
static GHashTable *list_input_steps(const tl_xspace *space)
{
    GHashTable *ids = g_hash_table_new(tl_int64_hash, g_int64_equal);
    for (guint i = 0; i < space->events->len; i++) {
        const tl_xevent *event = tl_xspace_event(space, i);
        const tl_event *id = tl_xevent_stat(space, event, XWORD_ID);
        if (id && g_str_has_prefix(tl_xevent_name(space, event), "InstantiatedCapturedFunction::"))
            g_hash_table_add(ids, (void *)&id->integer);
    }
    return ids;
}

/* Makes the first executor event of an iteration its root, and the parent of the others. */
static void add_iteration(graph *self, const endpoint *run, guint count, GArray *roots)
{
    uint32_t first = run->event;
    for (guint i = 1; i < count; i++)
        if (tl_xspace_event(self->space, run[i].event)->start <
            tl_xspace_event(self->space, first)->start)
            first = run[i].event;
    for (guint i = 0; i < count; i++)
        if (run[i].event != first)
            add_edge(self, first, run[i].event);
    add_root(self->space, roots, first, 1);
}

/* A training loop inside a graph is one run with many iterations, and those are the steps. */
static void find_loop_roots(graph *self, const GArray *all_ends, GArray *roots)
{
    g_autoptr(GHashTable) input_steps = list_input_steps(self->space);
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(endpoint));
    for (guint i = 0; i < all_ends->len; i++) {
        const endpoint *end = &g_array_index(all_ends, endpoint, i);
        if (end->by == BY_ITERATION && end->is_parent &&
            !g_hash_table_contains(input_steps, &end->key[0]))
            g_array_append_vals(ends, end, 1);
    }

    for (guint first = 0, count; first < ends->len; first += count) {
        const endpoint *run = &g_array_index(ends, endpoint, first);
        count = count_alike(ends, first);
        if ((first > 0 && run[-1].key[0] == run->key[0]) ||
            (first + count < ends->len && run[count].key[0] == run->key[0]))
            add_iteration(self, run, count, roots);
    }
}

static void find_marked_roots(const tl_xspace *space, GArray *roots)
{
    for (uint32_t i = 0; i < space->events->len; i++) {
        const tl_xevent *event = tl_xspace_event(space, i);
        int64_t level = event->name == XWORD_TRACE_CONTEXT;
        tl_xevent_integer(space, event, XWORD_ROOT_LEVEL, &level);
        if (level > FALLBACK_LEVEL || runs_graph(event))
            add_root(space, roots, i, MAX(level, FALLBACK_LEVEL));
    }
}

static int compare_roots(const void *left, const void *right)
{
    const root *a = left, *b = right;
    return a->level != b->level ? TL_ORDER(b->level, a->level) : TL_ORDER(a->start, b->start);
}

/* Returns the root event of each group. */
static GArray *assign_groups(graph *self, GArray *roots)
{
    GArray *chosen = g_array_new(false, false, sizeof(uint32_t));
    uint32_t *groups = new_labels(self);
    uint32_t *root_above = new_labels(self);
    g_array_sort(roots, compare_roots);

    for (guint i = 0, level_end = 0; i < roots->len; i++) {
        const root *next = &g_array_index(roots, root, i);
        for (; level_end < roots->len && g_array_index(roots, root, level_end).level == next->level;
             level_end++)
            label_children(self, root_above, g_array_index(roots, root, level_end).event,
                           level_end);
        spread(self, root_above);

        uint32_t above = root_above[next->event]; /* itself, if links go round in a circle */
        if (groups[next->event] == NO_NODE && (above == NO_NODE || above == i)) {
            label_node(self, groups, next->event, chosen->len);
            spread(self, groups);
            g_array_append_val(chosen, next->event);
        }
    }

    for (guint i = 0; i < self->space->events->len; i++) {
        tl_xevent *event = tl_xspace_event(self->space, i);
        event->has_group = groups[i] != NO_NODE;
        event->group = groups[i];
    }
    return chosen;
}

/* For each node, the nearest event that has a stat: itself, or an ancestor. */
static uint32_t *find_holders(graph *self, tl_xword stat)
{
    uint32_t *holders = new_labels(self);
    for (uint32_t i = 0; i < self->space->events->len; i++)
        if (tl_xevent_stat(self->space, tl_xspace_event(self->space, i), stat))
            label_node(self, holders, i, i);
    spread(self, holders);
    return holders;
}

static const tl_event *stat_of(const tl_xspace *space, uint32_t holder, tl_xword stat)
{
    return holder == NO_NODE ? NULL : tl_xevent_stat(space, tl_xspace_event(space, holder), stat);
}

static void name_groups(graph *self, const GArray *chosen)
{
    const tl_xspace *space = self->space;
    uint32_t *graph_types = find_holders(self, XWORD_GRAPH_TYPE);
    uint32_t *iter_nums = find_holders(self, XWORD_ITER_NUM);
    uint32_t *step_nums = find_holders(self, XWORD_STEP_NUM);

    for (guint group = 0; group < chosen->len; group++) {
        uint32_t at = g_array_index(chosen, uint32_t, group);
        tl_xevent *event = tl_xspace_event(space, at);
        const char *type = tl_arg_text(stat_of(space, graph_types[at], XWORD_GRAPH_TYPE));
        int64_t number = group;
        if (!tl_arg_integer(stat_of(space, iter_nums[at], XWORD_ITER_NUM), &number))
            tl_arg_integer(stat_of(space, step_nums[at], XWORD_STEP_NUM), &number);

        g_autofree char *stem = tl_shared_name(type ? type : tl_xevent_name(space, event));
        g_autofree char *name = g_strdup_printf("%s %" G_GINT64_FORMAT, stem, number);
        event->step_name = tl_catalog_intern(space->catalog, tl_text_of(name));
    }
}

static void mark_eager_events(graph *self)
{
    const tl_xspace *space = self->space;
    uint32_t *executions = new_labels(self);
    for (uint32_t i = 0; i < space->events->len; i++)
        if (tl_xspace_event(space, i)->name == XWORD_EAGER_EXECUTE)
            label_node(self, executions, i, i);
    spread(self, executions);

    for (uint32_t i = 0; i < space->events->len; i++) {
        int64_t is_func;
        tl_xspace_event(space, i)->is_eager =
            executions[i] != i &&
            tl_arg_integer(stat_of(space, executions[i], XWORD_IS_FUNC), &is_func) && !is_func;
    }
}

/* Such an op runs many steps under one root, with nothing to tell them apart. */
static const char *find_loop_op(const tl_xspace *space)
{
    for (guint i = 0; i < space->events->len; i++) {
        const tl_xevent *event = tl_xspace_event(space, i);
        if (event->name == XWORD_FOR_OP || event->name == XWORD_PARALLEL_FOR_OP ||
            event->name == XWORD_FOREVER_OP ||
            g_str_has_prefix(tl_xevent_name(space, event), "WhileOp-"))
            return tl_xevent_name(space, event);
    }
    return NULL;
}

static void use_stored_groups(const tl_xspace *space)
{
    for (guint i = 0; i < space->events->len; i++) {
        tl_xevent *event = tl_xspace_event(space, i);
        event->has_group = tl_xevent_integer(space, event, XWORD_GROUP_ID, &event->group);
    }
}

void tl_xspace_group(tl_xspace *space)
{
    if (space->defines_groups) {
        use_stored_groups(space);
        return;
    }

    g_autoptr(GArray) last_edge = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(edge));
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    graph self = {space, last_edge, edges, queue, labels};
    while (last_edge->len < space->events->len)
        add_node(&self);

    g_autoptr(GArray) ends = list_endpoints(space);
    connect_by_nesting(&self);
    connect_by_keys(&self, ends);
    mark_eager_events(&self);

    const char *loop_op = find_loop_op(space);
    if (loop_op) {
        tl_xspace_note(space, "its steps cannot be told apart, because it has %s events", loop_op);
        return;
    }

    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(root));
    find_loop_roots(&self, ends, roots);
    if (roots->len == 0)
        find_marked_roots(space, roots);
    g_autoptr(GArray) chosen = assign_groups(&self, roots);
    name_groups(&self, chosen);
}
