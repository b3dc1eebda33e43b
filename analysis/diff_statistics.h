/* Estimates that know how far to trust themselves. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum {
    TL_MAX_BATCHES = 12
};

/* One number for each stretch of a run. Neighbouring samples are alike; stretches far less so. */
typedef struct {
    uint32_t count;
    double values[TL_MAX_BATCHES];
} tl_batches;

/* All zeros is exactly 0. */
typedef struct {
    double value, variance;
    double doubt; /* the sum of variance² / degrees of freedom over its parts (Satterthwaite) */
} tl_estimate;

/* As likely too high as too low, however few the values (Hyndman and Fan's type 8). It sorts them.
 * NAN if there are none. */
double tl_quantile(double *values, size_t count, double fraction);

/* The fraction for which that is the least of `count` values. */
static inline double tl_lowest_fraction(size_t count)
{
    return 2 / (3 * (double)count + 1);
}

static inline double tl_median(double *values, size_t count)
{
    return tl_quantile(values, count, 0.5);
}

/* Where the values lie, leaving out the share `trim` at each end
 * (Yuen). The variance grows if neighbours are alike, and is infinite for a single value. */
tl_estimate tl_locate(const tl_batches *batches, double trim);

/* Of independent estimates. */
tl_estimate tl_estimate_sum(tl_estimate a, tl_estimate b);
tl_estimate tl_estimate_difference(tl_estimate a, tl_estimate b);

/* The truth is farther than this from the value with the chance `risk`, by Student's t. */
double tl_estimate_margin(tl_estimate estimate, double risk);
