#include "daemon/requests.h"

#include "daemon/caller.h"
#include "daemon/describe.h"
#include "daemon/listeners.h"
#include "daemon/recording.h"
#include "daemon/store.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define SETTLING_TIME TL_SECOND
#define SETTLING_LOOK_INTERVAL (10 * TL_MS)
#define SHORTEST_PERIOD TL_MS
#define LONGEST_TIME (TL_SECOND * 3600 * 24 * 365 * 100)

typedef struct {
    caller *caller;
    Ctl__Request *request;
    timer *settling;

    recording *recording; /* one that is streamed to the caller, and ends with it */
    bool has_started;

    GPtrArray *captures; /* of `timeline off` */
    unsigned n_unfinished;
} session;

static int64_t settled_at;

void requests_init(void)
{
    settled_at = tl_now() + SETTLING_TIME;
}

static Ctl__Reply reply_with(const GPtrArray *processes, const GPtrArray *captures)
{
    Ctl__Reply reply = CTL__REPLY__INIT;
    if (processes) {
        reply.processes = (Ctl__Process **)processes->pdata;
        reply.n_processes = processes->len;
    }
    if (captures) {
        reply.captures = (Ctl__Capture **)captures->pdata;
        reply.n_captures = captures->len;
    }
    return reply;
}

static void finish_with(session *self, const GPtrArray *processes, const GPtrArray *captures)
{
    Ctl__Reply reply = reply_with(processes, captures);
    caller_finish(self->caller, &reply);
}

static void fail_to_match(session *self, const Ctl__Target *target)
{
    Ctl__Failure *why = target_explain_miss(target, caller_identity(self->caller));
    bool is_switching_off = self->request->what_case == CTL__REQUEST__WHAT_TIMELINE_OFF;
    caller_fail(self->caller, why->what, why->because,
                is_switching_off ? "tapline ls, since a capture ends with its target" : why->cure);
    tl_message_free(why);
}

static GPtrArray *describe_matches(session *self, const Ctl__Target *target, bool with_counters)
{
    g_autoptr(GPtrArray) found = target_find(target, caller_identity(self->caller));
    GPtrArray *described = g_ptr_array_new_with_free_func(tl_message_free);
    for (guint i = 0; i < found->len; i++)
        g_ptr_array_add(described, describe_process(found->pdata[i], with_counters));
    return described;
}

static void list_processes(session *self, const Ctl__Target *target, bool with_counters)
{
    g_autoptr(GPtrArray) described = describe_matches(self, target, with_counters);
    if (described->len > 0 || target_is_open_ended(target))
        finish_with(self, described, NULL);
    else
        fail_to_match(self, target);
}

static Ctl__Reply status_reply(const recording_status *status, const GPtrArray *processes,
                               Ctl__Capture **capture)
{
    Ctl__Reply reply = reply_with(processes, NULL);
    *capture = (Ctl__Capture *)&status->capture;
    reply.captures = capture;
    reply.n_captures = 1;
    reply.token = status->token;
    return reply;
}

static void on_toggled_on(void *context, const recording_status *status)
{
    session *self = context;
    if (status->state == RECORDING_STARTING)
        return;

    /* Not the recording's own list, which has those that have left, too. */
    g_autoptr(GPtrArray) processes = describe_matches(self, status->request->target, false);
    Ctl__Capture *capture;
    Ctl__Reply reply = status_reply(status, processes, &capture);
    reply.started = self->has_started;
    caller_finish(self->caller, &reply);
    recordings_forget_observer(self);
}

static void on_streaming(void *context, const recording_status *status)
{
    session *self = context;
    Ctl__Capture *capture;
    Ctl__Reply reply = status_reply(status, status->processes, &capture);

    if (status->state != RECORDING_STARTING && !self->has_started) {
        reply.started = self->has_started = true;
        caller_reply(self->caller, &reply);
    }
    if (self->has_started)
        caller_send_file(self->caller, status->fd, true);
    if (status->state == RECORDING_FINISHED) {
        self->recording = NULL;
        reply.started = false;
        caller_finish(self->caller, &reply);
    }
}

