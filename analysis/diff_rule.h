/* Limits on what may change: "step>5%", "mean>5%", "all>5%", "op>5%", "op:GLOB>5%" and "new>1%". */
#pragma once
#include "analysis/diff.h"

typedef enum {
    TL_RULE_STEP,
    TL_RULE_MEAN,
    TL_RULE_ALL,
    TL_RULE_OP,
    TL_RULE_NEW,
} tl_rule_subject;

typedef struct {
    char *text;
    tl_rule_subject subject;
    char *glob; /* or NULL */
    double limit;
} tl_rule;

typedef struct {
    const tl_rule *rule;
    const char *name;
    double amount; /* what is over the limit */
} tl_breach;

tl_rule *tl_rule_parse(const char *text, GError **error);
void tl_rule_free(tl_rule *rule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_rule, tl_rule_free)

/* Appends a tl_breach for each thing that trips it. Fails if it has nothing that it can judge. */
bool tl_rule_check(const tl_rule *rule, const tl_diff *diff, GArray *breaches, GError **error);
