/* The small pieces under the analyses, against slow and obvious versions of themselves. */
#include "analysis/demangle.h"
#include "analysis/histogram.h"
#include "analysis/intervals.h"
#include "tests/support/check.h"

#include <math.h>
#include <stdlib.h>

static int compare_values(const void *a, const void *b)
{
    return TL_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

Test(parts, percentiles_are_within_one_percent_at_every_scale)
{
    enum {
        PER_PERCENT = 10,
        COUNT = 100 * PER_PERCENT
    };
    for (guint32 round = 0; round < 60; round++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(round);
        tl_histogram histogram = {0};
        int64_t values[COUNT];

        for (size_t i = 0; i < COUNT; i++) {
            values[i] = (int64_t)exp2(g_rand_double_range(random, round / 2.0, round + 2));
            tl_histogram_add(&histogram, values[i]);
        }
        qsort(values, COUNT, sizeof *values, compare_values);

        for (int percent = 1; percent <= 100; percent++) {
            double truth = (double)values[percent * PER_PERCENT - 1];
            double found = (double)tl_histogram_percentile(&histogram, (percent - 1e-9) / 100);
            cr_assert_leq(fabs(found - truth), truth / 100, "round %u, p%d", round, percent);
        }
        assert_equal(histogram.min, values[0]);
        assert_equal(histogram.max, values[COUNT - 1]);
        tl_histogram_clear(&histogram);
    }
}

enum {
    LINE = 300
};

static GArray *random_set(GRand *random, bool covered[static LINE])
{
    GArray *set = tl_intervals_new();
    for (int count = g_rand_int_range(random, 0, 20); count > 0; count--) {
        int start = g_rand_int_range(random, 0, LINE - 30),
            length = g_rand_int_range(random, 0, 30);
        tl_intervals_add(set, start, start + length);
        memset(covered + start, true, (size_t)length);
    }
    tl_intervals_seal(set);
    return set;
}

Test(parts, sets_of_intervals_measure_what_a_bitmap_does)
{
    for (guint32 round = 0; round < 300; round++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(round);
        bool in_a[LINE] = {0}, in_b[LINE] = {0};
        g_autoptr(GArray) a = random_set(random, in_a), b = random_set(random, in_b),
                          part = tl_intervals_new();
        int from = g_rand_int_range(random, 0, LINE), to = g_rand_int_range(random, from, LINE);

        int64_t length = 0, overlap = 0, within = 0;
        for (int at = 0; at < LINE; at++) {
            length += in_a[at];
            overlap += in_a[at] && in_b[at];
            within += in_a[at] && at >= from && at < to;
        }
        tl_intervals_add_within(part, from, to, a);
        tl_intervals_seal(part);

        assert_equal(tl_intervals_length(a), length);
        assert_equal(tl_intervals_overlap(a, b), overlap);
        assert_equal(tl_intervals_within(a, from, to), within);
        assert_equal(tl_intervals_length(part), within);
    }
}

static void assert_shortens(const char *name, size_t width, const char *expected)
{
    g_autofree char *text = tl_short_name(name, width);
    assert_text(text, expected);
}

Test(parts, a_name_loses_what_says_least_first)
{
    const char *kernel = "void at::native::(anonymous namespace)::fill<4, at::Add<std::pair<int, "
                         "int>>>(int, char**)";

    assert_shortens(kernel, 200, kernel);
    assert_shortens(kernel, 60, "at::native::fill<4, at::Add<std::pair<int, int>>>");
    assert_shortens(kernel, 30, "fill<4, Add<pair<int, int>>>");
    assert_shortens(kernel, 20, "fill<4, Add<pair<>>>");
    assert_shortens(kernel, 15, "fill<4, Add<>>");
    assert_shortens(kernel, 9, "fill...>>");
    assert_shortens("_ZN2at4reluEPf", 40, "at::relu(float*)");
    assert_shortens("_Zbroken", 40, "_Zbroken");
    assert_shortens("aten::native_batch_norm_backward", 21, "aten::native...ckward");
    assert_shortens("größenordnungsmäßig", 9, "größ...ig");
}

Test(parts, any_name_is_cut_to_its_width_and_stays_valid)
{
    static const char *const pieces[] = {"<", ">", "(",     ")",  "::",  "a",
                                         "é", " ", "void ", "_Z", "\xFF"};
    for (guint32 round = 0; round < 3000; round++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(round);
        g_autoptr(GString) name = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 40); count > 0; count--)
            g_string_append(name, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);

        int width = g_rand_int_range(random, 5, 30);
        g_autofree char *text = tl_short_name(name->str, (size_t)width);
        cr_assert(g_utf8_validate(text, -1, NULL) && g_utf8_strlen(text, -1) <= width, "%s", text);
    }
}
