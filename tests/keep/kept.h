/* What the tests of the flight recorder share. */
#pragma once
#include "tests/agent/puppeteer.h"
#include "tests/cli/workload.h"

#define PARTS "store/kept-*/*"

/* For the next daemon that starts. */
void write_config(const char *text);

void keep_on(const child *app, const char *duration);

/* Returns the report of `file`. */
json_t *take_snapshot(const child *app, const char *file);

size_t count_stored(void);
/* Waits until the store has that many captures, and no more. Returns the newest one's row. */
json_t *await_stored(size_t count);
json_t *report_of(const json_t *row);

const char *finding_at(const json_t *report, size_t index);

/* The bytes in the store's folders of parts. */
int64_t kept_bytes(void);
/* The path of one, in the order of their names. */
char *kept_part(size_t index);
