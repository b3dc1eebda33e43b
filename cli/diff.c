#include "analysis/demangle.h"
#include "analysis/diff_rule.h"
#include "capture/printable.h"
#include "capture/units.h"
#include "cli/input.h"
#include "cli/message.h"
#include "cli/rows.h"

#include <math.h>

enum {
    NAME_WIDTH = 60
};

typedef struct {
    const char *label, *path;
    input *capture;
    const tl_profile *profile;
} side;

static int limit = 15;
static char **rule_texts;

static const GOptionEntry own_options[] = {
    {"fail-if", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &rule_texts,
     "Exit with 1 if this holds beyond the noise; may be repeated", "RULE"},
    {"limit", 'n', 0, G_OPTION_ARG_INT, &limit,
     "Rows in each table; 0 is all (default: 15). JSON has all", "N"},
    {0},
};

static const char *const place_names[] = {[TL_ON_HOST] = "host", [TL_ON_DEVICE] = "device"};

static json_t *percent(double fraction)
{
    return json_number_or_null(100 * fraction);
}

static json_t *change_row(const tl_change *change)
{
    return json_pack("{ss so so so so}", "verdict", tl_verdict_name(change->verdict),
                     "change_percent", percent(change->raw), "own_percent", percent(change->own),
                     "low_percent", percent(change->low), "high_percent", percent(change->high));
}

static json_t *op_side_row(const tl_diff_side *op)
{
    return json_pack("{sI so so so}", "count", (json_int_t)op->calls, "calls_per_step",
                     json_number_or_null(op->calls_per_step), "undisturbed_ns",
                     json_number_or_null(op->undisturbed), "mean_ns",
                     json_number_or_null(op->mean));
}

static json_t *add_comparison(json_t *row, const tl_op_diff *op)
{
    json_object_update_new(row, change_row(&op->change));
    json_object_update_new(row,
                           json_pack("{so so so}", "effect_ns", json_number_or_null(op->effect),
                                     "a", op_side_row(&op->a), "b", op_side_row(&op->b)));
    return row;
}

static json_t *op_row(const tl_op_diff *op)
{
    return add_comparison(
        json_pack("{ss ss ss so}", "name", op->name, "kind", tl_span_kind_name(op->kind), "per",
                  op->is_per_step ? "step" : "call", "share_percent", percent(op->share)),
        op);
}

static json_t *side_row(const side *self)
{
    const tl_source *source = self->capture->source;
    g_autoptr(GPtrArray) caveats = list_caveats(source, &self->profile->totals);
    json_t *row = totals_row(source, &self->profile->totals), *texts = json_array();

    for (guint i = 0; i < caveats->len; i++)
        json_array_append_new(texts, json_text_or_null(caveats->pdata[i]));
    json_object_update_new(
        row, json_pack("{so so}", "path", json_text_or_null(self->path), "caveats", texts));
    return row;
}

static void print_as_json(const tl_diff *diff, const side sides[2], const GArray *breaches)
{
    json_printer printer = {0};
    json_print_member(&printer, "a", side_row(&sides[0]));
    json_print_member(&printer, "b", side_row(&sides[1]));
    json_print_member(&printer, "step",
                      diff->has_steps ? add_comparison(json_object(), &diff->step) : json_null());
    json_print_member(&printer, "mean_step",
                      diff->has_steps ? change_row(&diff->mean_step) : json_null());
    for (tl_place place = 0; place < TL_PLACE_COUNT; place++)
        json_print_member(&printer, place_names[place], change_row(&diff->common[place]));

    json_print_array(&printer, "ops");
    for (guint i = 0; i < diff->ops->len; i++)
        json_print_row(&printer, op_row(&g_array_index(diff->ops, tl_op_diff, i)));

    json_print_array(&printer, "tripped");
    for (guint i = 0; i < breaches->len; i++) {
        const tl_breach *breach = &g_array_index(breaches, tl_breach, i);
        json_print_row(&printer, json_pack("{ss ss so}", "rule", breach->rule->text, "name",
                                           breach->name, "percent", percent(breach->amount)));
    }
    json_print_end(&printer);
}

/* Empty for what is unknown. */
static short_text change_text(double fraction)
{
    short_text result = {""};
    if (fraction >= 999)
        g_strlcpy(result.text, ">1000x", sizeof result.text);
    else if (fraction >= 9)
        g_snprintf(result.text, sizeof result.text, "%.0fx", fraction + 1);
    else if (!isnan(fraction))
        g_snprintf(result.text, sizeof result.text, "%+.1f%%", 100 * fraction);
    return result;
}

static short_text interval_text(const tl_change *change)
{
    short_text result = {""};
    if (!isnan(change->low))
        g_snprintf(result.text, sizeof result.text, "%s to %s", change_text(change->low).text,
                   change_text(change->high).text);
    return result;
}

