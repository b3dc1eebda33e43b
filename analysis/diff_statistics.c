#include "analysis/diff_statistics.h"

#include "common/macros.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CORRELATION 0.6 /* a dozen values cannot tell more than this from a trend */
#define MAX_FREEDOM 100

static int compare_doubles(const void *a, const void *b)
{
    return TL_ORDER(*(const double *)a, *(const double *)b);
}

double tl_quantile(double *values, size_t count, double fraction)
{
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, compare_doubles);

    double rank = fmax(((double)count + 1.0 / 3) * fraction - 2.0 / 3, 0);
    size_t below = MIN((size_t)rank, count - 1), above = MIN(below + 1, count - 1);
    return values[below] + (rank - floor(rank)) * (values[above] - values[below]);
}

static double mean_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

tl_estimate tl_locate(const tl_batches *batches, double trim)
{
    const double *values = batches->values;
    size_t count = batches->count;
    if (count == 0)
        return (tl_estimate){NAN, INFINITY};

    size_t n_cut = (size_t)(trim * (double)count), n_kept = count - 2 * n_cut;
    if (n_kept < 2)
        return (tl_estimate){values[0], INFINITY};

    double sorted[TL_MAX_BATCHES], clamped[TL_MAX_BATCHES];
    memcpy(sorted, values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    for (size_t i = 0; i < count; i++)
        clamped[i] = CLAMP(values[i], sorted[n_cut], sorted[count - 1 - n_cut]);

    double centre = mean_of(clamped, count), squares = 0, products = 0;
    for (size_t i = 0; i < count; i++) {
        squares += (clamped[i] - centre) * (clamped[i] - centre);
        products += i > 0 ? (clamped[i] - centre) * (clamped[i - 1] - centre) : 0;
    }

    double correlation = squares > 0 ? CLAMP(products / squares, 0, MAX_CORRELATION) : 0;
    double freedom = (double)n_kept - 1;
    double variance = squares / (double)n_kept / freedom * (1 + correlation) / (1 - correlation);
    return (tl_estimate){mean_of(sorted + n_cut, n_kept), variance, variance * variance / freedom};
}

tl_estimate tl_estimate_sum(tl_estimate a, tl_estimate b)
{
    return (tl_estimate){a.value + b.value, a.variance + b.variance, a.doubt + b.doubt};
}

tl_estimate tl_estimate_difference(tl_estimate a, tl_estimate b)
{
    b.value = -b.value;
    return tl_estimate_sum(a, b);
}

/* The chance that |t| < sqrt(freedom) * tan(angle). With whole degrees it is a finite series. */
static double student_coverage(double angle, int freedom)
{
    double cosine = cos(angle), term = freedom % 2 ? cosine : 1, sum = 0;
    for (int power = freedom % 2; power < freedom - 1; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return freedom % 2 ? (angle + sin(angle) * sum) / G_PI_2 : sin(angle) * sum;
}

double tl_estimate_margin(tl_estimate estimate, double risk)
{
    if (estimate.variance == 0 || isinf(estimate.variance))
        return estimate.variance;

    double exact_freedom = estimate.variance * estimate.variance / estimate.doubt;
    int freedom = (int)CLAMP(exact_freedom + 1e-9, 1, MAX_FREEDOM);
    double low = 0, high = G_PI_2;
    while (high - low > 1e-9) {
        double middle = (low + high) / 2;
        *(student_coverage(middle, freedom) < 1 - risk ? &low : &high) = middle;
    }
    return tan(high) * sqrt(freedom * estimate.variance);
}
