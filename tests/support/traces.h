/* The real traces in the shared folder, and the values that each must give. */
#pragma once
#include "tests/support/sandbox.h"

/* `name` is a key of expected.json, such as "kineto_2rank_nccl/rank0.json.gz". Both skip the test
 * if the folder is missing. */
char *trace_path(const char *name);

/* One source of values for the trace, such as "count" or "hta_whole"; with NULL, all. The caller
 * frees it. */
json_t *trace_expects(const char *name, const char *block);