static json_t *calls_cell(const tl_diff *diff, const tl_op_diff *op)
{
    short_text a = number_text(diff->has_steps ? op->a.calls_per_step : (double)op->a.calls);
    short_text b = number_text(diff->has_steps ? op->b.calls_per_step : (double)op->b.calls);
    return strcmp(a.text, b.text) == 0 ? json_string(a.text)
                                       : json_sprintf("%s -> %s", a.text, b.text);
}

static json_t *table_row(const tl_diff *diff, const tl_op_diff *op)
{
    return json_pack(
        "{ss so so so so so so so so ss* ss}", "verdict", tl_verdict_name(op->change.verdict),
        "effect", json_number_or_null(op->effect), "a", json_number_or_null(op->a.undisturbed), "b",
        json_number_or_null(op->b.undisturbed), "change",
        json_text_or_null(change_text(op->change.raw).text), "own",
        json_text_or_null(interval_text(&op->change).text), "mean",
        json_text_or_null(change_text(op->b.mean / op->a.mean - 1).text), "calls",
        calls_cell(diff, op), "per",
        json_text_or_null(diff->has_steps && !op->is_per_step ? "call" : NULL), "kind",
        op->kind == TL_KIND_HOST ? NULL : tl_span_kind_name(op->kind), "name", op->name);
}

static void print_ops(const tl_diff *diff, const char *title, guint first, guint end)
{
    guint shown = limit > 0 ? MIN(end - first, (guint)limit) : end - first;
    if (shown == 0)
        return;

    g_autoptr(json_t) rows = json_array();
    for (guint i = first; i < first + shown; i++)
        json_array_append_new(rows, table_row(diff, &g_array_index(diff->ops, tl_op_diff, i)));

    printf("\n%s (self time in an undisturbed %s)\n", title, diff->has_steps ? "step" : "call");
    print_table((column[]){{"verdict", "VERDICT", CELL_TEXT},
                           {"effect", "EFFECT", CELL_DURATION},
                           {"a", "A", CELL_DURATION},
                           {"b", "B", CELL_DURATION},
                           {"change", "CHANGE", CELL_TEXT},
                           {"own", "OWN CHANGE", CELL_TEXT},
                           {"mean", "MEAN", CELL_TEXT},
                           {"calls", diff->has_steps ? "CALLS/STEP" : "CALLS", CELL_TEXT},
                           {"per", "PER", CELL_TEXT},
                           {"kind", "KIND", CELL_TEXT},
                           {"name", "NAME", CELL_NAME},
                           {0}},
                rows);
    if (first + shown < end)
        printf("and %s more; --limit 0 shows all\n", count_text(end - first - shown).text);
}

static void print_side(const side *self)
{
    const tl_totals *totals = &self->profile->totals;
    g_autofree char *path = tl_printable(self->path);
    printf("%s: %s, %s %s and %s %s in %s\n", self->label, path, count_text(totals->spans).text,
           plural(totals->spans, "span", "spans"), count_text(totals->steps).text,
           plural(totals->steps, "step", "steps"),
           duration_text(llround(self->profile->duration)).text);
    print_caveats(self->capture->source, totals);
}

static void print_step(const char *title, double a, double b, const tl_change *change)
{
    static const char *const findings[] = {
        [TL_SAME] = "no clear change",
        [TL_UNCLEAR] = "too noisy to tell",
        [TL_TOO_FEW] = "too few steps to tell",
        [TL_SLOWER] = "slower",
        [TL_FASTER] = "faster",
    };
    printf("%-17s %s -> %s, %s", title, duration_text(llround(a)).text,
           duration_text(llround(b)).text, change_text(change->raw).text);
    if (change->verdict != TL_TOO_FEW)
        printf(" (%s)", interval_text(change).text);
    printf(": %s\n", findings[change->verdict]);
}

static void print_common(const tl_change *common, const char *place)
{
    if (common->verdict == TL_TOO_FEW)
        return;
    printf("Most %s ops moved together by %s (%s). OWN CHANGE leaves that out.\n", place,
           change_text(common->raw).text, interval_text(common).text);
    if (tl_verdict_is_change(common->verdict))
        puts("  The cause is something that they share, such as the machine or the build.");
}

