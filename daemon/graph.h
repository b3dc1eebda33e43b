/* The entity graph of a plain PIPE client: which entity is what, and which layer a workload serves.
 *
 * Meanings come from the text of labels, never from GUIDs. Anything may be repeated, be declared
 * after its use, or never be declared. Networks, layers and the like stay, and go into the catalog
 * as facts. What a client makes anew for each inference is forgotten when it ends, or is old. */
#pragma once
#include "daemon/feed.h"
#include "protocol/timeline.h"

typedef struct graph graph;

typedef struct {
    uint64_t guid;
    bool has_type, has_name, has_owner, has_index;
    bool is_structure;
    bool is_matched; /* a layer and a workload that are known to belong together */
    tl_known_label type;
    uint32_t type_name, name, backend; /* in the catalog */
    uint64_t owner;                    /* an execution's workload, or a workload's layer */
    int64_t index;
    GList age; /* its place among the forgettable, unless `data` is NULL */

    /* For graph_spans. */
    bool is_open;
    uint32_t track, async;
} graph_node;

/* Called for a label on an execution, and for a report of loss. The text lives for the call. */
typedef struct {
    void (*argument)(void *context, uint64_t execution, uint32_t key, const char *text);
    void (*loss)(void *context, uint64_t count);
    void *context;
} graph_handlers;

graph *graph_new(tl_catalog *catalog, graph_handlers handlers);
void graph_free(graph *self);

/* Takes any message but an event or an execution relationship. */
void graph_add(graph *self, const tl_message *message);

/* Looks again at relationships whose labels have now come. Call it after each packet. */
void graph_retry(graph *self);

/* Roughly how many bytes it holds outside the catalog. */
uint64_t graph_weight(const graph *self);

/* Set once the graph has outgrown its limits. */
tl_problem graph_problem(const graph *self);

graph_node *graph_find(const graph *self, uint64_t guid);
graph_node *graph_need(graph *self, uint64_t guid); /* may forget the oldest to make it */
void graph_keep(graph *self, graph_node *node);     /* until graph_forget() */
void graph_forget(graph *self, graph_node *node);   /* unless it is structure */

/* Both are false while what they depend on has not come. */
bool graph_span_name(const graph *self, const graph_node *node, uint32_t *ret);
bool graph_class_meaning(const graph *self, uint64_t class, tl_known_label *ret);
