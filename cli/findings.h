#pragma once
#include "analysis/analysis.h"

#include <jansson.h>

/* What most deserves attention, first: [{kind, text}], each a sentence with its numbers. */
json_t *list_findings(const tl_analysis *analysis);
