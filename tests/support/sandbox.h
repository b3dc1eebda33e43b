/* A folder, a daemon and sockets of a test's own. The folder is the working directory. */
#pragma once
#include "tests/support/check.h"
#include "tests/support/child.h"

#include <jansson.h>

#define TAPLINE (BUILD_DIR "/tapline")
#define TAPLINED (BUILD_DIR "/taplined")

#define SANDBOXED_SUITE(name)                                                                      \
    TestSuite(name, .init = sandbox_enter, .fini = sandbox_leave, .timeout = TEST_TIMEOUT)

void sandbox_enter(void);
/* Stops the daemon, if it runs, and expects it to end cleanly. */
void sandbox_leave(void);

/* Returns once it is listening. It leaves Arm NN's address alone unless the network is isolated. */
child *sandbox_start_daemon(void);

/* Moves the test to a network namespace of its own, or skips it if that is not allowed. */
void sandbox_isolate_network(void);

/* The path of a file in the shared folder beside the checkout. Skips the test if it is missing. */
char *shared_file(const char *relative_path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Runs a program that must succeed, and parses what it prints. */
json_t *run_for_json(const char *const *argv);
#define TAPLINE_JSON(command, ...) run_for_json(ARGV(TAPLINE, command, "--json", ##__VA_ARGS__))

/* These fail the test if the key is missing or of another type. */
int64_t int_at(const json_t *object, const char *key);
const char *text_at(const json_t *object, const char *key);

/* The row of object[key] whose "name" is `name`, or NULL. */
json_t *row_named(const json_t *object, const char *key, const char *name);

/* How many spans of that name a report has. */
int64_t count_of(const json_t *report, const char *name);
