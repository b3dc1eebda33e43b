/* When a rule's incidents are saved: after its `after`, with rests between, and not too many.
 * Each job has its own rests and count, so a noisy one does not use up another's. */
#pragma once
#include "analysis/alarm_rule.h"
#include "capture/catalog.h"

typedef struct trigger trigger;

/* `subject` is what trigger_fire() was given. */
typedef void trigger_saver(void *context, uint64_t subject, const tl_incident *incident);

/* Borrows `rule`. */
trigger *trigger_new(const tl_alarm_rule *rule, trigger_saver *save, void *context);
/* Saves what is still waiting. */
void trigger_free(trigger *self);

/* False if it is resting, or has had enough of that job. */
bool trigger_fire(trigger *self, const char *job, uint64_t subject, const tl_incident *incident,
                  int64_t noticed);
void trigger_save_what_is_due(trigger *self, int64_t now);

uint64_t trigger_count(const trigger *self);
