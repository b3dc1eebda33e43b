/* All that the page shows: the report's rows and the charts, each within its share of the bytes. */
#pragma once
#include "analysis/analysis.h"

enum {
    PAGE_DATA_LIMIT = 4850 * 1000
};

/* JSON that is safe in a script element. It walks the source again. The caller frees it. */
char *page_data(const tl_analysis *analysis, const char *title);
