/* The test's end of tests/agent/puppet.c. */
#pragma once
#include "tests/support/sandbox.h"

#define PUPPET BUILD_DIR "/tests/agent/puppet"

/* Both return once it has called tapline_init(). */
child *puppet_start(void);
child *puppet_start_as(const char *const *argv);

/* Under `tapline run`, which writes out.tap. */
#define puppet_start_recorded(...)                                                                 \
    puppet_start_as(ARGV(TAPLINE, "run", "-o", "out.tap", ##__VA_ARGS__, "--", PUPPET))

/* Carries out commands, parted by "; ", and returns the answer to the last. */
int64_t puppet_do(child *puppet, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Ends its input, and expects it to exit with 0. */
void puppet_finish(child *puppet);
