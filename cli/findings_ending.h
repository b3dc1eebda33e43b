/* The findings that come before all others: the trigger or the death that a capture was saved for,
 * what each thread was inside then, and the counters' last values. */
#pragma once
#include "analysis/analysis.h"

#include <jansson.h>

/* [{kind, text}], often empty. */
json_t *list_ending_findings(const tl_analysis *analysis);
