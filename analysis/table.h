/* Finished spans held in memory, with their links resolved, for the analyses that relate one track
 * to another. About 130 bytes a span.
 *
 * It also holds the spans that the user's filter leaves out, marked as such: without them a device
 * would look idle, and a kernel would have no op. */
#pragma once
#include "analysis/activity.h"
#include "analysis/tf_op.h"
#include "analysis/work.h"
#include "capture/walk.h"

#define TL_HLO_OP_TYPE "HLO"

/* Equal ones are the same object. What is not known is 0. */
typedef struct {
    int64_t grid[3], block[3];
    int64_t registers, shared_memory, dynamic_shared_memory;
} tl_launch_shape;

typedef struct tl_row tl_row;
struct tl_row {
    uint64_t id;
    int64_t start, end, self;
    uint32_t track, name;
    union {
        uint64_t parent_id; /* while it is collected */
        const tl_row *parent;
    };
    const tl_row *op_around; /* the nearest span around it that is an op, or NULL */
    const tl_step *step;
    const tl_launch *launch;

    /* Of a host span, the framework op that it is, and of device work, the op that its source says
     * it belongs to. Equal texts are the same pointer. NULL for none. */
    tl_op_name op;
    tl_work work;
    union {
        const tl_launch_shape *shape; /* of a kernel */
        const char *function_call;    /* of a host span: how it ran a tf.function, or NULL */
    };
    uint32_t tracing_count;
    uint8_t kind;     /* tl_span_kind */
    uint8_t activity; /* tl_activity */
    bool is_eager : 1, is_communication : 1;
    bool is_in_range : 1; /* the user's filter passes it, whatever its name */
    bool is_chosen : 1;   /* and its name too */
};

typedef struct {
    const tl_source *source;
    const tl_index *index;
    tl_rules rules;
    tl_row *rows; /* a parent comes before its children */
    size_t count;
    int64_t device_start,
        device_end; /* of the device work in range; start > end if there is none */

    GStringChunk *texts;
    GHashTable *shapes;
} tl_table;

/* Takes the spans that `wide` passes, and marks those that the source's own filter passes too.
 * `wide` must have an index. NULL if there are more than `limit`. */
tl_table *tl_table_collect(tl_source *source, const tl_filter *wide, tl_rules rules, size_t limit);
void tl_table_free(tl_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_table, tl_table_free)

/* The call that launched it, or NULL. */
const tl_row *tl_table_launcher(const tl_table *table, const tl_row *device_work);

/* The op that device work is charged to: as its source says, or else the innermost op around its
 * launch, or else the innermost span. The name is NULL if there is none. */
tl_op_name tl_table_op_of(const tl_table *table, const tl_row *device_work);

static inline int64_t tl_row_duration(const tl_row *row)
{
    return row->end - row->start;
}

static inline const char *tl_row_name(const tl_table *table, const tl_row *row)
{
    return tl_catalog_span_name(table->source->catalog, row->name);
}

static inline const tl_track *tl_row_track(const tl_table *table, const tl_row *row)
{
    return tl_catalog_track(table->source->catalog, row->track);
}

static inline bool tl_row_is_op(const tl_row *row)
{
    return row->op.name;
}
