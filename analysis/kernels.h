/* Kernel statistics: a row for each name, launch shape and op, over all devices. */
#pragma once
#include "analysis/table.h"

typedef struct {
    const char *name;
    const tl_launch_shape *shape;
    tl_op_name op;

    uint64_t count;
    int64_t total, min, max;
    bool uses_tensor_cores, is_op_eligible; /* both are guesses from names */
} tl_kernel_stats;

/* By total time. */
GPtrArray *tl_kernel_stats_of(const tl_table *table);
