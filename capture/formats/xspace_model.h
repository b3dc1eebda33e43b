/* An XSpace file in memory, between parsing, grouping and import. Names are those of a catalog, and
 * stats are already arguments. */
#pragma once
#include "capture/catalog.h"
#include "capture/formats/xspace_schema.h"

/* The names of stats and events that mean something here. They are the first in the catalog, so a
 * word is also a name. */
#define XSPACE_WORDS(X)                                                                            \
    X(GROUP_ID, "group_id")                                                                        \
    X(CORRELATION_ID, "correlation_id")                                                            \
    X(BYTES_ACCESSED, "bytes_accessed")                                                            \
    X(KERNEL_DETAILS, "kernel_details")                                                            \
    X(MEMCPY_DETAILS, "memcpy_details")                                                            \
    X(MEMSET_DETAILS, "memset_details")                                                            \
    X(MEMALLOC_DETAILS, "memalloc_details")                                                        \
    X(MEMFREE_DETAILS, "memfree_details")                                                          \
    X(STEP_NAME, "step_name")                                                                      \
    X(STEP_NUM, "step_num")                                                                        \
    X(ITER_NUM, "iter_num")                                                                        \
    X(GRAPH_TYPE, "graph_type")                                                                    \
    X(ID, "id")                                                                                    \
    X(IS_FUNC, "is_func")                                                                          \
    X(IS_EAGER, "is_eager")                                                                        \
    X(IS_ASYNC, "_a")                                                                              \
    X(ROOT_LEVEL, "_r")                                                                            \
    X(PRODUCER_TYPE, "_pt")                                                                        \
    X(PRODUCER, "_p")                                                                              \
    X(CONSUMER_TYPE, "_ct")                                                                        \
    X(CONSUMER, "_c")                                                                              \
    X(PROFILE_START, "profile_start_time")                                                         \
    X(VENDOR, "device_vendor")                                                                     \
    X(DEVICE_NAME, "gpu_device_name")                                                              \
    X(CLOCK_RATE, "clock_rate")                                                                    \
    X(CORE_COUNT, "core_count")                                                                    \
    X(MEMORY_BANDWIDTH, "memory_bandwidth")                                                        \
    X(MEMORY_SIZE, "memory_size")                                                                  \
    X(CAPABILITY_MAJOR, "compute_cap_major")                                                       \
    X(CAPABILITY_MINOR, "compute_cap_minor")                                                       \
    X(PEAK_TFLOPS, "peak_teraflops_per_second")                                                    \
    X(TRACE_CONTEXT, "TraceContext")                                                               \
    X(FUNCTION_RUN, "FunctionRun")                                                                 \
    X(SESSION_RUN, "SessionRun")                                                                   \
    X(RUN_GRAPH, "RunGraph")                                                                       \
    X(EXECUTOR, "ExecutorState::Process")                                                          \
    X(GET_NEXT, "IteratorGetNextOp::DoCompute")                                                    \
    X(GET_NEXT_OPTIONAL, "IteratorGetNextAsOptionalOp::DoCompute")                                 \
    X(EAGER_EXECUTE, "EagerExecute")                                                               \
    X(FOR_OP, "ForOp")                                                                             \
    X(PARALLEL_FOR_OP, "ParallelForOp")                                                            \
    X(FOREVER_OP, "ForeverOp")                                                                     \
    X(OWN_IS_GROUPED, XSPACE_OWN_IS_GROUPED)                                                       \
    X(OWN_KIND, XSPACE_OWN_KIND)                                                                   \
    X(OWN_THREAD, XSPACE_OWN_THREAD)                                                               \
    X(OWN_FATE, XSPACE_OWN_FATE)                                                                   \
    X(ARG_STEP, TL_ARG_STEP)                                                                       \
    X(ARG_CORRELATION, TL_ARG_CORRELATION)                                                         \
    X(ARG_BYTES, TL_ARG_BYTES)                                                                     \
    X(ARG_GRID, TL_ARG_GRID)                                                                       \
    X(ARG_BLOCK, TL_ARG_BLOCK)                                                                     \
    X(ARG_REGISTERS, TL_ARG_REGISTERS)                                                             \
    X(ARG_SHARED_MEMORY, TL_ARG_SHARED_MEMORY)                                                     \
    X(ARG_DYNAMIC_SHARED_MEMORY, TL_ARG_DYNAMIC_SHARED_MEMORY)

typedef enum {
    XWORD_NONE,
#define X(word, text) XWORD_##word,
    XSPACE_WORDS(X)
#undef X
} tl_xword;

/* A run of the space's stats. */
typedef struct {
    uint32_t first, count;
} tl_xstats;

typedef struct {
    uint32_t name;
    tl_xstats stats;
    bool is_gpu;
    bool is_annex; /* more lines of a GPU that has a plane already */
    int64_t id;
    uint64_t n_lines, n_events; /* as in the file */
} tl_xplane;

typedef struct {
    uint32_t plane, name;
    int64_t id, timestamp_ns;
    uint32_t track; /* the same for lines of a plane that have one id */
} tl_xline;

typedef struct {
    int64_t start, end; /* in picoseconds */
    uint32_t line, name;
    tl_xstats stats, shared_stats; /* its own, and those of its metadata */

    tl_span_kind kind;
    bool has_group, is_eager;
    uint32_t step_name; /* of a group's root */
    int64_t group;
} tl_xevent;

typedef struct {
    tl_catalog *catalog; /* borrowed */
    GArray *planes, *lines, *events, *stats;
    GArray *hostnames; /* uint32_t */
    GStringChunk *texts;
    bool defines_groups;
    bool is_own, is_own_grouped; /* whether tapline wrote it, and from a grouped capture */
    int64_t wall_ns;             /* of time 0, or 0 */
    char *damage;
} tl_xspace;

/* `catalog` must be new. What the file says for its reader becomes notes there. */
tl_xspace *tl_xspace_parse(const uint8_t *bytes, size_t size, tl_catalog *catalog);
void tl_xspace_free(tl_xspace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_xspace, tl_xspace_free)

void tl_xspace_note(tl_xspace *space, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The stat with that name, or NULL. */
const tl_event *tl_xstats_find(const tl_xspace *space, tl_xstats stats, tl_xword name);
const tl_event *tl_xevent_stat(const tl_xspace *space, const tl_xevent *event, tl_xword name);

static inline bool tl_xevent_integer(const tl_xspace *space, const tl_xevent *event, tl_xword name,
                                     int64_t *ret)
{
    return tl_arg_integer(tl_xevent_stat(space, event, name), ret);
}

static inline tl_xevent *tl_xspace_event(const tl_xspace *space, guint index)
{
    return &g_array_index(space->events, tl_xevent, index);
}

static inline const tl_xline *tl_xevent_line(const tl_xspace *space, const tl_xevent *event)
{
    return &g_array_index(space->lines, tl_xline, event->line);
}

static inline const tl_xplane *tl_xline_plane(const tl_xspace *space, const tl_xline *line)
{
    return &g_array_index(space->planes, tl_xplane, line->plane);
}

static inline bool tl_xevent_is_on_gpu(const tl_xspace *space, const tl_xevent *event)
{
    return tl_xline_plane(space, tl_xevent_line(space, event))->is_gpu;
}

static inline const char *tl_xevent_name(const tl_xspace *space, const tl_xevent *event)
{
    return tl_catalog_name(space->catalog, event->name);
}
