#include "daemon/recording.h"

#include "daemon/describe.h"

#define REVIEW_INTERVAL (100 * TL_MS)
#define EMPTY_REVIEW_INTERVAL TL_SECOND
#define SHORTEST_PERIOD TL_MS
#define MAX_RECORDINGS_OF_A_USER 1024

enum {
    MAX_PROCESSES_NAMED = 4096,
    MAX_IDENTITIES = 1 << 16,
};

typedef struct {
    recording_observer *call;
    void *context;
} observer;

struct recording {
    recording_status status;
    sink *sink;
    timer *review;
    turn turn;
    GArray *observers;
    int64_t deadline;

    GPtrArray *members;
    GHashTable *identities; /* of members past and present, to pids: to know their children */
};

static void (*arrival_handler)(process *arrived);
static GPtrArray *recordings;

const GPtrArray *recordings_all(void)
{
    return recordings;
}

const recording_status *recording_get_status(const recording *self)
{
    return &self->status;
}

static member *member_at(const recording *self, guint index)
{
    return self->members->pdata[index];
}

void recording_review_soon(recording *self)
{
    timer_set(self->review, 0);
}

static void on_confirmed(subscription *subscriber)
{
    recording_review_soon(((member *)subscriber)->recording);
}

static void on_end(subscription *subscriber)
{
    member *leaving = (member *)subscriber;
    recording *self = leaving->recording;

    if (subscriber->process->problem)
        self->status.capture.problem = (char *)subscriber->process->problem;
    g_ptr_array_remove(self->members, leaving);
    self->sink->leave(self->sink, leaving);
    recording_review_soon(self);
}

/* Returns whether its ring is the successor of one that was lost: its parent had the same pid. */
static bool learn_identity(recording *self, const process *joining)
{
    const tl_ring_preamble *preamble = ring_source_preamble(joining->rings);
    void *pid = GINT_TO_POINTER(joining->peer.pid);
    void *parent =
        g_hash_table_lookup(self->identities, GSIZE_TO_POINTER(preamble->parent_identity));

    if (g_hash_table_size(self->identities) == MAX_IDENTITIES) /* /proc still knows most children */
        g_hash_table_remove_all(self->identities);
    g_hash_table_insert(self->identities, GSIZE_TO_POINTER(preamble->identity), pid);
    return pid && parent == pid;
}

static void join(recording *self, process *joining)
{
    if (joining->problem)
        return;

    const char *note =
        joining->rings && learn_identity(self, joining)
            ? "it closed the agent's descriptors, so events are missing until the agent reconnected"
            : NULL;
    member *joined = self->sink->join(self->sink, joining, note);
    joined->recording = self;
    joined->subscription.on_confirmed = on_confirmed;
    joined->subscription.on_end = on_end;
    g_ptr_array_add(self->members, joined);
    process_subscribe(joining, &joined->subscription);
    if (self->status.processes->len < MAX_PROCESSES_NAMED)
        g_ptr_array_add(self->status.processes, describe_process(joining, false));
}

/* A short-lived process may be gone before its ancestry can be looked up, so it brings its own. */
static bool is_claimed(const recording *self, const process *candidate)
{
    const tl_ring_preamble *preamble =
        candidate->rings ? ring_source_preamble(candidate->rings) : NULL;
    Ctl__Target__ByCase by = self->status.request->target->by_case;
    if (!preamble || !may_access(&self->status.owner, candidate->peer.uid))
        return false;

    if (preamble->token == self->status.token && candidate->peer.uid == self->status.owner.uid)
        return true;
    return (by == CTL__TARGET__BY_PID || by == CTL__TARGET__BY_LAUNCHED) &&
           preamble->parent_identity != 0 &&
           g_hash_table_contains(self->identities, GSIZE_TO_POINTER(preamble->parent_identity));
}

static bool has_member(const recording *self, const process *candidate)
{
    for (guint i = 0; i < self->members->len; i++) {
        const subscription *subscriber = &member_at(self, i)->subscription;
        if (subscriber->process == candidate && !subscriber->is_leaving)
            return true;
    }
    return false;
}

