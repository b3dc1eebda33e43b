#include "daemon/session.h"

#include "daemon/describe.h"

#define PULSE_INTERVAL (5 * TL_SECOND)

/* Saving a long past can outlast the caller's patience with a silent daemon. */
static void show_life(void *context)
{
    session *self = context;
    caller_reply(self->caller, &(Ctl__Reply)CTL__REPLY__INIT);
    timer_set(self->pulse, PULSE_INTERVAL);
}

session *session_new(caller *from, const Ctl__Request *request, loop_callback *carry_out)
{
    session *self = g_rc_box_new(session);
    *self = (session){from,
                      tl_message_copy(request),
                      timer_new(carry_out, self),
                      timer_new(show_life, self),
                      UINT64_MAX,
                      .processes = g_ptr_array_new_with_free_func(tl_message_free),
                      .captures = g_ptr_array_new_with_free_func(tl_message_free)};
    timer_set(self->pulse, PULSE_INTERVAL);
    return self;
}

session *session_ref(session *self)
{
    return g_rc_box_acquire(self);
}

static void clear_session(void *pointer)
{
    session *self = pointer;
    tl_message_free(self->request);
    charge_release(&self->for_snapshot);
    g_clear_pointer(&self->spool, store_file_unref);
    g_ptr_array_unref(self->processes);
    g_ptr_array_unref(self->captures);
}

void session_unref(session *self)
{
    g_rc_box_release_full(self, clear_session);
}

void session_close(session *self)
{
    recordings_forget_observer(self);
    if (self->recording)
        recording_stop(self->recording, STOPPED_BY_REQUEST, "the caller went away");
    timer_free(self->settling);
    timer_free(self->pulse);
    self->caller = NULL;
    session_unref(self);
}

Ctl__Reply reply_with(const GPtrArray *processes, const GPtrArray *captures)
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

void session_finish(session *self, const GPtrArray *processes, const GPtrArray *captures)
{
    Ctl__Reply reply = reply_with(processes, captures);
    caller_finish(self->caller, &reply);
}

void session_fail_to_match(session *self, const Ctl__Target *target)
{
    Ctl__Failure *why = target_explain_miss(target, session_identity(self));
    bool is_switching_off = self->request->what_case == CTL__REQUEST__WHAT_TIMELINE_OFF;
    caller_fail(self->caller, why->what, why->because,
                is_switching_off ? "tapline ls, since a capture ends with its target" : why->cure);
    tl_message_free(why);
}

GPtrArray *session_describe_matches(session *self, const Ctl__Target *target, bool with_counters)
{
    g_autoptr(GPtrArray) found = target_find(target, session_identity(self));
    GPtrArray *described = g_ptr_array_new_with_free_func(tl_message_free);
    for (guint i = 0; i < found->len; i++)
        g_ptr_array_add(described, describe_process(found->pdata[i], with_counters));
    return described;
}

void session_list_processes(session *self, const Ctl__Target *target, bool with_counters)
{
    g_autoptr(GPtrArray) described = session_describe_matches(self, target, with_counters);
    if (described->len > 0 || target_is_open_ended(target))
        session_finish(self, described, NULL);
    else
        session_fail_to_match(self, target);
}
