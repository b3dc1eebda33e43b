#pragma once
#include <stdint.h>

#define TL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TL_ORDER(a, b) (((a) > (b)) - ((a) < (b))) /* for a sort */
#define TL_ROUND_UP(n, unit) (((n) + (unit)-1) / (unit) * (unit))

#define tl_likely(condition) __builtin_expect(!!(condition), 1)
#define tl_unlikely(condition) __builtin_expect(!!(condition), 0)

/* For numbers from outside, where overflow must give a wrong number and nothing worse. */
static inline int64_t tl_wrapping_add(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t tl_wrapping_subtract(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}
