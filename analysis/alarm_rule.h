/* What a trigger looks for, and what it saves. The command line and the daemon's config file set
 * it through the same keys. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Times are nanoseconds. What is not asked for is 0, NULL or false; a threshold is then NaN. */
typedef struct {
    char *span; /* a glob */
    bool step;
    int64_t over;
    double over_median;
    int64_t no_step_for;
    char *counter; /* a glob */
    double above, below;
    int64_t period; /* in which a delta counter's growth is judged; it has no key */
    bool on_call;

    int64_t before, after, cooldown;
    uint64_t max;
} tl_alarm_rule;

typedef struct {
    const char *key, *help;
    const char *value_name; /* NULL for a switch */
} tl_alarm_rule_key;

/* Ends with a NULL key. */
extern const tl_alarm_rule_key tl_alarm_rule_keys[];

/* With the defaults, and no condition. */
tl_alarm_rule tl_alarm_rule_new(void);
void tl_alarm_rule_clear(tl_alarm_rule *rule);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tl_alarm_rule, tl_alarm_rule_clear)

bool tl_alarm_rule_set(tl_alarm_rule *rule, const char *key, const char *value, GError **error);
/* Whether what has been set makes one condition. */
bool tl_alarm_rule_check(const tl_alarm_rule *rule, GError **error);

/* The condition in words: "span 'decode' over 100 ms". */
char *tl_alarm_rule_describe(const tl_alarm_rule *rule);
