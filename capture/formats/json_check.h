#pragma once
#include <stdbool.h>

/* Whether `text` is one strict JSON value, with no more than `max_depth` brackets open at once. */
bool tl_is_json(const char *text, int max_depth);
