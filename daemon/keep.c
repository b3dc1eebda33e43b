#include "daemon/keep.h"

#include "analysis/alarm.h"
#include "capture/step_marker.h"
#include "common/message.h"
#include "daemon/trigger.h"

#include <inttypes.h>

#define NO_SAMPLING (3600 * TL_SECOND)

typedef struct {
    sink sink;
    uint32_t id; /* of a trigger, or 0 */
    tl_alarm_rule rule;
    trigger *trigger;
    int64_t duration;
    GHashTable *held; /* by the process's serial */
    bool has_seen_steps;
} keep;

typedef struct {
    uint64_t serial;
    past *past;
    bool is_member, has_left;
} holding;

typedef struct {
    member member;
    keep *keep;
    holding *holding;
    tl_alarm *alarm;
    tl_step_marker *marker; /* if spans are to be the steps */
    int64_t joined_at, last_round, swept_until;
} watched;

static GQueue keeps;

static const Ctl__Start *request_of(const keep *self)
{
    return self->sink.status->request;
}

static char *job_key(uid_t uid, const char *job)
{
    return g_strdup_printf("%u %s", uid, job);
}

/* With no job id, a job is what the target names; under --all, each process is its own. */
static char *job_of(const keep *self, const past_subject *subject)
{
    if (*subject->job || request_of(self)->target->by_case != CTL__TARGET__BY_ALL)
        return job_key(subject->uid, subject->job);
    return g_strdup_printf("#%" PRIu64, subject->serial);
}

static holding *hold(keep *self, process *subject)
{
    holding *found = g_hash_table_lookup(self->held, &subject->serial);
    if (!found) {
        found = g_new(holding, 1);
        *found = (holding){subject->serial, past_hold(subject, request_of(self), self->duration)};
        g_hash_table_add(self->held, found);
    }
    return found;
}

static bool has_member(const keep *self, uint64_t serial)
{
    const holding *found = g_hash_table_lookup(self->held, &serial);
    return found && found->is_member && !found->has_left;
}

/* Leaves word with the process of the longest open-ended `--keep` that it is in. */
static void leave_order(process *subject)
{
    const keep *longest = NULL;
    for (const GList *link = keeps.head; link; link = link->next) {
        const keep *each = link->data;
        if (!each->id && request_of(each)->duration_ns == 0 && has_member(each, subject->serial) &&
            (!longest || each->duration > longest->duration))
            longest = each;
    }

    g_autoptr(GBytes) order = longest ? tl_message_pack(request_of(longest)) : NULL;
    if (subject->rings)
        ring_source_leave_order(subject->rings, order);
}

/* One answers a program's call: a trigger that waits for it, or else the first `--keep`. */
static bool answers_calls(const keep *self, uint64_t serial)
{
    const keep *first = NULL;
    for (const GList *link = keeps.head; !self->id && link; link = link->next) {
        const keep *each = link->data;
        if (each->rule.on_call && has_member(each, serial) && (each->id || !first))
            first = each;
    }
    return self->id || first == self;
}

static bool on_incident(void *context, const tl_incident *incident, int64_t noticed)
{
    const watched *self = context;
    const past_subject *subject = past_subject_of(self->holding->past);
    g_autofree char *job = job_of(self->keep, subject);
    return answers_calls(self->keep, subject->serial) &&
           trigger_fire(self->keep->trigger, job, subject->serial, subject->uid, incident, noticed);
}

/* Its own past of a process comes first, since another may lack the steps or counters it names. */
static bool stands_for_job(const keep *self, const past *candidate, const char *job)
{
    const past_subject *subject = past_subject_of(candidate);
    const holding *held = g_hash_table_lookup(self->held, &subject->serial);
    g_autofree char *own = job_of(self, subject);
    return g_str_equal(own, job) &&
           (held ? held->past == candidate : *subject->job && past_is_longest(candidate));
}

static void on_incident_saved(void *fired, const Ctl__Capture *unused)
{
    (void)unused;
    firing_free(fired);
}

