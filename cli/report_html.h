/* The report as one page that needs nothing else, and stays under 5 MB. */
#pragma once
#include "analysis/analysis.h"

#include <stdio.h>

/* Walks the source again. The caller checks `file` for errors. */
void write_report_page(const tl_analysis *analysis, const char *title, FILE *file);
