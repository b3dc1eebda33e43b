/* Criterion, with assertions that show the values when they fail. */
#pragma once
#include <criterion/criterion.h>
#include <inttypes.h>
#include <string.h>

/* One for all tests: Criterion leaks when those that run side by side have different ones. */
#define TEST_TIMEOUT (IS_SANITIZED ? 300 : 120)

#define assert_equal(actual, expected)                                                             \
    check_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))
#define assert_text(actual, expected) check_text(__FILE__, __LINE__, actual, expected, true)
#define assert_contains(text, part) check_text(__FILE__, __LINE__, text, part, false)

static inline void check_equal(const char *file, int line, const char *what, int64_t actual,
                               int64_t expected)
{
    if (actual != expected)
        cr_assert_fail("%s:%d: %s is %" PRId64 ", not %" PRId64, file, line, what, actual,
                       expected);
}

static inline void check_text(const char *file, int line, const char *actual, const char *expected,
                              bool is_whole)
{
    if (!actual || (is_whole ? strcmp(actual, expected) != 0 : !strstr(actual, expected)))
        cr_assert_fail("%s:%d: expected '%s', and got:\n%s", file, line, expected,
                       actual ? actual : "NULL");
}
