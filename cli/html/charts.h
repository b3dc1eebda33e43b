/* The data of the page's charts. */
#pragma once
#include "analysis/analysis.h"
#include "cli/html/budget.h"

/* The bytes for each. */
enum {
    FOR_STEPS = 160 * 1000,
    FOR_FLAME = 500 * 1000,
    FOR_SERIES = 330 * 1000,
    FOR_A_TIMELINE = 700 * 1000,
    FOR_CHARTS = FOR_STEPS + FOR_FLAME + FOR_SERIES + 2 * FOR_A_TIMELINE,
};

/* Adds "kinds", "steps", "flame", "series" and "timelines". It walks the source up to three times.
 */
void add_charts(json_t *data, const tl_analysis *analysis, name_table *names);
