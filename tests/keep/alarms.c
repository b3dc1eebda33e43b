/* What sets off a rule, in made-up time. */
#include "analysis/alarm.h"
#include "tests/capture/script.h"

SANDBOXED_SUITE(alarms);

typedef struct {
    script *made;
    uint32_t track;
    tl_alarm_rule rule;
    tl_alarm *alarm;
    GString *heard;
    bool is_deaf;
} bench;

static bool hear(void *context, const tl_incident *incident, int64_t noticed)
{
    bench *self = context;
    if (!self->is_deaf)
        g_string_append_printf(self->heard, "%s from %" PRId64 " at %" PRId64 "; ", incident->text,
                               incident->start, noticed);
    return !self->is_deaf;
}

static bench *bench_new(const char *settings)
{
    bench *self = g_new(bench, 1);
    *self = (bench){script_new(), .rule = tl_alarm_rule_new(), .heard = g_string_new(NULL)};
    self->track = script_thread(self->made, 1, 2, "");

    g_auto(GStrv) words = g_strsplit(settings, " ", 0);
    for (char **word = words; *word; word += 2)
        cr_assert(tl_alarm_rule_set(&self->rule, word[0], word[1], NULL));
    cr_assert(tl_alarm_rule_check(&self->rule, NULL));
    self->alarm = tl_alarm_new(&self->rule, self->made->source.catalog, hear, self);
    return self;
}

static void bench_free(bench *self)
{
    tl_alarm_free(self->alarm);
    tl_alarm_rule_clear(&self->rule);
    script_free(self->made);
    g_string_free(self->heard, true);
    g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bench, bench_free)

/* Plays what was added to the script since the last call, and looks at `now` unless that is 0. */
static void assert_hears(bench *self, int64_t now, const char *expected)
{
    for (tl_batch batch; self->made->source.next(&self->made->source, &batch);)
        tl_alarm_take(self->alarm, &batch);
    if (now)
        tl_alarm_check(self->alarm, now, INT64_MAX);
    assert_text(self->heard->str, expected);
    g_string_truncate(self->heard, 0);
}

Test(alarms, a_span_that_matches_is_slow_only_past_its_limit)
{
    g_autoptr(bench) on = bench_new("span re* over 100ns");
    script *made = on->made;
    SCRIPT(made, on->track, BEGIN(10, "read"), END(110), BEGIN(200, "write"), END(900),
           BEGIN(1000, "read"), END(1101));
    assert_hears(on, 2000, "read took over 100 ns from 1000 at 1101; ");
}

Test(alarms, a_span_that_does_not_end_is_told_once)
{
    g_autoptr(bench) on = bench_new("span read over 100ns");
    script *made = on->made;
    SCRIPT(made, on->track, BEGIN(10, "read"));
    assert_hears(on, 110, "");
    assert_hears(on, 111, "read took over 100 ns from 10 at 111; ");
    SCRIPT(made, on->track, END(500));
    assert_hears(on, 600, "");
}

Test(alarms, a_span_that_crosses_threads_counts_too)
{
    g_autoptr(bench) on = bench_new("span queued over 100ns");
    script *made = on->made;
    SCRIPT(made, on->track, BEGIN_AS(TL_KIND_ASYNC, 10, "queued"), DETACH(1));
    SCRIPT(made, script_thread(made, 1, 3, ""), ASYNC_END(300, 1));
    assert_hears(on, 0, "queued took over 100 ns from 10 at 300; ");
}

