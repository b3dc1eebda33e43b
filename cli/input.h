/* Captures that a command reads. */
#pragma once
#include "capture/walk.h"

/* Shows progress while it is read. Says why, and returns NULL, if it cannot be opened. */
tl_source *open_input(const char *path);

/* What a reader of the results must know: a sentence for each way in which the capture falls short.
 */
GPtrArray *list_caveats(const tl_source *source, const tl_totals *totals);

/* Prints them to standard output, as part of a result. */
void print_caveats(const tl_source *source, const tl_totals *totals);
