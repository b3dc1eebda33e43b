#include "daemon/requests.h"

#include "daemon/config.h"
#include "daemon/listeners.h"
#include "daemon/session.h"
#include "daemon/snapshot.h"
#include "daemon/space.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SETTLING_TIME TL_SECOND
#define SETTLING_LOOK_INTERVAL (10 * TL_MS)

static int64_t settled_at;

void requests_init(void)
{
    settled_at = tl_now() + SETTLING_TIME;
}

static void get_or_remove(session *self, const char *name, bool is_removal)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *what = g_strdup_printf("cannot %s %s", is_removal ? "remove" : "get", name);
    Ctl__Capture *capture = store_find(name, session_identity(self), &error);
    if (!capture) {
        caller_fail(self->caller, what, error->message, "tapline ls, to see what there is");
        return;
    }

    g_ptr_array_add(self->captures, capture);
    int fd = is_removal ? -1 : open(capture->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (is_removal ? !store_remove(capture, &error) : fd < 0) {
        caller_fail(self->caller, what, error ? error->message : g_strerror(errno), "");
        return;
    }

    session_finish(self, NULL, self->captures);
    if (fd >= 0) {
        caller_send_file(self->caller, fd, false);
        close(fd);
    }
}

static void describe_daemon(session *self)
{
    g_autoptr(GError) error = NULL;
    struct statvfs disk = {0};
    Ctl__Space spaces[SPACE_COUNT], *list[SPACE_COUNT];
    Ctl__Daemon daemon = CTL__DAEMON__INIT;
    Ctl__Reply reply = CTL__REPLY__INIT;

    for (store_space i = 0; i < SPACE_COUNT; i++) {
        spaces[i] = (Ctl__Space){PROTOBUF_C_MESSAGE_INIT(&ctl__space__descriptor),
                                 (char *)space_name(i), space_used(i, session_identity(self)->uid),
                                 space_quota(i), i == SPACE_SNAPSHOTS || i == SPACE_KEPT};
        list[i] = &spaces[i];
    }
    daemon.version = TL_VERSION;
    daemon.uid = geteuid();
    daemon.config = (char *)config_path();
    daemon.store = (char *)store_folder();
    daemon.store_problem = store_is_writable(&error) ? "" : error->message;
    daemon.disk_free = statvfs(store_folder(), &disk) == 0 ? disk.f_bavail * disk.f_frsize : 0;
    daemon.spaces = list;
    daemon.n_spaces = SPACE_COUNT;
    daemon.listens_for_armnn = listeners_have_gatord();
    reply.daemon = &daemon;
    caller_finish(self->caller, &reply);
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
    case CTL__REQUEST__WHAT_SNAPSHOT:
        return request->snapshot;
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

    g_autoptr(GPtrArray) found = target_find(target, session_identity(self));
    bool is_listing = self->request->what_case == CTL__REQUEST__WHAT_LIST_PROCESSES ||
                      self->request->what_case == CTL__REQUEST__WHAT_LIST_COUNTERS;
    return is_listing || target->by_case != CTL__TARGET__BY_PID || found->len == 0;
}

/* Whoever looks in the store just after a crash should find its snapshot. */
static bool should_wait_for_snapshots(session *self)
{
    self->first_later_snapshot = MIN(self->first_later_snapshot, snapshots_next_number());
    return self->request->what_case == CTL__REQUEST__WHAT_LIST_CAPTURES &&
           !snapshots_are_stored(session_identity(self), self->first_later_snapshot);
}

static void answer(session *self, const Ctl__Request *request)
{
    const Ctl__Target *target = target_of(request);
    switch (request->what_case) {
    case CTL__REQUEST__WHAT_START:
        if (!target)
            break;
        answer_start(self, request->start);
        return;
    case CTL__REQUEST__WHAT_TIMELINE_OFF:
        answer_timeline_off(self, target);
        return;
    case CTL__REQUEST__WHAT_SNAPSHOT:
        answer_snapshot(self, target);
        return;
    case CTL__REQUEST__WHAT_LIST_PROCESSES:
    case CTL__REQUEST__WHAT_LIST_COUNTERS:
        session_list_processes(self, target,
                               request->what_case == CTL__REQUEST__WHAT_LIST_COUNTERS);
        return;
    case CTL__REQUEST__WHAT_LIST_CAPTURES: {
        g_autoptr(GPtrArray) captures = store_list(session_identity(self));
        session_finish(self, NULL, captures);
        return;
    }
    case CTL__REQUEST__WHAT_GET:
        get_or_remove(self, request->get, false);
        return;
    case CTL__REQUEST__WHAT_REMOVE:
        get_or_remove(self, request->remove, true);
        return;
    case CTL__REQUEST__WHAT_LIST_TRIGGERS:
        answer_list_triggers(self, NULL);
        return;
    case CTL__REQUEST__WHAT_REMOVE_TRIGGER:
        answer_remove_trigger(self, request->remove_trigger);
        return;
    case CTL__REQUEST__WHAT_DESCRIBE_DAEMON:
        describe_daemon(self);
        return;
    default:
        break;
    }
    caller_fail(self->caller, "the daemon cannot understand the request",
                "it is incomplete, or from a newer tapline", "restart taplined");
}

static void carry_out(void *context)
{
    session *self = context;
    listeners_catch_up();
    if (should_wait_for_agents(self) || should_wait_for_snapshots(self))
        timer_set(self->settling, SETTLING_LOOK_INTERVAL);
    else
        answer(self, self->request);
}

static void take_further_request(session *self, const Ctl__Request *request)
{
    if (request->what_case == CTL__REQUEST__WHAT_STOP && self->recording) {
        listeners_catch_up(); /* for a process that has come and gone since the last turn */
        recording_stop(self->recording, STOPPED_BY_REQUEST, request->stop);
        return;
    }
    if (request->what_case == CTL__REQUEST__WHAT_STOP && self->spool) /* it is ending anyway */
        return;
    timer_stop(self->settling);
    recordings_forget_observer(self);
    if (self->recording)
        recording_stop(g_steal_pointer(&self->recording), STOPPED_BY_REQUEST,
                       "the caller broke the protocol");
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
        carry_out(*state = session_new(from, request, carry_out));
    }
}

static void on_close(void *state)
{
    if (state)
        session_close(state);
}

void requests_accept(int fd)
{
    callers_accept(fd, (caller_handlers){on_request, on_close});
}
