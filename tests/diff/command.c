#include "tests/diff/synthetic.h"
#include "tests/support/recorder.h"

#include <unistd.h>

SANDBOXED_SUITE(diff);

static void save_pair(void)
{
    save_run("a.tap", &(run_plan){1, 200});
    save_run("b.tap", &(run_plan){2, 300, .slowdowns[4] = 0.2, .extra_op = "_Z3fooi\033[2J"});
}

Test(diff, a_rule_that_trips_exits_with_1_and_names_the_op)
{
    save_pair();
    assert_tapline(1, "'op>5%' tripped: op4 is", "diff", "a.tap", "b.tap", "--fail-if", "step>50%",
                   "--fail-if", "op>5%");
    assert_tapline(1, "op4 is", "diff", "a.tap", "b.tap", "--fail-if", "op:op[3-5] > 7.5 %");
    assert_tapline(0, "", "diff", "a.tap", "b.tap", "--fail-if", "op:op1*>5%");
    assert_tapline(0, "", "diff", "b.tap", "a.tap", "--fail-if", "op>5%", "--fail-if", "new>0%");
    assert_tapline(1, "is new", "diff", "a.tap", "b.tap", "--fail-if", "new>1%");
}

Test(diff, a_rule_that_cannot_be_judged_is_an_error)
{
    save_pair();
    save_run("stepless.tap", &(run_plan){3, 50, .hides_steps = true});
    assert_tapline(1, "matches no op", "diff", "a.tap", "b.tap", "--fail-if", "op:f<a<b>>>5%");
    assert_tapline(1, "too few samples", "diff", "a.tap", "b.tap", "--fail-if", "op:load>5%");
    assert_tapline(1, "too few samples", "diff", "a.tap", "b.tap", "--step", "5-6", "--fail-if",
                   "step>5%");
    assert_tapline(1, "needs steps", "diff", "a.tap", "stepless.tap", "--fail-if", "step>5%");
}

Test(diff, a_wrong_call_exits_with_2)
{
    static const char *const rules[] = {"",      "step",      "step>5", "op:>5%",
                                        "op<5%", "step:x>5%", "op>-5%", "\xff>5%"};
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        assert_tapline(2, "is not a rule", "diff", "a.tap", "b.tap", "--fail-if", rules[i]);
    assert_tapline(2, "two captures", "diff", "a.tap");
    assert_tapline(1, "No such file", "diff", "a.tap", "b.tap");
}

Test(diff, the_text_puts_what_changed_first_and_escapes_names)
{
    save_pair();
    g_autoptr(outcome) result = run_to_end(ARGV(TAPLINE, "diff", "a.tap", "b.tap"));
    assert_contains(result->out, "Ops: 2 changed");
    cr_assert(g_regex_match_simple("\nnew .*\\\\x1b\\[2J\nslower .* op4\n\nNo clear change",
                                   result->out, 0, 0),
              "%s", result->out);
}

Test(diff, filters_and_step_spans_apply_to_both)
{
    save_pair();
    g_autoptr(json_t) some =
        TAPLINE_JSON("diff", "a.tap", "b.tap", "--step", "10-109", "--name", "op4");
    const json_t *op = row_named(some, "ops", "op4");
    assert_equal(length_at(some, "ops"), 1);
    assert_equal(int_at(json_object_get(op, "a"), "count"), 100);
    assert_equal(int_at(json_object_get(op, "b"), "count"), 100);

    g_autoptr(json_t) by_span = TAPLINE_JSON("diff", "a.tap", "b.tap", "--step-span", "op4");
    assert_text(text_at(json_object_get(by_span, "step"), "verdict"), "slower");
    assert_text(text_at(row_named(by_span, "ops", "op1"), "per"), "call");
}

Test(diff, a_capture_that_is_cut_off_or_empty_is_compared_as_far_as_it_goes)
{
    save_pair();
    cr_assert(truncate("b.tap", 200) == 0);
    g_autoptr(outcome) result = run_to_end(ARGV(TAPLINE, "diff", "a.tap", "b.tap"));
    assert_outcome(result, 0, "");
    assert_contains(result->out, "! Incomplete");
    assert_contains(result->out, "Ops: 0 changed");

    g_autoptr(json_t) empty = TAPLINE_JSON("diff", "b.tap", "b.tap");
    assert_equal(length_at(empty, "ops"), 0);
    assert_equal(length_at(json_object_get(empty, "a"), "caveats"), 1);
}