bool recording_take_in(recording *self, const GPtrArray *processes)
{
    guint n_before = self->members->len;
    for (guint i = 0; i < processes->len; i++)
        if (!has_member(self, processes->pdata[i]))
            join(self, processes->pdata[i]);

    bool has_grown = self->members->len > n_before;
    if (has_grown)
        self->status.state = RECORDING_STARTING;
    recording_review_soon(self);
    return has_grown;
}

static void offer_to_recordings(process *arrived)
{
    for (guint i = 0; i < recordings->len; i++) {
        recording *self = recordings->pdata[i];
        if (self->status.state <= RECORDING_RUNNING &&
            (is_claimed(self, arrived) ||
             target_matches(self->status.request->target, &self->status.owner, arrived)))
            join(self, arrived);
    }
    arrival_handler(arrived);
}

void recordings_init(void (*on_arrival)(process *arrived))
{
    recordings = g_ptr_array_new();
    arrival_handler = on_arrival;
    processes_on_arrival(offer_to_recordings);
}

static void notify(recording *self)
{
    /* A copy, since an observer may leave. */
    g_autoptr(GArray) observers = g_array_copy(self->observers);
    for (guint i = 0; i < observers->len; i++) {
        observer each = g_array_index(observers, observer, i);
        each.call(each.context, &self->status);
    }
}

void recording_set_reason(recording *self, const char *reason)
{
    g_free(self->status.capture.reason);
    self->status.capture.reason = g_strdup(reason);
}

void recording_stop(recording *self, stop_cause cause, const char *reason)
{
    if (self->status.state >= RECORDING_STOPPING)
        return;

    self->status.state = RECORDING_STOPPING;
    self->status.cause = cause;
    recording_set_reason(self, reason);
    for (guint i = self->members->len; i-- > 0;)
        process_unsubscribe(&member_at(self, i)->subscription);
    recording_review_soon(self);
}

bool recording_release(recording *self, const Ctl__Target *target, const identity *caller)
{
    bool has_released = false, has_kept = false;
    for (guint i = self->members->len; i-- > 0;) {
        subscription *subscriber = &member_at(self, i)->subscription;
        if (target_matches(target, caller, subscriber->process)) {
            process_unsubscribe(subscriber);
            has_released = true;
        } else {
            has_kept |= !subscriber->is_leaving;
        }
    }

    has_released |= target_covers(target, self->status.request->target);
    if (has_released && !has_kept)
        recording_stop(self, STOPPED_BY_REQUEST, "timeline off");
    return has_released;
}

static void free_recording(recording *self)
{
    g_clear_pointer(&self->status.file, store_file_unref);
    tl_message_free((void *)self->status.request);
    g_free(self->status.capture.path);
    g_free(self->status.capture.reason);
    g_ptr_array_unref(self->status.processes);
    timer_free(self->review);
    g_array_unref(self->observers);
    g_ptr_array_unref(self->members);
    g_hash_table_unref(self->identities);
    g_free(self);
}

void recording_conclude(recording *self)
{
    self->status.state = RECORDING_FINISHED;
    g_ptr_array_remove(recordings, self);
    notify(self);
    free_recording(self);
}

static bool are_all_confirmed(const recording *self)
{
    for (guint i = 0; i < self->members->len; i++)
        if (!member_at(self, i)->subscription.is_confirmed)
            return false;
    return true;
}

bool recording_expects_more(const Ctl__Start *request, const identity *owner)
{
    return target_lives_on(request->target, owner) ||
           (is_trigger(request) && request->target->by_case != CTL__TARGET__BY_PID);
}

static void check_limits(recording *self, int64_t now)
{
    const char *reason = self->sink->review(self->sink, now);
    if (reason || now >= self->deadline)
        recording_stop(self, STOPPED_BY_ITSELF, reason ? reason : "time limit");
    else if (self->members->len == 0 &&
             !recording_expects_more(self->status.request, &self->status.owner))
        recording_stop(self, STOPPED_WITH_TARGET, "target ended");
}

