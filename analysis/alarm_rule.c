#include "analysis/alarm_rule.h"

#include "capture/error.h"
#include "capture/units.h"
#include "common/clock.h"

#include <math.h>

const tl_alarm_rule_key tl_alarm_rule_keys[] = {
    {"span", "When a span with such a name is slow", "GLOB"},
    {"step", "When a step is slow"},
    {"over", "Slow is longer than this", "DUR"},
    {"over-median", "Slow is longer than this multiple of its running median", "N"},
    {"no-step-for", "When no step has begun or ended for this long", "DUR"},
    {"counter", "When such a counter passes a threshold", "GLOB"},
    {"above", "The threshold, going up", "X"},
    {"below", "The threshold, going down", "X"},
    {"on-call", "When the program calls tapline_trigger()"},
    {"before", "Save this much from before (default: 5s)", "DUR"},
    {"after", "And this much from after (default: 1s)", "DUR"},
    {"cooldown", "Then rest this long (default: 1m)", "DUR"},
    {"max", "Save at most this many snapshots of a job (default: 10)", "N"},
    {0},
};

tl_alarm_rule tl_alarm_rule_new(void)
{
    return (tl_alarm_rule){.above = NAN,
                           .below = NAN,
                           .before = 5 * TL_SECOND,
                           .after = TL_SECOND,
                           .cooldown = 60 * TL_SECOND,
                           .max = 10};
}

void tl_alarm_rule_clear(tl_alarm_rule *rule)
{
    g_clear_pointer(&rule->span, g_free);
    g_clear_pointer(&rule->counter, g_free);
}

static bool set_glob(char **glob, const char *value, GError **error)
{
    g_free(*glob);
    *glob = g_strdup(value);
    return *value || tl_fail(error, "it is empty");
}

static bool set_switch(bool *is_on, const char *value, GError **error)
{
    *is_on = g_regex_match_simple("^(true|yes|on|1)$", value, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    return *is_on || tl_fail(error, "it takes 'yes', not '%s'", value);
}

static bool set_number(double *number, const char *value, const char *suffix, GError **error)
{
    char *end;
    *number = g_ascii_strtod(value, &end);
    return (end > value && isfinite(*number) && (!*end || strcmp(end, suffix) == 0)) ||
           tl_fail(error, "'%s' is not a number, such as 2.5", value);
}

static bool set_value(tl_alarm_rule *rule, const char *key, const char *value, GError **error)
{
    if (g_str_equal(key, "span"))
        return set_glob(&rule->span, value, error);
    if (g_str_equal(key, "counter"))
        return set_glob(&rule->counter, value, error);
    if (g_str_equal(key, "step"))
        return set_switch(&rule->step, value, error);
    if (g_str_equal(key, "on-call"))
        return set_switch(&rule->on_call, value, error);
    if (g_str_equal(key, "over"))
        return parse_duration(value, &rule->over, error);
    if (g_str_equal(key, "no-step-for"))
        return parse_duration(value, &rule->no_step_for, error);
    if (g_str_equal(key, "before"))
        return parse_duration_or_zero(value, &rule->before, error);
    if (g_str_equal(key, "after"))
        return parse_duration_or_zero(value, &rule->after, error);
    if (g_str_equal(key, "cooldown"))
        return parse_duration_or_zero(value, &rule->cooldown, error);
    if (g_str_equal(key, "above"))
        return set_number(&rule->above, value, "", error);
    if (g_str_equal(key, "below"))
        return set_number(&rule->below, value, "", error);
    if (g_str_equal(key, "over-median"))
        return set_number(&rule->over_median, value, "x", error) &&
               (rule->over_median > 1 || tl_fail(error, "it must be above 1"));
    if (g_str_equal(key, "max"))
        return g_ascii_string_to_unsigned(value, 10, 1, INT64_MAX, &rule->max, NULL) ||
               tl_fail(error, "'%s' is not a whole number above 0", value);
    return tl_fail(error, "a trigger has no such setting");
}

bool tl_alarm_rule_set(tl_alarm_rule *rule, const char *key, const char *value, GError **error)
{
    if (set_value(rule, key, value, error))
        return true;
    g_prefix_error(error, "%s: ", key);
    return false;
}

bool tl_alarm_rule_check(const tl_alarm_rule *rule, GError **error)
{
    int n_conditions =
        !!rule->span + rule->step + (rule->no_step_for > 0) + !!rule->counter + rule->on_call;
    bool has_limit = rule->over > 0 || rule->over_median > 0;
    bool has_threshold = !isnan(rule->above) || !isnan(rule->below);

    if (n_conditions != 1)
        return tl_fail(
            error, "a trigger needs exactly one of span, step, no-step-for, counter and on-call");
    if (has_limit != (rule->span || rule->step))
        return tl_fail(error, "span or step goes together with over or over-median");
    if (has_threshold != !!rule->counter)
        return tl_fail(error, "counter goes together with above or below");
    return true;
}

char *tl_alarm_rule_describe(const tl_alarm_rule *rule)
{
    GString *text = g_string_new(rule->step ? "step" : rule->on_call ? "a call" : "");
    if (rule->span || rule->counter)
        g_string_printf(text, "%s '%s'", rule->span ? "span" : "counter",
                        rule->span ? rule->span : rule->counter);
    if (rule->no_step_for > 0)
        g_string_printf(text, "no step for %s", duration_text(rule->no_step_for).text);
    if (rule->over > 0)
        g_string_append_printf(text, " over %s", duration_text(rule->over).text);
    if (rule->over_median > 0)
        g_string_append_printf(text, "%s over %g times its median", rule->over > 0 ? " and" : "",
                               rule->over_median);
    if (!isnan(rule->above))
        g_string_append_printf(text, " above %s", number_text(rule->above).text);
    if (!isnan(rule->below))
        g_string_append_printf(text, "%s below %s", isnan(rule->above) ? "" : " or",
                               number_text(rule->below).text);
    return g_string_free(text, false);
}