static void print_as_text(const tl_diff *diff, const side sides[2])
{
    guint n_changed = 0, n_unclear = 0, n_too_few = 0;
    for (guint i = 0; i < diff->ops->len; i++) {
        tl_verdict verdict = g_array_index(diff->ops, tl_op_diff, i).change.verdict;
        n_changed += tl_verdict_is_change(verdict);
        n_unclear += verdict == TL_UNCLEAR;
        n_too_few += verdict == TL_TOO_FEW;
    }

    clear_progress();
    print_side(&sides[0]);
    print_side(&sides[1]);
    putchar('\n');
    if (diff->has_steps) {
        const tl_op_diff *step = &diff->step;
        print_step("Undisturbed step:", step->a.undisturbed, step->b.undisturbed, &step->change);
        print_step("Mean step:", step->a.mean, step->b.mean, &diff->mean_step);
    } else {
        puts("Ops are compared by the call, since a capture has no steps; see --step-span.");
    }
    for (tl_place place = 0; place < TL_PLACE_COUNT; place++)
        print_common(&diff->common[place], place_names[place]);
    printf("Ops: %u changed, %u the same, %u too noisy to tell, %u with too few samples.\n",
           n_changed, diff->ops->len - n_changed - n_unclear - n_too_few, n_unclear, n_too_few);

    print_ops(diff, "Changed", 0, n_changed);
    print_ops(diff, "No clear change", n_changed, diff->ops->len);
}

static void say_breach(const tl_breach *breach)
{
    g_autofree char *name = tl_short_name(breach->name, NAME_WIDTH);
    say(breach->rule->subject == TL_RULE_NEW ? "'%s' tripped: %s is new, and %.1f%% of the work"
                                             : "'%s' tripped: %s is %.1f%% slower",
        breach->rule->text, name, 100 * breach->amount);
}

static int compare(side sides[2], const GPtrArray *rules, const options *given)
{
    g_autoptr(tl_diff) diff = tl_diff_new(sides[0].capture->source, sides[1].capture->source);
    g_autoptr(GArray) breaches = g_array_new(false, false, sizeof(tl_breach));
    g_autoptr(GPtrArray) errors = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    sides[0].profile = diff->a;
    sides[1].profile = diff->b;
    if (!input_has_matched(sides[0].capture, given, &diff->a->totals) ||
        !input_has_matched(sides[1].capture, given, &diff->b->totals))
        return EXIT_FAILURE;

    for (guint i = 0; i < rules->len; i++) {
        GError *error = NULL;
        if (!tl_rule_check(rules->pdata[i], diff, breaches, &error))
            g_ptr_array_add(errors, error);
    }

    if (given->json)
        print_as_json(diff, sides, breaches);
    else
        print_as_text(diff, sides);

    fflush(stdout); /* so that in a log the reasons come last */
    for (guint i = 0; i < breaches->len; i++)
        say_breach(&g_array_index(breaches, tl_breach, i));
    for (guint i = 0; i < errors->len; i++)
        fail_with(errors->pdata[i]);
    return breaches->len + errors->len > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_diff(int argc, char **argv)
{
    const options *given = parse_options(&diff_command, argc, argv, WITH_FILTER, own_options);
    if (given->n_arguments < 2)
        exit_with_usage(&diff_command, "diff needs two captures");
    expect_arguments(&diff_command, given, 2, 2);
    if (limit < 0)
        exit_with_usage(&diff_command, "--limit cannot be negative");

    g_autoptr(GPtrArray) rules = g_ptr_array_new_with_free_func((GDestroyNotify)tl_rule_free);
    for (char **text = rule_texts; text && *text; text++) {
        g_autoptr(GError) error = NULL;
        tl_rule *rule = tl_rule_parse(*text, &error);
        if (!rule)
            exit_with_usage(&diff_command, "%s", error->message);
        g_ptr_array_add(rules, rule);
    }

    g_autoptr(input) a = input_open(given->arguments[0], given);
    g_autoptr(input) b = a ? input_open(given->arguments[1], given) : NULL;
    if (!b)
        return EXIT_FAILURE;
    input_need_index(a);
    input_need_index(b);
    return compare((side[]){{"A", given->arguments[0], a}, {"B", given->arguments[1], b}}, rules,
                   given);
}

const command diff_command = {
    "diff",
    "A B [--fail-if RULE]",
    "Show what changed from one capture to another, beyond the noise",
    "Rules:\n"
    "  step>5%      an undisturbed step is that much slower\n"
    "  mean>5%      the mean step is, which also follows the machine's load\n"
    "  op>5%        an op is that much slower, beyond what most ops did\n"
    "  op:GLOB>5%   the same, for the ops with such a name\n"
    "  all>5%       most ops are that much slower together\n"
    "  new>1%       an op that only B has is that much of its work\n"
    "A rule that matches nothing, or has too few samples, fails too.",
    "  tapline diff before.tap after.tap\n"
    "  tapline diff main.tap branch.tap --fail-if 'step>5%' --fail-if 'op:aten::*>10%'\n"
    "  tapline diff old.json.gz new.json.gz --step-span 'forward*' --from 2s\n",
    run_diff,
};