static void save_incident(void *context, firing *fired)
{
    keep *self = context;
    const tl_incident *incident = fired->incident;
    const holding *culprit = g_hash_table_lookup(self->held, &fired->subject);
    if (!culprit) { /* it was switched off meanwhile */
        firing_free(fired);
        return;
    }

    const past_subject *subject = past_subject_of(culprit->past);
    g_autofree char *job = job_of(self, subject), *title = past_title(culprit->past);
    g_autofree char *reason = g_strconcat("trigger: ", incident->text, NULL);
    int64_t from = incident->start - self->rule.before;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (guint i = 0; i < pasts_all()->len; i++) {
        past *each = pasts_all()->pdata[i];
        if (!past_ended_before(each, from) && stands_for_job(self, each, job))
            g_ptr_array_add(chosen, each);
    }

    snapshot *saved = snapshot_new(reason, incident);
    pasts_add_to_snapshot(chosen, from, saved);
    snapshot_store(saved, SPACE_SNAPSHOTS, subject->uid, title, on_incident_saved, fired);
}

static void on_batch(subscription *subscriber, const tl_batch *batch)
{
    watched *self = (watched *)subscriber;
    tl_batch marked = self->marker ? tl_step_marker_apply(self->marker, batch) : *batch;
    tl_alarm_take(self->alarm, &marked);
}

static void on_round(subscription *subscriber)
{
    watched *self = (watched *)subscriber;
    self->swept_until = self->last_round;
    self->last_round = tl_now();
}

static member *join(sink *base, process *joining, const char *note)
{
    (void)note; /* its past starts after whatever that tells of */
    keep *self = (keep *)base;
    const Ctl__Start *request = request_of(self);
    const char *counters = self->rule.counter ? self->rule.counter : "";
    watched *joined = g_new(watched, 1);

    *joined = (watched){
        {{counters, *counters ? request->period_ns : NO_SAMPLING, true, on_batch, on_round}},
        self,
        hold(self, joining),
        tl_alarm_new(&self->rule, joining->catalog, on_incident, joined),
        self->id && *request->step_span ? tl_step_marker_new(joining->catalog, request->step_span)
                                        : NULL,
        .joined_at = tl_now()};
    joined->holding->is_member = true;
    joined->holding->has_left = false;
    leave_order(joining);
    return &joined->member;
}

static void leave(sink *base, member *leaving)
{
    watched *left = (watched *)leaving;
    const recording_status *status = base->status;

    left->holding->has_left = past_process(left->holding->past) != NULL;
    if (left->holding->has_left &&
        !(status->state == RECORDING_STOPPING && status->cause == STOPPED_WITH_DAEMON))
        leave_order(leaving->subscription.process);
    tl_alarm_free(left->alarm);
    g_clear_pointer(&left->marker, tl_step_marker_free);
    g_free(left);
}

/* What a trigger must keep, if a span runs for `limit` before it is found slow. */
static int64_t duration_for(const tl_alarm_rule *rule, int64_t limit)
{
    uint64_t sum = (uint64_t)MAX(limit, rule->no_step_for) + (uint64_t)(rule->before + rule->after);
    return (int64_t)MIN(sum, LONGEST_TIME);
}

static void keep_at_least(keep *self, int64_t duration)
{
    if (duration <= self->duration)
        return;

    GHashTableIter each;
    g_hash_table_iter_init(&each, self->held);
    for (holding *held; g_hash_table_iter_next(&each, (void **)&held, NULL);)
        past_change_hold(held->past, self->duration, duration);
    self->duration = duration;
}

/* A process that makes no steps, such as a data loader, is not hung if another makes them. */
static void check_alarms(keep *self)
{
    bool expects_steps = request_of(self)->target->by_case != CTL__TARGET__BY_ALL;
    for (guint i = 0; i < self->sink.members->len; i++) {
        const watched *each = self->sink.members->pdata[i];
        tl_alarm_check(each->alarm, each->swept_until,
                       expects_steps && !self->has_seen_steps ? each->joined_at : INT64_MAX);
        self->has_seen_steps |= tl_alarm_has_seen_steps(each->alarm);
        if (self->id)
            keep_at_least(self, duration_for(&self->rule, tl_alarm_longest_limit(each->alarm)));
    }
}

static void hold_whole_jobs(keep *self)
{
    g_autoptr(GHashTable) jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < self->sink.members->len; i++) {
        const past_subject *each =
            past_subject_of(((watched *)self->sink.members->pdata[i])->holding->past);
        if (*each->job)
            g_hash_table_add(jobs, job_key(each->uid, each->job));
    }

    for (guint i = 0; g_hash_table_size(jobs) > 0 && i < processes_all()->len; i++) {
        process *each = processes_all()->pdata[i];
        g_autofree char *job = job_key(each->peer.uid, process_info(each)->job);
        if (!each->problem && g_hash_table_contains(jobs, job))
            hold(self, each);
    }
}

