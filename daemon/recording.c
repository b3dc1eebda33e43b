#include "daemon/recording.h"

#include "capture/step_marker.h"
#include "daemon/describe.h"
#include "daemon/log.h"
#include "daemon/step_window.h"
#include "daemon/store.h"

#include <unistd.h>

#define REVIEW_INTERVAL (100 * TL_MS)
#define FLUSH_INTERVAL (500 * TL_MS) /* all that a crash of the daemon can lose */

enum {
    MAX_PROCESSES_NAMED = 4096
};

typedef struct {
    subscription subscription;
    recording *recording;
    tl_tap_input *input;
    tl_step_marker *marker; /* if spans are to be the steps */
    step_window *window;    /* with a limit in steps */
} member;

typedef struct {
    recording_observer *call;
    void *context;
} observer;

struct recording {
    recording_status status;
    tl_tap_writer *writer;
    timer *review;
    GArray *observers;

    GPtrArray *members;
    GHashTable *identities; /* of members past and present, to pids: to know their children */

    int64_t start_time, deadline, next_flush;
    int64_t first_step;
    bool has_had_its_steps;
};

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

static void review_soon(recording *self)
{
    timer_set(self->review, 0);
}

static void on_batch(subscription *subscriber, const tl_batch *batch)
{
    member *self = (member *)subscriber;
    tl_batch marked = self->marker ? tl_step_marker_apply(self->marker, batch) : *batch;
    if (self->window)
        step_window_add(self->window, &marked);
    else
        tl_tap_input_write(self->input, &marked);
}

static void on_round(subscription *subscriber)
{
    member *self = (member *)subscriber;
    if (!self->window)
        return;
    step_window_end_round(self->window);
    if (step_window_is_done(self->window))
        review_soon(self->recording);
}

static void on_confirmed(subscription *subscriber)
{
    review_soon(((member *)subscriber)->recording);
}

static void on_end(subscription *subscriber)
{
    member *self = (member *)subscriber;
    int64_t last_step_end = self->window ? step_window_close(self->window) : INT64_MAX;
    int64_t now = tl_now();

    if (subscriber->process->problem)
        self->recording->status.capture.problem = (char *)subscriber->process->problem;
    tl_tap_input_close(self->input, MIN(last_step_end, now));
    self->recording->has_had_its_steps |= last_step_end != INT64_MAX;
    g_ptr_array_remove(self->recording->members, self);
    review_soon(self->recording);
    g_clear_pointer(&self->marker, tl_step_marker_free);
    g_free(self);
}

/* A ring whose parent had the same pid is the successor of one that was lost. */
static void note_identity(recording *self, const process *joining, tl_tap_input *input)
{
    const tl_ring_preamble *preamble = ring_source_preamble(joining->rings);
    void *pid = GINT_TO_POINTER(joining->peer.pid);

    if (pid &&
        g_hash_table_lookup(self->identities, GSIZE_TO_POINTER(preamble->parent_identity)) == pid)
        tl_tap_input_note(
            input, 0,
            "it closed the agent's descriptors, so events are missing until the agent reconnected");
    g_hash_table_insert(self->identities, GSIZE_TO_POINTER(preamble->identity), pid);
}

static void join(recording *self, process *joining)
{
    const Ctl__Start *request = self->status.request;
    if (joining->problem)
        return;

    member *joined = g_new(member, 1);
    *joined = (member){{request->counters, request->period_ns, request->never_wait, on_batch,
                        on_round, on_confirmed, on_end},
                       self,
                       tl_tap_input_new(self->writer, joining->catalog)};
    if (*request->step_span)
        joined->marker = tl_step_marker_new(joining->catalog, request->step_span);
    if (request->steps > 0)
        joined->window = step_window_new(request->steps, &self->first_step, joined->input);

    g_ptr_array_add(self->members, joined);
    if (joining->rings)
        note_identity(self, joining, joined->input);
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
    review_soon(self);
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
}

void recordings_init(void)
{
    recordings = g_ptr_array_new();
    processes_on_arrival(offer_to_recordings);
}

static void notify(recording *self)
{
    self->status.capture.size = tl_tap_writer_size(self->writer);
    /* A copy, since an observer may leave. */
    g_autoptr(GArray) observers = g_array_copy(self->observers);
    for (guint i = 0; i < observers->len; i++) {
        observer each = g_array_index(observers, observer, i);
        each.call(each.context, &self->status);
    }
}

static void set_reason(recording *self, const char *reason)
{
    g_free(self->status.capture.reason);
    self->status.capture.reason = g_strdup(reason);
}

void recording_stop(recording *self, const char *reason)
{
    if (self->status.state >= RECORDING_STOPPING)
        return;

    self->status.state = RECORDING_STOPPING;
    set_reason(self, reason);
    for (guint i = self->members->len; i-- > 0;)
        process_unsubscribe(&member_at(self, i)->subscription);
    review_soon(self);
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
        recording_stop(self, "timeline off");
    return has_released;
}

