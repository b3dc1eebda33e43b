#include "analysis/flame.h"

#include "analysis/summary.h"

struct tl_flame {
    GPtrArray *nodes; /* a parent before its children */
    GHashTable *by_path;
    bool has_folded;

    /* The nodes of frames lately seen, by depth, so that a span costs the same however deep. */
    struct {
        uint64_t id;
        tl_flame_node *node;
    } recent[TL_FLAME_DEPTH];
};

static guint hash_path(const void *pointer)
{
    const tl_flame_node *node = pointer;
    return g_direct_hash(node->parent) * 31 + node->name * 0x9e3779b1U + node->kind;
}

static gboolean is_same_path(const void *left, const void *right)
{
    const tl_flame_node *a = left, *b = right;
    return a->parent == b->parent && a->name == b->name && a->kind == b->kind;
}

tl_flame *tl_flame_new(void)
{
    tl_flame *flame = g_new0(tl_flame, 1);
    flame->nodes = g_ptr_array_new_with_free_func(g_free);
    flame->by_path = g_hash_table_new(hash_path, is_same_path);
    return flame;
}

void tl_flame_free(tl_flame *flame)
{
    g_hash_table_unref(flame->by_path);
    g_ptr_array_unref(flame->nodes);
    g_free(flame);
}

static int compare_totals(const void *a, const void *b)
{
    return TL_ORDER((*(const tl_flame_node *const *)b)->total,
                    (*(const tl_flame_node *const *)a)->total);
}

const GPtrArray *tl_flame_rank(tl_flame *flame)
{
    tl_flame_node **nodes = (tl_flame_node **)flame->nodes->pdata;
    const guint count = flame->nodes->len;

    for (guint i = 0; i < count; i++)
        nodes[i]->total = nodes[i]->self + nodes[i]->folded;
    for (guint i = count; i-- > 0;)
        if (nodes[i]->parent)
            nodes[i]->parent->total += nodes[i]->total;

    g_ptr_array_sort(flame->nodes, compare_totals); /* stable, so parents stay first */
    for (guint i = 0; i < count; i++)
        nodes[i]->rank = i;
    return flame->nodes;
}

static void fold_lighter_half(tl_flame *flame)
{
    const GPtrArray *nodes = tl_flame_rank(flame);

    for (guint i = nodes->len; i-- > TL_FLAME_NODES / 2;) {
        tl_flame_node *node = nodes->pdata[i];
        if (!node->parent)
            continue;
        node->parent->folded += node->self + node->folded;
        g_hash_table_remove(flame->by_path, node);
        g_ptr_array_remove_index(flame->nodes, i);
    }
    memset(flame->recent, 0, sizeof flame->recent);
    flame->has_folded = true;
}

static tl_flame_node *child_of(tl_flame *flame, tl_flame_node *parent, uint32_t name,
                               tl_span_kind kind)
{
    tl_flame_node key = {parent, name, kind}, *node = g_hash_table_lookup(flame->by_path, &key);
    if (!node) {
        node = g_memdup2(&key, sizeof key);
        g_hash_table_add(flame->by_path, node);
        g_ptr_array_add(flame->nodes, node);
    }
    return node;
}

static bool is_recent(const tl_flame *flame, const tl_frame *frames, uint32_t depth)
{
    return tl_frame_is_shown(&frames[depth]) && flame->recent[depth].id == frames[depth].id;
}

static tl_flame_node *node_of_frames(tl_flame *flame, const tl_frame *frames, uint32_t count)
{
    uint32_t known = count;
    while (known > 0 && !is_recent(flame, frames, known - 1))
        known--;

    tl_flame_node *node =
        known > 0 ? flame->recent[known - 1].node : child_of(flame, NULL, 0, TL_KIND_HOST);
    for (; known < count; known++) {
        if (tl_frame_is_shown(&frames[known]))
            node = child_of(flame, node, frames[known].name, frames[known].kind);
        flame->recent[known].id = frames[known].id;
        flame->recent[known].node = node;
    }
    return node;
}

void tl_flame_add(tl_flame *flame, const tl_span *span)
{
    if (span->fate != TL_FATE_FINISHED || !tl_is_work(span->kind))
        return;
    if (flame->nodes->len + TL_FLAME_DEPTH >= TL_FLAME_NODES)
        fold_lighter_half(flame);

    const double self = (double)MAX(span->self, 0);
    const uint32_t depth = tl_is_device_work(span->kind) ? 0 : span->depth;
    tl_flame_node *parent = tl_is_device_work(span->kind)
                                ? child_of(flame, NULL, 0, TL_KIND_KERNEL)
                                : node_of_frames(flame, span->parents, MIN(depth, TL_FLAME_DEPTH));
    if (depth >= TL_FLAME_DEPTH) {
        parent->folded += self;
        flame->has_folded = true;
        return;
    }

    tl_flame_node *node = child_of(flame, parent, span->name, span->kind);
    node->count++;
    node->self += self;
}

bool tl_flame_has_folded(const tl_flame *flame)
{
    return flame->has_folded;
}