static void release(keep *self, bool all, int64_t now)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->held);
    for (holding *held; g_hash_table_iter_next(&each, (void **)&held, NULL);) {
        if (all || held->has_left || past_has_expired(held->past, now)) {
            past_release(held->past, self->duration);
            g_hash_table_iter_remove(&each);
        }
    }
}

static int compare_serials(const void *a, const void *b)
{
    return TL_ORDER(past_subject_of(*(past *const *)a)->serial,
                    past_subject_of(*(past *const *)b)->serial);
}

static GPtrArray *pasts_of(const keep *self, int64_t alive_since)
{
    GPtrArray *pasts = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->held);
    for (holding *held; g_hash_table_iter_next(&each, (void **)&held, NULL);)
        if (!past_ended_before(held->past, alive_since))
            g_ptr_array_add(pasts, held->past);
    g_ptr_array_sort(pasts, compare_serials);
    return pasts;
}

static void store_pasts(keep *self, const GPtrArray *pasts, int64_t from, const char *reason,
                        store_space space, snapshot_callback *done)
{
    g_autofree char *title = past_title(pasts->pdata[0]);
    snapshot *saved = snapshot_new(reason, NULL);
    pasts_add_to_snapshot(pasts, from, saved);
    snapshot_store(saved, space, self->sink.status->owner.uid, title, done, self);
}

/* They were switched off, while it goes on for others. */
static void store_those_that_left(keep *self, int64_t now)
{
    g_autoptr(GPtrArray) pasts = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->held);
    for (holding *held; g_hash_table_iter_next(&each, (void **)&held, NULL);)
        if (held->has_left)
            g_ptr_array_add(pasts, held->past);

    g_ptr_array_sort(pasts, compare_serials);
    if (pasts->len > 0)
        store_pasts(self, pasts, now - self->duration, "timeline off", SPACE_CAPTURES, NULL);
}

static const char *review(sink *base, int64_t now)
{
    keep *self = (keep *)base;
    check_alarms(self);
    if (self->id)
        hold_whole_jobs(self);
    trigger_save_what_is_due(self->trigger, now);
    store_those_that_left(self, now);
    release(self, false, now);
    return NULL;
}

static void conclude(void *context, const Ctl__Capture *saved)
{
    keep *self = context;
    Ctl__Capture *capture = &self->sink.status->capture;

    capture->complete = true;
    if (saved) {
        g_free(capture->path);
        g_free(capture->reason);
        *capture = *saved;
        capture->path = g_strdup(saved->path);
        capture->reason = g_strdup(saved->reason);
    }
    recording_conclude(self->sink.status->recording);
    tl_alarm_rule_clear(&self->rule);
    g_hash_table_unref(self->held);
    g_free(self);
}

/* A `--keep` that is stopped stores what it holds. Processes that end well leave nothing. */
static void finish(sink *base)
{
    keep *self = (keep *)base;
    const recording_status *status = base->status;

    trigger_free(self->trigger);
    g_queue_remove(&keeps, self);
    int64_t from = tl_now() - self->duration;
    g_autoptr(GPtrArray) pasts =
        pasts_of(self, status->cause == STOPPED_WITH_DAEMON ? INT64_MAX : from);
    bool saves = !self->id && pasts->len > 0 && status->cause != STOPPED_WITH_TARGET;

    if (saves)
        store_pasts(self, pasts, from, status->capture.reason,
                    status->cause == STOPPED_WITH_DAEMON ? SPACE_SNAPSHOTS : SPACE_CAPTURES,
                    conclude);
    release(self, true, 0);
    if (!saves)
        conclude(self, NULL);
}

static bool read_rule(const Ctl__Start *request, tl_alarm_rule *rule, GError **error)
{
    rule->on_call = !is_trigger(request);
    rule->period = request->period_ns;
    for (size_t i = 0; i < request->n_trigger; i++)
        if (!tl_alarm_rule_set(rule, request->trigger[i]->key, request->trigger[i]->value, error))
            return false;
    return tl_alarm_rule_check(rule, error);
}

