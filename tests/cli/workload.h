/* Drives the program of workload_main.c. */
#pragma once
#include "tests/support/recorder.h"

#define WORKLOAD (BUILD_DIR "/tests/cli/workload")
#define FLOOD (BUILD_DIR "/bench/flood_tapline")

/* These return once it has connected. `argv` must lead to WORKLOAD with "-". */
child *workload_start(void);
child *workload_start_named(const char *name);
child *workload_start_with(const char *const *argv);

/* Returns once the order has been carried out. */
void workload_do(child *self, const char *order);

/* Runs `tapline timeline on` or `off` for it. The second returns the capture's path. */
void workload_switch_on(const child *self);
char *workload_switch_off(const child *self);

/* How many spans of that name a capture has. */
int64_t count_in(const char *file, const char *name);
