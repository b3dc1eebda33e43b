#include "analysis/diff_rule.h"

#include "analysis/demangle.h"
#include "analysis/summary.h"
#include "capture/error.h"

#include <fnmatch.h>

tl_rule *tl_rule_parse(const char *text, GError **error)
{
    /* The glob runs to the last '>', since C++ names have their own. */
    g_autoptr(GRegex) syntax =
        g_regex_new("^ *(?|(step|mean|all|op|new)()|(op):(.+?)) *> *\\+?(\\d+(?:\\.\\d+)?) *% *$",
                    G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) parts = g_regex_split(syntax, text, 0);
    if (g_strv_length(parts) < 4) {
        tl_fail(error, "'%s' is not a rule, such as 'step>5%%', 'op>5%%' or 'op:GLOB>10%%'", text);
        return NULL;
    }

    static const char *const subjects[] = {[TL_RULE_STEP] = "step",
                                           [TL_RULE_MEAN] = "mean",
                                           [TL_RULE_ALL] = "all",
                                           [TL_RULE_OP] = "op",
                                           [TL_RULE_NEW] = "new"};
    tl_rule rule = {g_utf8_make_valid(text, -1), .glob = *parts[2] ? g_strdup(parts[2]) : NULL,
                    g_ascii_strtod(parts[3], NULL) / 100};
    while (strcmp(subjects[rule.subject], parts[1]) != 0)
        rule.subject++;
    return g_memdup2(&rule, sizeof rule);
}

void tl_rule_free(tl_rule *rule)
{
    g_free(rule->text);
    g_free(rule->glob);
    g_free(rule);
}

typedef struct {
    const tl_rule *rule;
    GArray *breaches;
    bool has_matched, has_judged;
} inspection;

static void add_breach(inspection *self, const char *name, double amount)
{
    g_array_append_vals(self->breaches, &(tl_breach){self->rule, name, amount}, 1);
}

static void inspect_change(inspection *self, const char *name, const tl_change *change)
{
    self->has_matched = true;
    self->has_judged |= change->verdict != TL_TOO_FEW && change->verdict < TL_NEW;
    if (tl_change_exceeds(change, self->rule->limit))
        add_breach(self, name, change->own);
}

static bool matches(const char *glob, const char *name)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

/* Waits follow the machine's load, so they count only if they are asked for by name. */
static bool covers(const tl_rule *rule, const tl_op_diff *op)
{
    if (!rule->glob)
        return tl_is_work(op->kind);
    g_autofree char *demangled = tl_demangle(op->name);
    return matches(rule->glob, op->name) || matches(rule->glob, demangled);
}

static void inspect_op(inspection *self, const tl_op_diff *op)
{
    if (self->rule->subject == TL_RULE_OP) {
        inspect_change(self, op->name, &op->change);
        return;
    }
    self->has_matched = self->has_judged = true;
    if (op->change.verdict == TL_NEW && op->share > self->rule->limit)
        add_breach(self, op->name, op->share);
}

bool tl_rule_check(const tl_rule *rule, const tl_diff *diff, GArray *breaches, GError **error)
{
    inspection self = {rule, breaches};

    if (rule->subject <= TL_RULE_MEAN && !diff->has_steps)
        return tl_fail(error, "the rule '%s' needs steps in both captures", rule->text);

    if (rule->subject == TL_RULE_STEP) {
        inspect_change(&self, "the step", &diff->step.change);
    } else if (rule->subject == TL_RULE_MEAN) {
        inspect_change(&self, "the mean step", &diff->mean_step);
    } else if (rule->subject == TL_RULE_ALL) {
        inspect_change(&self, "most host work", &diff->common[TL_ON_HOST]);
        inspect_change(&self, "most device work", &diff->common[TL_ON_DEVICE]);
    } else {
        for (guint i = 0; i < diff->ops->len; i++)
            if (covers(rule, &g_array_index(diff->ops, tl_op_diff, i)))
                inspect_op(&self, &g_array_index(diff->ops, tl_op_diff, i));
    }

    if (!self.has_matched)
        return tl_fail(error, "the rule '%s' matches no op", rule->text);
    return self.has_judged ||
           tl_fail(error, "the rule '%s' cannot be judged: a capture has too few samples",
                   rule->text);
}