sink *keep_new(sink base, const process *leader, GError **error)
{
    static uint32_t last_id;
    const Ctl__Start *request = base.status->request;
    tl_alarm_rule rule = tl_alarm_rule_new();
    (void)leader;

    if (!read_rule(request, &rule, error) || (!is_trigger(request) && !store_is_writable(error))) {
        tl_alarm_rule_clear(&rule);
        return NULL;
    }

    keep *self = g_new(keep, 1);
    *self = (keep){{join, leave, review, finish, base.status, base.members},
                   is_trigger(request) ? ++last_id : 0,
                   rule,
                   trigger_new(&self->rule, save_incident, self),
                   is_trigger(request) ? duration_for(&rule, rule.over) : request->keep_ns,
                   g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    g_queue_push_tail(&keeps, self);
    return &self->sink;
}

void keep_resume(process *arrived)
{
    g_autoptr(GBytes) order = arrived->rings ? ring_source_take_order(arrived->rings) : NULL;
    for (const GList *link = keeps.head; order && link; link = link->next)
        if (!((keep *)link->data)->id && has_member(link->data, arrived->serial))
            return;

    Ctl__Start *found =
        order ? tl_message_unpack(&ctl__start__descriptor, g_bytes_get_data(order, NULL),
                                  g_bytes_get_size(order))
              : NULL;
    if (!found)
        return;

    Ctl__Target target = {PROTOBUF_C_MESSAGE_INIT(&ctl__target__descriptor), CTL__TARGET__BY_PID,
                          .pid = arrived->peer.pid};
    Ctl__Start request = *found;
    request.target = &target;
    request.in_store = true;
    g_autoptr(GPtrArray) first = g_ptr_array_new();
    g_ptr_array_add(first, arrived);

    if (request.keep_ns > 0 && !is_trigger(&request) &&
        !recording_find_fault(&request, &arrived->peer))
        recording_start(&request, &arrived->peer, first, keep_new, NULL);
    tl_message_free(found);
}

GPtrArray *keep_find_pasts(const Ctl__Target *target, const identity *caller)
{
    /* Those of a command that has ended are still its launcher's to save. */
    for (const GList *link = keeps.head; link; link = link->next) {
        const keep *each = link->data;
        const identity *owner = &each->sink.status->owner;
        if (target->by_case == CTL__TARGET__BY_LAUNCHED &&
            request_of(each)->target->by_case == CTL__TARGET__BY_LAUNCHED &&
            owner->pid == caller->pid && owner->uid == caller->uid)
            return pasts_of(each, INT64_MIN);
    }

    g_autoptr(GPtrArray) found = target_find(target, caller);
    GPtrArray *pasts = g_ptr_array_new();
    for (guint i = 0; i < found->len; i++)
        if (past_longest_of(found->pdata[i]))
            g_ptr_array_add(pasts, past_longest_of(found->pdata[i]));
    return pasts;
}

static Ctl__Trigger *describe(const keep *self)
{
    g_autofree char *target = target_describe(request_of(self)->target);
    g_autofree char *condition = tl_alarm_rule_describe(&self->rule);
    Ctl__Trigger message = CTL__TRIGGER__INIT;

    message.id = self->id;
    message.uid = self->sink.status->owner.uid;
    message.target = target;
    message.condition = condition;
    message.before_ns = self->rule.before;
    message.after_ns = self->rule.after;
    message.cooldown_ns = self->rule.cooldown;
    message.max = self->rule.max;
    message.fired = trigger_count(self->trigger);
    message.processes = self->sink.members->len;
    message.is_from_config = self->sink.status->owner.pid == CONFIG_PID;
    return tl_message_copy(&message);
}

static bool is_trigger_of(const keep *self, const identity *caller)
{
    const recording_status *status = self->sink.status;
    return self->id && status->state <= RECORDING_RUNNING && may_access(caller, status->owner.uid);
}

GPtrArray *keep_list_triggers(const identity *caller, const recording *only)
{
    GPtrArray *triggers = g_ptr_array_new_with_free_func(tl_message_free);
    for (const GList *link = keeps.head; link; link = link->next)
        if (is_trigger_of(link->data, caller) &&
            (!only || ((keep *)link->data)->sink.status->recording == only))
            g_ptr_array_add(triggers, describe(link->data));
    return triggers;
}

recording *keep_find_trigger(uint32_t id, const identity *caller)
{
    for (const GList *link = keeps.head; link; link = link->next)
        if (is_trigger_of(link->data, caller) && ((keep *)link->data)->id == id)
            return ((keep *)link->data)->sink.status->recording;
    return NULL;
}
