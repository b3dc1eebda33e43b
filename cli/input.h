/* Captures that a command reads. */
#pragma once
#include "capture/walk.h"
#include "cli/options.h"

typedef struct {
    tl_source *source; /* with the command line's filter on it, if there is one */
    tl_filter filter;
    tl_index *index; /* or NULL */
} input;

/* Shows progress while it is read. Says why, and returns NULL, if it cannot be opened or a filter
 * names steps that it lacks. */
input *input_open(const char *path, const options *given);
void input_free(input *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(input, input_free)

/* From now on, walks give spans their steps and launches. It costs a reading of the whole file. */
void input_need_index(input *self);

/* Says so, and is false, if a filter or --step-span has found nothing in a walk. */
bool input_has_matched(const input *self, const options *given, const tl_totals *totals);

/* What a reader of the results must know: a sentence for each way in which the capture falls short.
 */
GPtrArray *list_caveats(const tl_source *source, const tl_totals *totals);

/* Prints them to standard output, as part of a result. */
void print_caveats(const tl_source *source, const tl_totals *totals);

/* Or to standard error, where the result is for a program to read. */
void say_caveats(const tl_source *source, const tl_totals *totals);
