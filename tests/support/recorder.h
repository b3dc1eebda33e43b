/* The steps that most end-to-end tests share: call tapline, attach it, and read what it saved. */
#pragma once
#include "tests/support/sandbox.h"

/* A number as an argument. It lives to the end of the block. */
#define DECIMAL(number) format_decimal((char[24]){0}, number)
const char *format_decimal(char text[static 24], int64_t number);

/* Checks the status, and that standard error contains `message`. */
void assert_outcome(const outcome *result, int status, const char *message);
void assert_ends(child *process, int status, const char *message);
void assert_runs(const char *const *argv, int status, const char *message);
#define assert_tapline(status, message, ...)                                                       \
    assert_runs(ARGV(TAPLINE, __VA_ARGS__), status, message)

/* Runs `tapline record -o FILE ...`. The second returns once its targets have switched on. */
#define SPAWN_RECORDER(file, ...) child_start(ARGV(TAPLINE, "record", "-o", file, __VA_ARGS__))
#define START_RECORDER(file, ...) recorder_await_start(SPAWN_RECORDER(file, __VA_ARGS__))
child *recorder_await_start(child *recorder);

/* Both expect it to succeed, and return the report of `file`. The second presses Ctrl-C first. */
json_t *recorder_finish(child *recorder, const char *file);
json_t *recorder_interrupt(child *recorder, const char *file);

/* A total from `tapline info`. */
int64_t total_in(const char *file, const char *key);
size_t length_at(const json_t *object, const char *key);

/* Whether the one connected process of that pid has its timeline on, by `tapline ps`. */
bool is_timeline_on(pid_t pid);

/* Runs the example server for a moment. */
void record_example(const char *path);