Test(alarms, each_name_has_its_own_median_which_follows_a_lasting_change)
{
    g_autoptr(bench) on = bench_new("span * over-median 3x");
    script *made = on->made;
    int64_t time = 0;
    for (int i = 0; i < 8; i++, time += 2000)
        SCRIPT(made, on->track, BEGIN(time + 1, "short"), END(time + 11), BEGIN(time + 20, "long"),
               END(time + 1020));
    SCRIPT(made, on->track, BEGIN(20000, "short"), END(20030), BEGIN(21000, "short"), END(21031));
    assert_hears(on, 0, "short took over 3 times its median of 10 ns from 21000 at 21031; ");

    for (time = 30000; time < 40000; time += 100)
        SCRIPT(made, on->track, BEGIN(time, "short"), END(time + 50));
    on->is_deaf = true;
    assert_hears(on, 0, "");
    on->is_deaf = false;
    SCRIPT(made, on->track, BEGIN(50000, "short"), END(50100));
    assert_hears(on, 0, "");
}

Test(alarms, with_two_limits_a_step_must_pass_both)
{
    g_autoptr(bench) on = bench_new("step yes over-median 2 over 100ns");
    for (int64_t i = 0; i < 8; i++)
        SCRIPT(on->made, on->track, STEP(100 * i + 1, i), STEP_END(100 * i + 11));
    SCRIPT(on->made, on->track, STEP(1000, 8), STEP_END(1090), STEP(2000, 9), STEP_END(2200));
    assert_hears(on, 0, "step 9 took over 100 ns from 2000 at 2200; ");
}

Test(alarms, a_hang_is_told_until_it_is_heard_and_again_after_progress)
{
    g_autoptr(bench) on = bench_new("no-step-for 100ns");
    assert_hears(on, 1000, "");
    SCRIPT(on->made, on->track, STEP(1000, 1), STEP_END(1010), STEP(1050, 2));
    assert_hears(on, 1150, "");
    on->is_deaf = true;
    assert_hears(on, 1151, "");
    on->is_deaf = false;
    assert_hears(on, 1160, "no step for 100 ns from 1050 at 1160; ");
    assert_hears(on, 1900, "");
    SCRIPT(on->made, on->track, STEP_END(2000));
    assert_hears(on, 2101, "no step for 100 ns from 2000 at 2101; ");
}

Test(alarms, steps_that_were_dropped_are_no_hang)
{
    g_autoptr(bench) on = bench_new("no-step-for 100ns");
    SCRIPT(on->made, on->track, STEP(10, 1), EVENT(LOSS, 50));
    assert_hears(on, 1000, "");
    assert_hears(on, 1100, "");
    assert_hears(on, 1101, "no step for 100 ns from 10 at 1101; ");
}

Test(alarms, a_counter_is_told_each_time_that_it_crosses)
{
    g_autoptr(bench) on = bench_new("counter depth above 10 below -2.5");
    uint32_t counter = script_counter(on->made, 0, "depth", false);
    ((tl_counter *)on->made->source.catalog->counters->pdata[counter])->is_absolute = true;
    const int64_t values[] = {10, 11, 12, 0, -3, -4};
    for (int64_t i = 0; i < 6; i++)
        script_sample(on->made, (tl_sample){i, {.integer = values[i]}, counter});
    assert_hears(on, 0,
                 "depth was 11, above 10 from 1 at 1; depth was -3, below -2.5 from 4 at 4; ");
}

Test(alarms, a_delta_counter_is_judged_by_whole_periods_however_it_is_sampled)
{
    g_autoptr(bench) on = bench_new("counter images above 150 below 50");
    uint32_t counter = script_counter(on->made, 0, "images", false);
    const int64_t samples[][2] = {
        {1000, 0},   {1010, 10},  {1100, 90}, /* the first, and one for a snapshot */
        {1400, 300},                          /* late */
        {1450, 80},  {1500, 80},              /* for a listener with a shorter period */
        {1600, 100}, {1700, 100}, {1701, 0},
    };
    on->rule.period = 100;
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        script_sample(on->made, (tl_sample){samples[i][0], {.integer = samples[i][1]}, counter});
        assert_hears(on, 0,
                     samples[i][0] == 1500 ? "images was 160, above 150 from 1500 at 1500; " : "");
    }
    script_sample(on->made, (tl_sample){1800, {.integer = 7}, counter});
    assert_hears(on, 0, "images was 7, below 50 from 1800 at 1800; ");
}
