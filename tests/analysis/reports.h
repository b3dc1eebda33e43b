/* Looking into `tapline report --json`. */
#pragma once
#include "tests/support/sandbox.h"

/* Follows keys and indices, as in "gpu.devices.0.span_ns". NULL if there is no such thing. */
const json_t *json_at(const json_t *root, const char *path);

/* Fails the test if there is no number there. */
double number_in(const json_t *root, const char *path);

#define assert_near(actual, expected, tolerance)                                                   \
    check_near(__FILE__, __LINE__, #actual, actual, expected, tolerance)
void check_near(const char *file, int line, const char *what, double actual, double expected,
                double tolerance);

/* The report of a Kineto trace with these events, in which ' stands for ". */
#define KINETO_REPORT(events, ...)                                                                 \
    (write_kineto("trace.json", events), TAPLINE_JSON("report", "trace.json", ##__VA_ARGS__))
void write_kineto(const char *path, const char *events);

/* The text of the finding of that kind, or "". */
const char *finding_of(const json_t *report, const char *kind);
