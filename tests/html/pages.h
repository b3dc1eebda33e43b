/* Made-up Kineto traces, and the pages that are made of them. Times are in microseconds. */
#pragma once
#include "tests/support/recorder.h"

#define TRACE "trace.json"
#define PAGE "page.html"

/* Adds an event to the array `trace`, and returns its arguments, to be added to. */
json_t *trace_span(json_t *trace, const char *name, int thread, int64_t start, int64_t duration);
void trace_step(json_t *trace, int64_t number, int64_t start, int64_t duration);
void trace_sample(json_t *trace, const char *counter, int64_t time, double value);

/* With the call on thread 1 that launched it. */
void trace_kernel(json_t *trace, const char *name, int stream, int64_t launch, int64_t start,
                  int64_t duration);

/* To TRACE. */
void trace_save(json_t *trace);

/* Runs `tapline report FILE --html PAGE ...`. */
#define make_page(...) assert_tapline(0, "", "report", "--html", PAGE, __VA_ARGS__)

/* The JSON that is embedded in PAGE. */
json_t *data_of_page(void);

/* Runs a check of checks.mjs on PAGE. Skips the test without Chromium or Node.js. */
void check_in_chromium(const char *check);
