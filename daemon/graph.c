#include "daemon/graph.h"

#include "capture/hash.h"
#include "common/macros.h"

enum {
    MAX_NODES = 1 << 21,
    MAX_FACTS = 1 << 22,
    MAX_FORGETTABLE_NODES = 1 << 15,
    MAX_PASSING_LABELS = 1 << 15,
    MAX_CLASSES = 1 << 12,
    MAX_PARKED = 1 << 12,
    MAX_TEXT = 16 << 10,
    ENTRY_OVERHEAD = 64, /* of the allocator and a hash table */
};

typedef struct {
    uint64_t guid;
    tl_known_label meaning;
    char text[];
} label;

typedef struct {
    uint64_t guid, name;
} event_class;

/* A relationship that needs a label that has not come. */
typedef struct {
    uint64_t awaited, serial;
    tl_message message;
} waiter;

struct graph {
    tl_catalog *catalog;
    graph_handlers handlers;
    GHashTable *nodes, *classes;
    /* Clients send other labels again before each use, so those need not be kept for long. */
    GHashTable *known_labels, *labels, *older_labels;
    GQueue forgettable;
    GSequence *parked; /* waiters, by what they await */
    GArray *woken;     /* those whose label has come since the last retry */
    uint64_t n_ever_parked;
    GHashTable *facts;
    uint64_t label_bytes, older_label_bytes, fact_bytes;
};

/* Of structs that start with their GUID. */
static GHashTable *new_table(void)
{
    return g_hash_table_new_full(tl_int64_hash, g_int64_equal, g_free, NULL);
}

