#pragma once
#include "analysis/analysis.h"

/* Each table has `max_rows` at most. */
void print_report(const tl_analysis *analysis, size_t max_rows);
