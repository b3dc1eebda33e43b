/* Time by call path, in fixed memory.
 *
 * When the tree is full its lighter half is folded into the parents. So a root's total is always
 * whole, and a heavy path is found however late it first appears, but a path that was once folded
 * shows only the time that it took afterwards. */
#pragma once
#include "capture/span.h"

enum {
    TL_FLAME_DEPTH = 96, /* deeper spans are folded */
    TL_FLAME_NODES = 1 << 16,
};

/* Times are in ticks. */
typedef struct tl_flame_node tl_flame_node;
struct tl_flame_node {
    tl_flame_node *parent; /* NULL for a root, whose kind is TL_KIND_HOST or TL_KIND_KERNEL */
    uint32_t name;
    tl_span_kind kind;
    uint64_t count;
    double self, folded;

    /* Set by tl_flame_rank(). */
    double total;
    uint32_t rank;
};

typedef struct tl_flame tl_flame;

tl_flame *tl_flame_new(void);
void tl_flame_free(tl_flame *flame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_flame, tl_flame_free)

/* Takes finished work, and ignores the rest. */
void tl_flame_add(tl_flame *flame, const tl_span *span);

/* The nodes, the heaviest first, so that any first few are a tree. Borrowed until the next add. */
const GPtrArray *tl_flame_rank(tl_flame *flame);
bool tl_flame_has_folded(const tl_flame *flame);
