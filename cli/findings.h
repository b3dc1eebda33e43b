#pragma once
#include "analysis/analysis.h"

#include <jansson.h>

/* What most deserves attention, first: [{kind, text}], each a sentence with its numbers. */
json_t *list_findings(const tl_analysis *analysis);

/* "5", or "5 of process 42" where several processes have steps. */
char *step_label(const tl_analysis *analysis, const tl_step *step);
