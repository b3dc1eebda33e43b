/* Watches one process's events for what a rule describes. Times are nanoseconds. */
#pragma once
#include "analysis/alarm_rule.h"
#include "capture/catalog.h"

typedef struct tl_alarm tl_alarm;

/* The incident lives for the call. `noticed` is when it became one. If the handler returns false,
 * it is told again for as long as the incident lasts. */
typedef bool tl_alarm_handler(void *context, const tl_incident *incident, int64_t noticed);

/* Borrows `rule` and `catalog`. Every sample that it is given counts for a rule on counters. */
tl_alarm *tl_alarm_new(const tl_alarm_rule *rule, const tl_catalog *catalog,
                       tl_alarm_handler *handler, void *context);
void tl_alarm_free(tl_alarm *alarm);

void tl_alarm_take(tl_alarm *alarm, const tl_batch *batch);

/* Looks for what no event will tell: a span that does not end, or a step that does not come. All
 * that happened before `now` must have been taken. Until its first step, a process counts as hung
 * from `steps_due_since`, which may be INT64_MAX. */
void tl_alarm_check(tl_alarm *alarm, int64_t now, int64_t steps_due_since);
bool tl_alarm_has_seen_steps(const tl_alarm *alarm);

/* How long a span or step may have run before it is found slow. With medians, that can grow. */
int64_t tl_alarm_longest_limit(const tl_alarm *alarm);
