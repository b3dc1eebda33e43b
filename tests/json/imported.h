/* Traces written by a test, and what comes of reading them. */
#pragma once
#include "capture/walk.h"
#include "tests/support/traces.h"

/* A small trace with something of everything, as Kineto lays it out. */
extern const char kineto_sample[];

/* JSON is easier to read in C with ' for ". */
char *with_quotes(const char *text);

void write_bytes(const char *path, const void *bytes, size_t size);
void append_gzip_member(const char *path, const void *bytes, size_t size);
GString *read_unpacked(const char *path);

tl_source *open_trace(const char *path);
tl_source *try_bytes(const void *bytes, size_t size, GError **error);
tl_source *open_text(const char *text); /* with ' for " */

/* A line for each span, step, sample and note, sorted. Times are in nanoseconds:
 *     PID/TID KIND NAME START+DURATION self SELF [open] [detached] [KEY=VALUE]... */
char *describe(tl_source *source);

#define assert_reads_as(text, expected) check_reads_as(__FILE__, __LINE__, text, expected)
void check_reads_as(const char *file, int line, const char *text, const char *expected);
