/* Starting recordings, and switching them off. */
#include "daemon/keep.h"
#include "daemon/session.h"
#include "daemon/tape.h"

enum {
    MAX_UNTOLD_FAILURES = 256
};

/* A toggle that ended early with nobody there. It is told to whoever switches it off. */
typedef struct {
    Ctl__Target *target;
    uid_t owner;
    Ctl__Capture *capture;
} untold_failure;

static GQueue untold_failures;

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
    g_autoptr(GPtrArray) processes = session_describe_matches(self, status->request->target, false);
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
        caller_send_file(self->caller, self->spool->fd, true);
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
    bool is_launch = request->target->by_case == CTL__TARGET__BY_LAUNCHED;

    for (guint i = 0; request->in_store && !has_limit && !is_launch && i < all->len; i++) {
        const recording_status *status = recording_get_status(all->pdata[i]);
        g_autoptr(GBytes) running = tl_message_pack(status->request);
        if (status->state <= RECORDING_RUNNING && status->owner.uid == owner->uid &&
            g_bytes_equal(wanted, running))
            return all->pdata[i];
    }
    return NULL;
}

static void free_failure(untold_failure *failure)
{
    tl_message_free(failure->target);
    tl_message_free(failure->capture);
    g_free(failure);
}

static void remember_failure(void *unused, const recording_status *status)
{
    (void)unused;
    if (status->state != RECORDING_FINISHED || status->capture.complete ||
        status->cause != STOPPED_BY_ITSELF)
        return;

    untold_failure failure = {tl_message_copy(status->request->target), status->owner.uid,
                              tl_message_copy(&status->capture)};
    g_queue_push_tail(&untold_failures, g_memdup2(&failure, sizeof failure));
    if (untold_failures.length > MAX_UNTOLD_FAILURES)
        free_failure(g_queue_pop_head(&untold_failures));
}

static void tell_of_failures(session *self, const Ctl__Target *target)
{
    g_autoptr(GPtrArray) found = target_find(target, session_identity(self));
    for (GList *link = untold_failures.head, *next; link; link = next) {
        untold_failure *failure = link->data;
        bool is_meant = target_covers(target, failure->target);
        for (guint i = 0; i < found->len; i++)
            is_meant |= ((process *)found->pdata[i])->peer.pid == failure->capture->pid;

        next = link->next;
        if (is_meant && may_access(session_identity(self), failure->owner)) {
            g_ptr_array_add(self->captures, g_steal_pointer(&failure->capture));
            free_failure(failure);
            g_queue_delete_link(&untold_failures, link);
        }
    }
}

static void on_trigger_armed(void *context, const recording_status *status)
{
    session *self = context;
    if (status->state == RECORDING_STARTING)
        return;
    answer_list_triggers(self, status->recording);
    recordings_forget_observer(self);
}

static const char *problem_of_all(const GPtrArray *processes)
{
    const char *problem = NULL;
    for (guint i = 0; i < processes->len; i++)
        if (!(problem = ((const process *)processes->pdata[i])->problem))
            break;
    return problem;
}

static void follow(session *self, recording *started, const Ctl__Start *request)
{
    if (is_trigger(request)) {
        recording_observe(started, on_trigger_armed, self);
    } else if (request->in_store) {
        recording_observe(started, on_toggled_on, self);
    } else {
        self->recording = started;
        self->spool = store_file_ref(recording_get_status(started)->file);
        recording_observe(started, on_streaming, self);
    }
}

void answer_start(session *self, const Ctl__Start *request)
{
    const identity *owner = session_identity(self);
    g_autoptr(GPtrArray) found = target_find(request->target, owner);
    bool may_be_empty = target_is_open_ended(request->target) ||
                        (is_trigger(request) && recording_expects_more(request, owner));
    if (found->len == 0 && !may_be_empty) {
        session_fail_to_match(self, request->target);
        return;
    }

    const char *fault = recording_find_fault(request, owner);
    fault = fault || may_be_empty ? fault : problem_of_all(found);
    if (fault) {
        caller_fail(self->caller, "cannot record", fault, "");
        return;
    }

    recording *same = find_same_toggle(request, owner);
    if (same) {
        self->has_started = recording_take_in(same, found);
        follow(self, same, request);
        return;
    }

    g_autoptr(GError) error = NULL;
    recording *started =
        recording_start(request, owner, found, is_keeping(request) ? keep_new : tape_new, &error);
    if (!started) {
        caller_fail(self->caller, "cannot record", error->message,
                    store_is_writable(NULL)
                        ? ""
                        : "give the daemon a folder that it can write to, in TAPLINE_DATA_DIR");
        return;
    }
    self->has_started = request->in_store;
    if (request->in_store)
        recording_observe(started, remember_failure, NULL);
    follow(self, started, request);
}

static void on_toggled_off(void *context, const recording_status *status)
{
    session *self = context;
    if (status->state != RECORDING_FINISHED)
        return;

    g_ptr_array_add(self->captures, tl_message_copy(&status->capture));
    if (--self->n_unfinished == 0)
        session_finish(self, NULL, self->captures);
}

void answer_timeline_off(session *self, const Ctl__Target *target)
{
    const identity *who = session_identity(self);
    const GPtrArray *all = recordings_all();

    tell_of_failures(self, target);
    for (guint i = 0; i < all->len; i++) {
        const recording_status *status = recording_get_status(all->pdata[i]);
        if (!status->request->in_store || is_trigger(status->request) ||
            !may_access(who, status->owner.uid) || !recording_release(all->pdata[i], target, who))
            continue;

        if (status->state == RECORDING_STOPPING) {
            recording_observe(all->pdata[i], on_toggled_off, self);
            self->n_unfinished++;
        } else {
            Ctl__Capture *capture = tl_message_copy(&status->capture);
            capture->goes_on = true;
            g_ptr_array_add(self->captures, capture);
        }
    }

    if (self->n_unfinished > 0)
        return;
    if (self->captures->len > 0)
        session_finish(self, NULL, self->captures);
    else
        session_list_processes(self, target, false);
}
