#include "analysis/diff_rule.h"
#include "analysis/diff_statistics.h"
#include "tests/diff/synthetic.h"
#include "tests/support/check.h"

#include <math.h>

#define assert_near(actual, expected, tolerance)                                                   \
    cr_assert(fabs((actual) - (expected)) <= (tolerance), #actual " is %g", (double)(actual))

enum {
    N_TRIALS = 200
};

TestSuite(diff_method, .timeout = TEST_TIMEOUT);

static const tl_op_diff *op_named(const comparison *runs, const char *name)
{
    for (guint i = 0; i < runs->diff->ops->len; i++)
        if (strcmp(g_array_index(runs->diff->ops, tl_op_diff, i).name, name) == 0)
            return &g_array_index(runs->diff->ops, tl_op_diff, i);
    cr_assert_fail("there is no op %s", name);
    abort();
}

static guint count_breaches(const comparison *runs, const char *text)
{
    g_autoptr(tl_rule) rule = tl_rule_parse(text, NULL);
    g_autoptr(GArray) breaches = g_array_new(false, false, sizeof(tl_breach));
    cr_assert(tl_rule_check(rule, runs->diff, breaches, NULL));
    return breaches->len;
}

static guint count_changed(const comparison *runs)
{
    guint count = 0;
    for (guint i = 0; i < runs->diff->ops->len; i++)
        count += tl_verdict_is_change(g_array_index(runs->diff->ops, tl_op_diff, i).change.verdict);
    return count;
}

Test(diff_method, two_runs_of_the_same_code_pass_whatever_their_lengths)
{
    static const int lengths[][2] = {{200, 200}, {60, 400}, {400, 25}, {8, 8}, {5, 100}};
    int n_alarms = 0, n_step_alarms = 0;

    for (uint32_t trial = 0; trial < N_TRIALS; trial++) {
        const int *n_steps = lengths[trial % G_N_ELEMENTS(lengths)];
        bool hides_steps = trial % 4 == 0;
        g_autoptr(comparison) runs =
            compare_runs(&(run_plan){2 * trial, n_steps[0], hides_steps},
                         &(run_plan){2 * trial + 1, n_steps[1], hides_steps});
        n_alarms += count_changed(runs) > 0;
        n_step_alarms += !hides_steps && count_breaches(runs, "step>10%") > 0;
    }
    cr_log_info("false alarms: %d by op, %d by step", n_alarms, n_step_alarms);
    cr_assert(n_alarms <= N_TRIALS * 2 / 100, "%d false alarms", n_alarms);
    cr_assert(n_step_alarms <= N_TRIALS / 100, "%d false alarms", n_step_alarms);
}

/* Returns how often it is named. */
static int slow_each_op_by_a_tenth(bool is_quiet)
{
    int n_named = 0, n_wrong = 0, n_covered = 0;

    for (uint32_t trial = 0; trial < N_TRIALS; trial++) {
        run_plan slowed = {2 * trial + 1, 400, .is_quiet = is_quiet};
        slowed.slowdowns[trial % N_OPS] = 0.1;
        g_autoptr(comparison) runs =
            compare_runs(&(run_plan){2 * trial, 300, .is_quiet = is_quiet}, &slowed);
        g_autofree char *name = g_strdup_printf("op%u", trial % N_OPS);
        const tl_change *change = &op_named(runs, name)->change;

        n_named += change->verdict == TL_SLOWER;
        n_wrong += count_changed(runs) > (change->verdict == TL_SLOWER);
        n_covered += change->low < 0.1 && change->high > 0.1;
    }
    cr_log_info("named: %d, wrong: %d, covered: %d", n_named, n_wrong, n_covered);
    cr_assert(n_wrong <= N_TRIALS * 2 / 100, "another was named %d times", n_wrong);
    cr_assert(n_covered >= N_TRIALS * 98 / 100, "the interval held it %d times", n_covered);
    return n_named;
}

Test(diff_method, an_op_made_a_tenth_slower_is_named_and_no_other)
{
    cr_assert_geq(slow_each_op_by_a_tenth(true), N_TRIALS * 98 / 100);
}

Test(diff_method, on_a_noisy_machine_it_is_still_named_most_times)
{
    cr_assert_geq(slow_each_op_by_a_tenth(false), N_TRIALS * 80 / 100);
}

Test(diff_method, a_slower_machine_is_told_from_a_slower_op)
{
    g_autoptr(comparison) runs = compare_runs(
        &(run_plan){1, 300}, &(run_plan){2, 300, .slowdown = 0.25, .slowdowns[7] = 0.15});

    assert_equal(runs->diff->common[TL_ON_HOST].verdict, TL_SLOWER);
    assert_equal(count_changed(runs), 1);
    assert_near(op_named(runs, "op7")->change.own, 0.15, 0.04);
    assert_equal(count_breaches(runs, "all>10%"), 1);
    assert_equal(count_breaches(runs, "step>10%"), 1);
    assert_equal(count_breaches(runs, "op>5%"), 1);
    assert_equal(count_breaches(runs, "op>25%"), 0);
}

Test(diff_method, an_op_that_stays_as_it_was_while_the_rest_speed_up_is_not_slower)
{
    g_autoptr(comparison) runs =
        compare_runs(&(run_plan){3, 300}, &(run_plan){3, 300, .slowdown = -0.5, .slowdowns[7] = 1});
    assert_equal(count_changed(runs), 0);
    assert_equal(runs->diff->step.change.verdict, TL_FASTER);
}

Test(diff_method, more_calls_and_new_and_vanished_ops_come_by_their_effect)
{
    g_autoptr(comparison) runs =
        compare_runs(&(run_plan){1, 100, .extra_op = "old"},
                     &(run_plan){2, 250, .extra_calls = {[1] = 1, [13] = 1}, .extra_op = "young"});
    const tl_op_diff *ops = (const tl_op_diff *)runs->diff->ops->data;

    assert_equal(count_changed(runs), 4);
    assert_text(ops[0].name, "op1");
    assert_near(ops[0].b.calls_per_step, 2, 0);
    assert_near(ops[0].effect, 8e5, 1.5e5);
    assert_text(ops[3].name, "op13");
    assert_equal(op_named(runs, "old")->change.verdict, TL_GONE);
    assert_equal(op_named(runs, "young")->change.verdict, TL_NEW);
    assert_equal(op_named(runs, "load")->change.verdict, TL_TOO_FEW);
    assert_equal(count_breaches(runs, "new>1%"), 1);
    assert_equal(count_breaches(runs, "new>10%"), 0);
}

Test(diff_method, a_pause_in_some_steps_shows_in_the_mean)
{
    g_autoptr(comparison) runs =
        compare_runs(&(run_plan){1, 300}, &(run_plan){2, 300, .pause = 40000000});
    assert_equal(count_breaches(runs, "step>10%"), 0);
    assert_equal(count_breaches(runs, "mean>10%"), 1);
}

Test(diff_method, margins_match_the_tables_of_students_t)
{
    static const double table[][3] = {{1, 0.05, 12.706},
                                      {2, 0.01, 9.925},
                                      {5, 0.05, 2.571},
                                      {10, 0.001, 4.587},
                                      {30, 0.01, 2.75}};
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        assert_near(tl_estimate_margin((tl_estimate){0, 1, 1 / table[i][0]}, table[i][1]),
                    table[i][2], 0.001);
}

Test(diff_method, a_series_is_bounded_and_the_same_in_any_order)
{
    enum {
        N_POSITIONS = 50021, /* a prime, so that any stride visits all */
    };
    tl_series forwards = {0}, shuffled = {0};
    for (uint64_t i = 0; i < 2 * N_POSITIONS; i++) {
        uint64_t position = i * 7919 % N_POSITIONS;
        tl_series_add(&forwards, i / 2, (int64_t)(i / 2 + 1) * 1000);
        tl_series_add(&shuffled, position, (int64_t)(position + 1) * 1000);
    }

    tl_batches a = tl_series_batches(&forwards, 0.5), b = tl_series_batches(&shuffled, 0.5);
    cr_assert(forwards.slots->len <= 1024);
    assert_equal(tl_series_grain(&shuffled), 2 * 1000);
    for (size_t i = 0; i < TL_MAX_BATCHES; i++) {
        assert_near(a.values[i], b.values[i], 0);
        assert_near(exp(a.values[i]) / 1000, ((double)i + 0.5) * N_POSITIONS / TL_MAX_BATCHES, 200);
    }
    tl_series_clear(&forwards);
    tl_series_clear(&shuffled);
}
