/* A process that a test starts and talks to. It dies with the test, and nothing here sleeps: a test
 * that would hang is ended by its timeout. */
#pragma once
#include <glib.h>
#include <stdio.h>

typedef struct {
    pid_t pid;
    FILE *in, *out, *err;
} child;

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

child *child_start(const char *const *argv);
void child_free(child *self); /* kills it if it still runs */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(child, child_free)

void child_send(child *self, const char *format, ...) G_GNUC_PRINTF(2, 3); /* adds the newline */

/* Reads lines of `stream` up to one that contains `text`, and returns it until the next call. */
const char *await_line(FILE *stream, const char *text);

/* Closes its input, and returns the status as a shell gives it: 128 + N for signal N. */
int child_wait(child *self);

typedef struct {
    int status;
    char *out, *err;
} outcome;

/* As child_wait(), with the rest of what it printed. */
outcome *child_finish(child *self);
outcome *run_to_end(const char *const *argv);
void outcome_free(outcome *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(outcome, outcome_free)