/* Switching on what is on already should not make a second file. */
static recording *find_same_toggle(const Ctl__Start *request, const identity *owner)
{
    g_autoptr(GBytes) wanted = tl_message_pack(request);
    const GPtrArray *all = recordings_all();
    bool has_limit = request->duration_ns > 0 || request->steps > 0;

    for (guint i = 0; request->in_store && !has_limit && i < all->len; i++) {
        const recording_status *status = recording_get_status(all->pdata[i]);
        g_autoptr(GBytes) running = tl_message_pack(status->request);
        if (status->state <= RECORDING_RUNNING && status->owner.uid == owner->uid &&
            g_bytes_equal(wanted, running))
            return all->pdata[i];
    }
    return NULL;
}

static const char *find_fault(const Ctl__Start *request, const GPtrArray *found)
{
    if (request->period_ns < SHORTEST_PERIOD || request->period_ns > LONGEST_TIME ||
        request->duration_ns > LONGEST_TIME)
        return "the period is under 1 ms, or a time is over 100 years";

    const char *problem = NULL;
    for (guint i = 0; i < found->len; i++)
        if (!(problem = ((const process *)found->pdata[i])->problem))
            break;
    return target_is_open_ended(request->target) ? NULL : problem;
}

static void start(session *self, const Ctl__Start *request)
{
    const identity *owner = caller_identity(self->caller);
    g_autoptr(GPtrArray) found = target_find(request->target, owner);
    if (found->len == 0 && !target_is_open_ended(request->target)) {
        fail_to_match(self, request->target);
        return;
    }

    const char *fault = find_fault(request, found);
    if (fault) {
        caller_fail(self->caller, "cannot record", fault, "");
        return;
    }

    g_autoptr(GError) error = NULL;
    recording *same = find_same_toggle(request, owner);
    recording *started = same ? same : recording_start(request, owner, found, &error);
    if (!started) {
        caller_fail(self->caller, "cannot record", error->message,
                    "give the daemon a folder that it can write to, in TAPLINE_DATA_DIR");
    } else if (request->in_store) {
        self->has_started = !same || recording_take_in(same, found);
        recording_observe(started, on_toggled_on, self);
    } else {
        self->recording = started;
        recording_observe(started, on_streaming, self);
    }
}

static void on_toggled_off(void *context, const recording_status *status)
{
    session *self = context;
    if (status->state != RECORDING_FINISHED)
        return;

    g_ptr_array_add(self->captures, tl_message_copy(&status->capture));
    if (--self->n_unfinished == 0)
        finish_with(self, NULL, self->captures);
}

static void switch_off(session *self, const Ctl__Target *target)
{
    const identity *who = caller_identity(self->caller);
    const GPtrArray *all = recordings_all();

    for (guint i = 0; i < all->len; i++) {
        const recording_status *status = recording_get_status(all->pdata[i]);
        if (!status->request->in_store || !may_access(who, status->owner.uid) ||
            !recording_release(all->pdata[i], target, who))
            continue;

        if (status->state == RECORDING_STOPPING) {
            recording_observe(all->pdata[i], on_toggled_off, self);
            self->n_unfinished++;
        } else { /* it goes on for other processes */
            g_ptr_array_add(self->captures, tl_message_copy(&status->capture));
        }
    }

    if (self->n_unfinished > 0)
        return;
    if (self->captures->len > 0)
        finish_with(self, NULL, self->captures);
    else
        list_processes(self, target, false);
}

static void get_or_remove(session *self, const char *name, bool is_removal)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *what = g_strdup_printf("cannot %s %s", is_removal ? "remove" : "get", name);
    Ctl__Capture *capture = store_find(name, caller_identity(self->caller), &error);
    if (!capture) {
        caller_fail(self->caller, what, error->message, "tapline ls, to see what there is");
        return;
    }

    g_ptr_array_add(self->captures, capture);
    int r =
        is_removal ? unlink(capture->path) : open(capture->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (r < 0) {
        caller_fail(self->caller, what, g_strerror(errno), "");
        return;
    }

    finish_with(self, NULL, self->captures);
    if (!is_removal) {
        caller_send_file(self->caller, r, false);
        close(r);
    }
}

