/* The file named by -o. It is claimed before any work starts, and what was there before is kept
 * until there is something to put in its place. Failures are reported here. */
#pragma once
#include "cli/options.h"
#include "cli/table.h"

#include <stdio.h>

/* What %j, %r and %p stand for. */
typedef struct {
    const char *job;
    int rank, pid;
} output_subject;

typedef struct {
    char *path;
    FILE *file;
    bool is_ours, has_begun, is_all_or_nothing;
    char *draft; /* what is being written, until it replaces the file that was there */
    uint64_t size;
} output;

/* `fallback` is the pattern to use without -o. "-" is standard output. */
bool output_open(output *self, const options *given, const char *fallback, output_subject subject);

/* For a result that is worth nothing in part, before writing to `file`: unless output_close()
 * succeeds, things stay as they were. A recording is instead kept as far as it got. */
bool output_begin_whole(output *self);
bool output_write(output *self, const void *bytes, size_t size);

/* False unless all was written. If nothing was, it leaves no trace. */
bool output_close(output *self);

/* Closes it, and frees the path. */
void output_clear(output *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(output, output_clear)

/* A name with the time in it, for a recording that was given none. */
char *output_default_name(const char *program);

/* With --json, `result` with the path added; otherwise as output_print_path(). */
void output_print_result(const output *self, const options *given, json_t *result);

/* On standard output, as the command's result, unless the file itself went there. */
void output_print_path(const output *self);

/* False, with a message, if writing it would destroy the file at `input`. */
bool output_differs_from(const output *self, const char *input);
