/* The rows of a report that tell of devices and framework ops. */
#pragma once
#include "cli/report_rows.h"

json_t *kernel_row(const tl_analysis *analysis, guint index);
json_t *host_op_row(const tl_analysis *analysis, guint index);
json_t *device_op_row(const tl_analysis *analysis, guint index);
json_t *tf_function_row(const tl_analysis *analysis, guint index);
json_t *roofline_row(const tl_analysis *analysis, guint index);

/* Adds "environment", "peaks", "gpu", "precision" and "op_totals". */
void add_device_overview(json_t *overview, const tl_analysis *analysis, size_t max_rows);

tl_roofline_point roofline_point_of(const tl_analysis *analysis, const tl_roofline_op *op);
