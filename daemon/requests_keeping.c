/* Snapshots and triggers. */
#include "daemon/describe.h"
#include "daemon/keep.h"
#include "daemon/session.h"

static void on_snapshot_written(void *context, const Ctl__Capture *capture)
{
    session *self = context;
    if (self->caller) {
        g_ptr_array_add(self->captures, tl_message_copy(capture));
        caller_send_file(self->caller, self->spool->fd, true);
        session_finish(self, self->processes, self->captures);
    }
    session_unref(self);
}

static Ctl__Process *describe_past(const past *held)
{
    const past_subject *subject = past_subject_of(held);
    if (past_process(held))
        return describe_process(past_process(held), false);

    Ctl__Process ended = CTL__PROCESS__INIT;
    ended.pid = ended.inner_pid = subject->pid;
    ended.uid = subject->uid;
    ended.name = subject->name;
    ended.job = subject->job;
    ended.rank = -1;
    return tl_message_copy(&ended);
}

static void fail_to_find_pasts(session *self, const Ctl__Target *target)
{
    g_autoptr(GPtrArray) found = target_find(target, session_identity(self));
    g_autofree char *words = target_describe(target);
    g_autofree char *what = g_strconcat("nothing is kept of ", words, NULL);
    g_autofree char *cure =
        g_strconcat("tapline timeline on ", words, " --keep 30s, beforehand", NULL);

    if (target->by_case == CTL__TARGET__BY_LAUNCHED)
        caller_fail(self->caller, what,
                    "none of its processes was connected in that time, or the daemon has restarted",
                    "link it with libtapline and call tapline_init(); for Arm NN, add --armnn");
    else if (found->len == 0)
        session_fail_to_match(self, target);
    else
        caller_fail(self->caller, what, "neither --keep nor a trigger is on for it", cure);
}

void answer_snapshot(session *self, const Ctl__Target *target)
{
    g_autoptr(GPtrArray) pasts = keep_find_pasts(target, session_identity(self));
    if (pasts->len == 0) {
        fail_to_find_pasts(self, target);
        return;
    }

    g_autoptr(GError) error = NULL;
    uid_t user = session_identity(self)->uid;
    self->for_snapshot = (charge){CHARGE_SNAPSHOTS, user};
    tl_problem problem = charge_set(&self->for_snapshot, 1);
    self->spool = problem ? NULL : store_create(SPACE_BACKLOG, user, NULL, &error);
    if (!self->spool) {
        caller_fail(self->caller, "cannot take a snapshot", problem ? problem : error->message, "");
        return;
    }

    for (guint i = 0; i < pasts->len; i++)
        g_ptr_array_add(self->processes, describe_past(pasts->pdata[i]));
    snapshot *taken = snapshot_new("snapshot", NULL);
    pasts_add_to_snapshot(pasts, PAST_WHOLE, taken);
    snapshot_write(taken, self->spool, on_snapshot_written, session_ref(self));
}

void answer_list_triggers(session *self, const recording *only)
{
    g_autoptr(GPtrArray) triggers = keep_list_triggers(session_identity(self), only);
    Ctl__Reply reply = CTL__REPLY__INIT;
    reply.triggers = (Ctl__Trigger **)triggers->pdata;
    reply.n_triggers = triggers->len;
    caller_finish(self->caller, &reply);
}

void answer_remove_trigger(session *self, uint32_t id)
{
    recording *found = keep_find_trigger(id, session_identity(self));
    if (!found) {
        g_autofree char *what = g_strdup_printf("cannot remove trigger %u", id);
        caller_fail(self->caller, what, "you have none with that number",
                    "tapline trigger ls, to see what there is");
        return;
    }
    answer_list_triggers(self, found);
    recording_stop(found, STOPPED_BY_REQUEST, "removed");
}
