/* Time by framework op, as TensorFlow's op metrics: what is no op is part of the op around it. */
#pragma once
#include "analysis/table.h"

typedef struct {
    tl_op_name op;
    uint64_t count; /* on a device, of its kernels, copies and memsets */
    int64_t total, self;
    tl_work work;
    bool is_eager;
} tl_op_metric;

/* Totals are taken for each thread or device and then added, so they can exceed the wall time. */
typedef struct {
    GPtrArray *ops; /* tl_op_metric, by self time */
    int64_t op_time, idle_time;
} tl_op_metrics;

tl_op_metrics tl_host_op_metrics(const tl_table *table);
tl_op_metrics tl_device_op_metrics(const tl_table *table);
void tl_op_metrics_clear(tl_op_metrics *metrics);