static void finish(recording *self)
{
    Ctl__Capture *capture = &self->status.capture;
    g_autoptr(GError) error = NULL;
    tl_ending ending = TL__ENDING__INIT;

    if (self->status.request->steps > 0 && self->first_step == INT64_MAX) {
        g_autofree char *reason =
            g_strconcat(capture->reason, "; no step began, so nothing was kept", NULL);
        set_reason(self, reason);
    }
    ending.end_time = tl_now();
    ending.reason = capture->reason;
    capture->lost_events = tl_tap_writer_lost_events(self->writer);
    capture->duration_ns = ending.end_time - self->start_time;
    capture->complete = tl_tap_writer_finish(self->writer, &ending, &error);
    if (error) {
        set_reason(self, error->message);
        log_line("%s", error->message);
    }

    self->status.state = RECORDING_FINISHED;
    g_ptr_array_remove(recordings, self);
    notify(self);

    close(self->status.fd);
    tl_message_free((void *)self->status.request);
    g_free(capture->path);
    g_free(capture->reason);
    g_ptr_array_unref(self->status.processes);
    tl_tap_writer_free(self->writer);
    timer_free(self->review);
    g_array_unref(self->observers);
    g_ptr_array_unref(self->members);
    g_hash_table_unref(self->identities);
    g_free(self);
}

static bool are_all_confirmed(const recording *self)
{
    for (guint i = 0; i < self->members->len; i++)
        if (!member_at(self, i)->subscription.is_confirmed)
            return false;
    return true;
}

/* Lets go of processes that have made their steps. Those that make none do not hold things up. */
static bool are_steps_done(recording *self)
{
    bool is_any_stepping = false;
    for (guint i = self->members->len; self->status.request->steps > 0 && i-- > 0;) {
        member *each = member_at(self, i);
        if (step_window_is_done(each->window))
            process_unsubscribe(&each->subscription);
        else
            is_any_stepping |= step_window_has_steps(each->window);
    }
    return self->has_had_its_steps && !is_any_stepping;
}

static void check_limits(recording *self, int64_t now)
{
    g_autoptr(GError) error = NULL;
    if (now >= self->next_flush || self->status.request->is_live) {
        self->next_flush = now + FLUSH_INTERVAL;
        if (!tl_tap_writer_flush(self->writer, &error))
            recording_stop(self, error->message);
    }

    if (are_steps_done(self))
        recording_stop(self, "step limit");
    else if (now >= self->deadline)
        recording_stop(self, "time limit");
    else if (self->members->len == 0 && !target_lives_on(self->status.request->target))
        recording_stop(self, "target ended");
}

static void review(void *context)
{
    recording *self = context;
    int64_t now = tl_now(), duration = self->status.request->duration_ns;

    if (self->status.state == RECORDING_STARTING && are_all_confirmed(self)) {
        self->status.state = RECORDING_RUNNING;
        self->deadline = duration > 0 ? now + duration : INT64_MAX;
        notify(self);
    }
    if (self->status.state == RECORDING_RUNNING)
        check_limits(self, now);

    if (self->status.state == RECORDING_STOPPING && self->members->len == 0) {
        finish(self);
        return;
    }
    bool is_running = self->status.state == RECORDING_RUNNING;
    timer_set(self->review,
              is_running ? MIN(REVIEW_INTERVAL, self->deadline - now) : REVIEW_INTERVAL);
    notify(self);
}

static tl_tap_writer *start_file(recording *self)
{
    tl_header header = TL__HEADER__INIT;
    header.tick_ps = 1000;
    header.clock = "CLOCK_MONOTONIC_RAW";
    header.start_time = self->start_time = tl_now();
    header.start_wall_ns = self->status.capture.start_wall_ns = tl_clock_ns(CLOCK_REALTIME);
    header.host = (char *)g_get_host_name();
    header.writer = "tapline " TL_VERSION;
    header.owner = self->status.owner.uid;
    header.pid = self->status.capture.pid;
    return tl_tap_writer_new(self->status.fd, &header);
}

recording *recording_start(const Ctl__Start *request, const identity *owner, const GPtrArray *first,
                           GError **error)
{
    const tl_process *leader = first->len > 0 ? process_info(first->pdata[0]) : NULL;
    g_autofree char *title =
        leader ? g_strdup_printf("%s-%d", leader->name, leader->pid) : g_strdup("all");
    char *path = NULL;
    int fd = request->in_store ? store_create(title, &path, error) : store_create_spool(error);
    if (fd < 0)
        return NULL;

    recording *self = g_new(recording, 1);
    *self = (recording){
        .status = {RECORDING_STARTING, tl_message_copy(request), *owner,
                   (uint64_t)g_random_int() << 32 | g_random_int() | 1, fd, CTL__CAPTURE__INIT,
                   g_ptr_array_new_with_free_func(tl_message_free)},
        .review = timer_new(review, self),
        .observers = g_array_new(false, false, sizeof(observer)),
        .members = g_ptr_array_new(),
        .identities = g_hash_table_new(NULL, NULL),
        .first_step = INT64_MAX,
    };
    self->status.capture.path = path ? path : g_strdup("");
    self->status.capture.reason = g_strdup("still recording");
    self->status.capture.pid = leader ? leader->pid : 0;
    self->writer = start_file(self);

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