static const Ctl__Target *target_of(const Ctl__Request *request)
{
    switch (request->what_case) {
    case CTL__REQUEST__WHAT_LIST_PROCESSES:
        return request->list_processes;
    case CTL__REQUEST__WHAT_LIST_COUNTERS:
        return request->list_counters;
    case CTL__REQUEST__WHAT_TIMELINE_OFF:
        return request->timeline_off;
    case CTL__REQUEST__WHAT_START:
        return request->start->target;
    default:
        return NULL;
    }
}

/* A recording of a pid takes in later descendants by itself, so it waits only for the first. */
static bool should_wait_for_agents(const session *self)
{
    const Ctl__Target *target = target_of(self->request);
    if (!target || tl_now() >= settled_at || target->by_case == CTL__TARGET__BY_LAUNCHED)
        return false;

    g_autoptr(GPtrArray) found = target_find(target, caller_identity(self->caller));
    bool is_listing = self->request->what_case == CTL__REQUEST__WHAT_LIST_PROCESSES ||
                      self->request->what_case == CTL__REQUEST__WHAT_LIST_COUNTERS;
    return is_listing || target->by_case != CTL__TARGET__BY_PID || found->len == 0;
}

static void carry_out(void *context)
{
    session *self = context;
    const Ctl__Request *request = self->request;
    const Ctl__Target *target = target_of(request);

    listeners_catch_up();
    if (should_wait_for_agents(self)) {
        timer_set(self->settling, SETTLING_LOOK_INTERVAL);
    } else if (target && request->what_case == CTL__REQUEST__WHAT_START) {
        start(self, request->start);
    } else if (target && request->what_case == CTL__REQUEST__WHAT_TIMELINE_OFF) {
        switch_off(self, target);
    } else if (target) {
        list_processes(self, target, request->what_case == CTL__REQUEST__WHAT_LIST_COUNTERS);
    } else if (request->what_case == CTL__REQUEST__WHAT_LIST_CAPTURES) {
        g_autoptr(GPtrArray) captures = store_list(caller_identity(self->caller));
        finish_with(self, NULL, captures);
    } else if (request->what_case == CTL__REQUEST__WHAT_GET) {
        get_or_remove(self, request->get, false);
    } else if (request->what_case == CTL__REQUEST__WHAT_REMOVE) {
        get_or_remove(self, request->remove, true);
    } else {
        caller_fail(self->caller, "the daemon cannot understand the request",
                    "it is incomplete, or from a newer tapline", "restart taplined");
    }
}

static void take_further_request(session *self, const Ctl__Request *request)
{
    if (request->what_case == CTL__REQUEST__WHAT_STOP && self->recording) {
        listeners_catch_up(); /* for a process that has come and gone since the last turn */
        recording_stop(self->recording, request->stop);
        return;
    }
    timer_stop(self->settling);
    recordings_forget_observer(self);
    if (self->recording)
        recording_stop(g_steal_pointer(&self->recording), "the caller broke the protocol");
    if (request->what_case == CTL__REQUEST__WHAT_STOP)
        caller_fail(self->caller, "stopped", "nothing was being recorded yet", "");
    else
        caller_fail(self->caller, "the daemon refuses the request",
                    "a connection carries one request", "");
}

static void on_request(caller *from, const Ctl__Request *request, void **state)
{
    if (*state) {
        take_further_request(*state, request);
        return;
    }

    g_autoptr(GError) error = NULL;
    if (!rights_accept_orders(caller_identity(from))) {
        caller_fail(from, "the daemon refuses the request", "it serves only the user who runs it",
                    "unset TAPLINE_RUNTIME_DIR, to use a daemon of your own");
    } else if (request->armnn && !listeners_bind_gatord(&error)) {
        caller_fail(from, "cannot listen for Arm NN", error->message,
                    "stop gatord, or the other taplined");
    } else {
        session *self = *state = g_new(session, 1);
        *self = (session){from, tl_message_copy(request), timer_new(carry_out, self),
                          .captures = g_ptr_array_new_with_free_func(tl_message_free)};
        carry_out(self);
    }
}

static void on_close(void *state)
{
    session *self = state;
    if (!self)
        return;

    recordings_forget_observer(self);
    if (self->recording)
        recording_stop(self->recording, "the caller went away");
    tl_message_free(self->request);
    timer_free(self->settling);
    g_ptr_array_unref(self->captures);
    g_free(self);
}

void requests_accept(int fd)
{
    callers_accept(fd, (caller_handlers){on_request, on_close});
}
