/* Numbers as people write and read them. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that `duration_text(ns).text` can be an argument. */
typedef struct {
    char text[48];
} short_text;

short_text duration_text(int64_t ns);
short_text count_text(uint64_t count);
short_text size_text(uint64_t bytes);
short_text number_text(double value);
short_text date_text(int64_t wall_ns);

/* "250ms", "1.5s", "1h30m". A unit is required, and the result is above 0. */
bool parse_duration(const char *text, int64_t *ret_ns, GError **error);
bool parse_duration_or_zero(const char *text, int64_t *ret_ns, GError **error);

/* "500MB", "2 GiB", "1.5G". A unit is required. */
bool parse_size(const char *text, uint64_t *ret_bytes, GError **error);

static inline const char *plural(uint64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}
