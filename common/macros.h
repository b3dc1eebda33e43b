#pragma once
#include <stdint.h>

#define TL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TL_ORDER(a, b) (((a) > (b)) - ((a) < (b))) /* for a sort */
#define TL_ROUND_UP(n, unit) (((n) + (unit)-1) / (unit) * (unit))

#define tl_likely(condition) __builtin_expect(!!(condition), 1)
#define tl_unlikely(condition) __builtin_expect(!!(condition), 0)
