/* What a source holds, as lines of text that do not depend on how it numbers its definitions. */
#pragma once
#include "capture/walk.h"

/* Each event and sample, in the order of reading. */
GPtrArray *describe_batches(tl_source *source);
/* The same, by track or counter, and then in that order. */
GPtrArray *describe_events(tl_source *source);

typedef enum {
    IN_FULL,
    FINISHED_AND_OPEN, /* spans without their self time and depth, finished steps, and samples */
} detail;

/* All that a walk visits, sorted. `filter` may be NULL. */
GPtrArray *describe_walk(tl_source *source, const tl_filter *filter, detail level);

/* It frees both lists. */
void assert_same_lines(GPtrArray *actual, GPtrArray *expected, const char *what);
