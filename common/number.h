/* A counter's value. The counter says which member holds it. */
#pragma once
#include "common/macros.h"

#include <stdbool.h>
#include <stdint.h>

typedef union {
    uint64_t bits;
    int64_t integer;
    double real;
} tl_number;

static inline double tl_number_as_double(tl_number number, bool is_double)
{
    return is_double ? number.real : (double)number.integer;
}

static inline tl_number tl_number_subtract(tl_number a, tl_number b, bool is_double)
{
    return is_double ? (tl_number){.real = a.real - b.real} : (tl_number){.bits = a.bits - b.bits};
}

/* Saturates, and takes NaN as 0. Not llround(), which would have the agent link libm. */
static inline int64_t tl_nearest_integer(double value)
{
    if (value >= 0x1p63)
        return INT64_MAX;
    if (value > -0x1p63) {
        int64_t whole = (int64_t)value;
        double rest = value - (double)whole;
        return whole + (rest >= 0.5) - (rest <= -0.5);
    }
    return value < 0 ? INT64_MIN : 0;
}
