/* Captures for the tests of every format. Each is saved in the working directory. */
#pragma once
#include "tests/capture/script.h"
#include "tests/support/recorder.h"
#include "tests/support/traces.h"

/* Every byte from 1 to 127 between two letters, then two that are not UTF-8; and how that reads. */
const char *odd_text(void);
const char *odd_text_made_valid(void);

/* Loss, open spans, a tid used twice, a launch of two kernels, and odd text in every place. */
void save_awkward_capture(const char *path);

#define EXPORT(from, to, ...)                                                                      \
    assert_tapline(0, "", "export", from, "-o", to, "--force", ##__VA_ARGS__)

/* Both commands print JSON, and with a `key` only its value must be the same. */
void assert_same_json(const char *const *argv, const char *const *other_argv, const char *key);
