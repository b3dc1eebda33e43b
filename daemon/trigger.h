/* When a rule's incidents are saved: after its `after`, with rests between, and not too many.
 * Each job has its own rests and count, so a noisy one does not use up another's. */
#pragma once
#include "analysis/alarm_rule.h"
#include "capture/catalog.h"
#include "daemon/charge.h"

typedef struct trigger trigger;

typedef struct {
    tl_incident *incident;
    uint64_t subject;
    int64_t due;
    charge unsaved;
} firing;

/* It frees the firing once that is saved. Until then it counts against its user. */
typedef void trigger_saver(void *context, firing *fired);
void firing_free(firing *self);

/* Borrows `rule`. */
trigger *trigger_new(const tl_alarm_rule *rule, trigger_saver *save, void *context);
/* Saves what is still waiting. */
void trigger_free(trigger *self);

/* False if it is resting, has had enough of that job, or the user has too many still to save. */
bool trigger_fire(trigger *self, const char *job, uint64_t subject, uid_t user,
                  const tl_incident *incident, int64_t noticed);
void trigger_save_what_is_due(trigger *self, int64_t now);

uint64_t trigger_count(const trigger *self);
