/* An analysis as JSON. The text, the page and --json are all made from these rows. */
#pragma once
#include "analysis/analysis.h"
#include "cli/table.h"

/* A list that may be too long to hold as JSON, so that its rows are made one at a time. */
typedef struct {
    const char *key;
    guint count;
    json_t *(*make)(const tl_analysis *analysis, guint index); /* NULL for no row */
} report_list;

typedef enum {
    LIST_OPS,
    LIST_STEPS,
    LIST_COUNTERS,
    LIST_OPEN,
    LIST_KERNELS,
    LIST_HOST_OPS,
    LIST_DEVICE_OPS,
    LIST_TF_FUNCTIONS,
    LIST_ROOFLINE,
    LIST_COUNT,
} report_list_id;

report_list report_list_of(const tl_analysis *analysis, report_list_id id);

/* All that is not in those lists. Its own lists have `max_rows` at most. */
json_t *report_overview(const tl_analysis *analysis, size_t max_rows);

/* These need only the analysis's source and summary. */
json_t *op_row(const tl_analysis *analysis, guint index);
json_t *counter_stats_row(const tl_analysis *analysis, guint index); /* NULL with no samples */
void add_percentiles(const tl_analysis *analysis, json_t *row, const tl_histogram *durations);

/* Adds "name", and "demangled" if that differs. */
json_t *named_row(const char *name);
json_t *json_percent(double part, double whole);        /* null if `whole` is 0 */
void add_members(json_t *row, const char *format, ...); /* as json_pack() */