graph *graph_new(tl_catalog *catalog, graph_handlers handlers)
{
    graph *self = g_new(graph, 1);
    *self =
        (graph){catalog, handlers, new_table(), new_table(), new_table(), new_table(), new_table()};
    self->parked = g_sequence_new(g_free);
    self->woken = g_array_new(false, false, sizeof(waiter));
    self->facts =
        g_hash_table_new_full(tl_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return self;
}

void graph_free(graph *self)
{
    GHashTable *tables[] = {self->nodes,  self->classes,      self->known_labels,
                            self->labels, self->older_labels, self->facts};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_sequence_free(self->parked);
    g_array_unref(self->woken);
    g_free(self);
}

uint64_t graph_weight(const graph *self)
{
    return g_hash_table_size(self->nodes) * (sizeof(graph_node) + ENTRY_OVERHEAD) +
           self->label_bytes + self->older_label_bytes + self->fact_bytes;
}

tl_problem graph_problem(const graph *self)
{
    bool is_too_large =
        g_hash_table_size(self->nodes) > MAX_NODES || g_hash_table_size(self->facts) > MAX_FACTS ||
        self->catalog->names->len > MAX_FACTS || g_hash_table_size(self->classes) > MAX_CLASSES ||
        g_hash_table_size(self->known_labels) > MAX_CLASSES;
    return is_too_large ? "its entity graph has outgrown the daemon's limits" : NULL;
}

graph_node *graph_find(const graph *self, uint64_t guid)
{
    return g_hash_table_lookup(self->nodes, &guid);
}

void graph_keep(graph *self, graph_node *node)
{
    if (node->age.data)
        g_queue_unlink(&self->forgettable, &node->age);
    node->age.data = NULL;
}

void graph_forget(graph *self, graph_node *node)
{
    graph_keep(self, node);
    node->is_open = false;
    node->async = 0;
    if (!node->is_structure)
        g_hash_table_remove(self->nodes, node);
}

graph_node *graph_need(graph *self, uint64_t guid)
{
    graph_node *node = graph_find(self, guid);
    if (node && !node->age.data)
        return node;

    if (node) {
        g_queue_unlink(&self->forgettable, &node->age);
    } else {
        if (self->forgettable.length == MAX_FORGETTABLE_NODES)
            graph_forget(self, self->forgettable.head->data);
        node = g_new(graph_node, 1);
        *node = (graph_node){guid, .type = TL_LABEL_OTHER, .age = {node}};
        g_hash_table_add(self->nodes, node);
    }
    g_queue_push_tail_link(&self->forgettable, &node->age);
    return node;
}

static const label *find_label(const graph *self, uint64_t guid)
{
    const label *found = g_hash_table_lookup(self->known_labels, &guid);
    if (!found)
        found = g_hash_table_lookup(self->labels, &guid);
    return found ? found : g_hash_table_lookup(self->older_labels, &guid);
}

static int compare_awaited(const void *a, const void *b, void *unused)
{
    (void)unused;
    return TL_ORDER(((const waiter *)a)->awaited, ((const waiter *)b)->awaited);
}

static int compare_serials(const void *a, const void *b)
{
    return TL_ORDER(((const waiter *)a)->serial, ((const waiter *)b)->serial);
}

static void drop_old_waiters(graph *self)
{
    GSequenceIter *at = g_sequence_get_begin_iter(self->parked), *next;
    for (; !g_sequence_iter_is_end(at); at = next) {
        const waiter *each = g_sequence_get(at);
        next = g_sequence_iter_next(at);
        if (self->n_ever_parked - each->serial > MAX_PARKED / 2)
            g_sequence_remove(at);
    }
}

static void park(graph *self, waiter added)
{
    uint64_t attribute = added.message.relationship.attribute;
    added.awaited = find_label(self, attribute) ? added.message.relationship.tail : attribute;
    if (g_sequence_get_length(self->parked) == MAX_PARKED)
        drop_old_waiters(self);
    g_sequence_insert_sorted(self->parked, g_memdup2(&added, sizeof added), compare_awaited, NULL);
}

static void wake_waiters(graph *self, uint64_t guid)
{
    GSequenceIter *at;
    while (!g_sequence_is_empty(self->parked) &&
           (at = g_sequence_lookup(self->parked, &(waiter){guid}, compare_awaited, NULL))) {
        g_array_append_vals(self->woken, g_sequence_get(at), 1);
        g_sequence_remove(at);
    }
}

static void add_label(graph *self, uint64_t guid, tl_text text)
{
    text.size = MIN(text.size, MAX_TEXT);
    label *added = g_malloc0(sizeof *added + text.size + 1);
    added->guid = guid;
    added->meaning = tl_known_label_of(text);
    memcpy(added->text, text.data, text.size);

    if (g_hash_table_size(self->labels) == MAX_PASSING_LABELS) {
        g_hash_table_unref(self->older_labels);
        self->older_labels = self->labels;
        self->labels = new_table();
        self->older_label_bytes = self->label_bytes;
        self->label_bytes = 0;
    }
    const label *replaced = g_hash_table_lookup(self->labels, &guid);
    if (added->meaning == TL_LABEL_OTHER)
        self->label_bytes +=
            strlen(added->text) + (replaced ? -strlen(replaced->text) : ENTRY_OVERHEAD);
    g_hash_table_add(added->meaning == TL_LABEL_OTHER ? self->labels : self->known_labels, added);
    wake_waiters(self, guid);
}

static void add_fact(graph *self, const tl_fact *fact)
{
    if (!g_hash_table_add(self->facts, tl_message_pack(fact)))
        return;
    tl_catalog_add(self->catalog->facts, fact);
    self->fact_bytes += ENTRY_OVERHEAD + tl__fact__get_packed_size(fact);
}

static void add_label_fact(graph *self, const graph_node *node, const char *key, const char *text)
{
    tl_fact fact = TL__FACT__INIT;
    fact.entity = node->guid;
    fact.key = (char *)key;
    fact.text = (char *)text;
    if (node->is_structure && (*text || !*key))
        add_fact(self, &fact);
}

static void make_structure(graph *self, graph_node *node)
{
    graph_keep(self, node);
    node->is_structure = true;
    add_label_fact(self, node, "", "");
    add_label_fact(self, node, "name", tl_catalog_name(self->catalog, node->name));
    add_label_fact(self, node, "type", tl_catalog_name(self->catalog, node->type_name));
    add_label_fact(self, node, "backendId", tl_catalog_name(self->catalog, node->backend));
}

static uint32_t intern(graph *self, const label *text)
{
    return tl_catalog_intern(self->catalog, tl_text_of(text->text));
}

static void set_type(graph *self, graph_node *node, const label *type)
{
    node->has_type = true;
    node->type = type->meaning;
    if (node->type == TL_LABEL_WORKLOAD_EXECUTION || node->type == TL_LABEL_INFERENCE)
        return;

    node->type_name = intern(self, type);
    if (node->type != TL_LABEL_WORKLOAD)
        make_structure(self, node);
}

static void apply_label(graph *self, graph_node *node, const label *key, const label *value)
{
    if (key->meaning == TL_LABEL_TYPE) {
        set_type(self, node, value);
        return;
    }
    if (strcmp(key->text, TL_LOSS_LABEL) == 0) {
        self->handlers.loss(self->handlers.context, g_ascii_strtoull(value->text, NULL, 10));
        return;
    }

    if (node->type == TL_LABEL_WORKLOAD_EXECUTION) {
        self->handlers.argument(self->handlers.context, node->guid, intern(self, key), value->text);
    } else if (key->meaning == TL_LABEL_NAME) {
        node->has_name = true;
        node->name = intern(self, value);
    } else if (key->meaning == TL_LABEL_BACKEND_ID) {
        node->backend = intern(self, value);
    } else if (key->meaning == TL_LABEL_INDEX) {
        node->has_index = true;
        node->index = g_ascii_strtoll(value->text, NULL, 10);
    }
    add_label_fact(self, node, key->text, value->text);
}

/* When it reports a network anew, Arm NN links every inner layer to every workload. Both come in
 * the same order, so the true links are those where neither end has been matched yet. Returns
 * whether this is a true link. A workload that is never matched has one link only, and that stands.
 */
static bool link_workload(graph *self, graph_node *layer, graph_node *workload)
{
    bool is_match = !layer->is_matched && !workload->is_matched;
    if (is_match || !workload->has_owner)
        workload->owner = layer->guid;
    workload->has_owner = true;

    if (is_match) {
        layer->is_matched = workload->is_matched = true;
        make_structure(self, workload);
    }
    return is_match;
}

static void apply_link(graph *self, uint64_t from, const label *relation, uint64_t to)
{
    if (relation->meaning == TL_LABEL_EXECUTION_OF) {
        graph_node *execution = graph_need(self, to);
        execution->has_owner = true;
        execution->owner = from;
        return;
    }

    graph_node *head = graph_need(self, from);
    if (head->type == TL_LABEL_INFERENCE)
        return;

    graph_node *tail = graph_need(self, to);
    bool is_workload_link =
        relation->meaning == TL_LABEL_CHILD &&
        (tail->type == TL_LABEL_WORKLOAD || (head->type == TL_LABEL_LAYER && !tail->has_type));
    if (is_workload_link && !link_workload(self, head, tail))
        return;

    tl_fact fact = TL__FACT__INIT;
    fact.entity = from;
    fact.key = (char *)relation->text;
    fact.is_link = true;
    fact.target = to;
    if (head->is_structure && tail->is_structure)
        add_fact(self, &fact);
}

/* False if it needs a label that has not come. */
static bool apply_relationship(graph *self, const tl_message *message)
{
    uint64_t head = message->relationship.head, tail = message->relationship.tail;
    bool is_label = message->relationship.type == TL_RELATION_LABEL;
    if (message->relationship.attribute == 0)
        return true;

    const label *attribute = find_label(self, message->relationship.attribute);
    const label *value = is_label ? find_label(self, tail) : NULL;
    if (!attribute || (is_label && !value))
        return false;

    if (is_label)
        apply_label(self, graph_need(self, head), attribute, value);
    else
        apply_link(self, head, attribute, tail);
    return true;
}

void graph_add(graph *self, const tl_message *message)
{
    if (message->type == TL_MESSAGE_LABEL) {
        add_label(self, message->guid, message->label);
        if (self->woken->len >= MAX_PARKED)
            graph_retry(self);
    } else if (message->type == TL_MESSAGE_EVENT_CLASS) {
        event_class class = {message->guid, message->class_name};
        g_hash_table_add(self->classes, g_memdup2(&class, sizeof class));
    } else if (message->type == TL_MESSAGE_RELATIONSHIP && !apply_relationship(self, message)) {
        park(self, (waiter){.serial = self->n_ever_parked++, .message = *message});
    }
}

void graph_retry(graph *self)
{
    g_array_sort(self->woken, compare_serials);
    for (guint i = 0; i < self->woken->len; i++) {
        const waiter *each = &g_array_index(self->woken, waiter, i);
        if (!apply_relationship(self, &each->message))
            park(self, *each);
    }
    g_array_set_size(self->woken, 0);
}

bool graph_span_name(const graph *self, const graph_node *node, uint32_t *ret)
{
    *ret = node->has_name ? node->name : node->type_name;
    if (node->type != TL_LABEL_WORKLOAD_EXECUTION)
        return node->has_type;

    for (int hops = 0; hops < 2 && node && !node->has_name; hops++)
        node = node->has_owner ? graph_find(self, node->owner) : NULL;
    *ret = node ? node->name : 0;
    return node && node->has_name;
}

bool graph_class_meaning(const graph *self, uint64_t class, tl_known_label *ret)
{
    const event_class *found = g_hash_table_lookup(self->classes, &class);
    const label *name = found ? find_label(self, found->name) : NULL;
    *ret = name ? name->meaning : TL_LABEL_OTHER;
    return name;
}
