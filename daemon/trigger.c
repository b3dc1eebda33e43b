#include "daemon/trigger.h"

enum {
    MAX_JOBS = 1 << 14
};

typedef struct {
    uint64_t count;
    int64_t rests_until;
} job_state;

struct trigger {
    const tl_alarm_rule *rule;
    trigger_saver *save;
    void *context;
    GHashTable *jobs;
    GQueue waiting;
    uint64_t count;
};

trigger *trigger_new(const tl_alarm_rule *rule, trigger_saver *save, void *context)
{
    trigger *self = g_new(trigger, 1);
    *self = (trigger){rule, save, context,
                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return self;
}

void trigger_free(trigger *self)
{
    trigger_save_what_is_due(self, INT64_MAX);
    g_hash_table_unref(self->jobs);
    g_free(self);
}

static job_state *state_of(trigger *self, const char *job)
{
    job_state *state = g_hash_table_lookup(self->jobs, job);
    if (state)
        return state;

    if (g_hash_table_size(self->jobs) == MAX_JOBS) /* nearly all are long gone */
        g_hash_table_remove_all(self->jobs);
    state = g_new0(job_state, 1);
    g_hash_table_insert(self->jobs, g_strdup(job), state);
    return state;
}

bool trigger_fire(trigger *self, const char *job, uint64_t subject, uid_t user,
                  const tl_incident *incident, int64_t noticed)
{
    job_state *state = state_of(self, job);
    charge unsaved = {CHARGE_FIRINGS, user};
    if (noticed < state->rests_until || state->count == self->rule->max ||
        charge_set(&unsaved, 1) != NULL)
        return false;

    firing fired = {tl_message_copy(incident), subject, noticed + self->rule->after, unsaved};
    *state = (job_state){state->count + 1, fired.due + self->rule->cooldown};
    g_queue_push_tail(&self->waiting, g_memdup2(&fired, sizeof fired));
    self->count++;
    return true;
}

void trigger_save_what_is_due(trigger *self, int64_t now)
{
    for (firing *first; (first = g_queue_peek_head(&self->waiting)) && first->due <= now;)
        self->save(self->context, g_queue_pop_head(&self->waiting));
}

void firing_free(firing *self)
{
    charge_release(&self->unsaved);
    tl_message_free(self->incident);
    g_free(self);
}

uint64_t trigger_count(const trigger *self)
{
    return self->count;
}