static void review(void *context)
{
    recording *self = context;
    if (turn_yield(&self->turn))
        return;

    int64_t now = tl_now(), duration = self->status.request->duration_ns;

    if (self->status.state == RECORDING_STARTING && are_all_confirmed(self)) {
        self->status.state = RECORDING_RUNNING;
        self->deadline = duration > 0 ? now + duration : INT64_MAX;
        notify(self);
    }
    if (self->status.state == RECORDING_RUNNING)
        check_limits(self, now);

    if (self->status.state == RECORDING_STOPPING && self->members->len == 0) {
        sink *finishing = g_steal_pointer(&self->sink);
        timer_stop(self->review);
        finishing->finish(finishing);
        return;
    }
    bool is_idle = self->members->len == 0 && self->status.request->in_store;
    int64_t interval = is_idle ? EMPTY_REVIEW_INTERVAL : REVIEW_INTERVAL;
    bool is_running = self->status.state == RECORDING_RUNNING;
    timer_set(self->review, is_running ? MIN(interval, self->deadline - now) : interval);
    notify(self);
}

const char *recording_find_fault(const Ctl__Start *request, const identity *owner)
{
    guint n_owned = 0;
    for (guint i = 0; i < recordings->len; i++)
        n_owned += ((recording *)recordings->pdata[i])->status.owner.uid == owner->uid;

    if (n_owned >= MAX_RECORDINGS_OF_A_USER)
        return "you have " G_STRINGIFY(MAX_RECORDINGS_OF_A_USER) " recordings and triggers already";
    if (request->period_ns < SHORTEST_PERIOD || request->period_ns > LONGEST_TIME ||
        request->duration_ns > LONGEST_TIME || request->keep_ns > LONGEST_TIME)
        return "the period is under 1 ms, or a time is over 100 years";
    if (is_keeping(request) && (request->steps > 0 || !request->in_store))
        return "a past is kept in the store, and has no limit in steps";
    return NULL;
}

recording *recording_start(const Ctl__Start *request, const identity *owner, const GPtrArray *first,
                           sink_maker *make_sink, GError **error)
{
    const process *leader = first->len > 0 ? first->pdata[0] : NULL;
    recording *self = g_new(recording, 1);
    *self = (recording){
        .status = {.recording = self,
                   .request = tl_message_copy(request),
                   .owner = *owner,
                   .token = (uint64_t)g_random_int() << 32 | g_random_int() | 1,
                   .capture = CTL__CAPTURE__INIT,
                   .processes = g_ptr_array_new_with_free_func(tl_message_free)},
        .review = timer_new(turn_take, &self->turn),
        .turn = {TURN_OF_REVIEW, owner->uid, review, self},
        .observers = g_array_new(false, false, sizeof(observer)),
        .members = g_ptr_array_new(),
        .identities = g_hash_table_new(NULL, NULL),
    };
    self->status.capture.path = g_strdup("");
    self->status.capture.reason = g_strdup("still recording");
    self->status.capture.pid = first->len > 0 ? leader->peer.pid : 0;

    self->sink = make_sink((sink){.status = &self->status, self->members}, leader, error);
    if (!self->sink) {
        free_recording(self);
        return NULL;
    }
    g_ptr_array_add(recordings, self);
    recording_take_in(self, first);
    return self;
}

void recording_observe(recording *self, recording_observer *call, void *context)
{
    observer added = {call, context};
    g_array_append_val(self->observers, added);
}

void recordings_forget_observer(void *context)
{
    for (guint i = 0; i < recordings->len; i++) {
        GArray *observers = ((recording *)recordings->pdata[i])->observers;
        for (guint j = observers->len; j-- > 0;)
            if (g_array_index(observers, observer, j).context == context)
                g_array_remove_index(observers, j);
    }
}
