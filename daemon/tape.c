#include "daemon/tape.h"

#include "capture/error.h"
#include "capture/step_marker.h"
#include "capture/units.h"
#include "daemon/log.h"
#include "daemon/space.h"
#include "daemon/step_window.h"

enum {
    SMALLEST_ROOM = 64 << 10
};

typedef struct {
    sink sink;
    tl_tap_writer *writer;
    int64_t start_time, next_flush;
    uint64_t size_when_limited;
    int64_t first_step;
    bool has_had_its_steps;
} tape;

typedef struct {
    member member;
    tl_tap_input *input;
    tl_step_marker *marker; /* if spans are to be the steps */
    step_window *window;    /* with a limit in steps */
} channel;

static void on_batch(subscription *subscriber, const tl_batch *batch)
{
    channel *self = (channel *)subscriber;
    tl_batch marked = self->marker ? tl_step_marker_apply(self->marker, batch) : *batch;
    if (self->window)
        step_window_add(self->window, &marked);
    else
        tl_tap_input_write(self->input, &marked);
}

static void on_round(subscription *subscriber)
{
    channel *self = (channel *)subscriber;
    if (!self->window)
        return;
    step_window_end_round(self->window);
    if (step_window_is_done(self->window))
        recording_review_soon(self->member.recording);
}

static member *join(sink *base, process *joining, const char *note)
{
    tape *self = (tape *)base;
    const Ctl__Start *request = base->status->request;
    channel *joined = g_new(channel, 1);

    *joined = (channel){
        {{request->counters, request->period_ns, request->never_wait, on_batch, on_round}},
        tl_tap_input_new(self->writer, joining->catalog)};
    if (note)
        tl_tap_input_note(joined->input, 0, note);
    if (*request->step_span)
        joined->marker = tl_step_marker_new(joining->catalog, request->step_span);
    if (request->steps > 0)
        joined->window = step_window_new(request->steps, &self->first_step, joined->input);
    return &joined->member;
}

static void leave(sink *base, member *leaving)
{
    channel *left = (channel *)leaving;
    int64_t last_step_end = left->window ? step_window_close(left->window) : INT64_MAX;
    int64_t now = tl_now();

    tl_tap_input_close(left->input, MIN(last_step_end, now));
    ((tape *)base)->has_had_its_steps |= last_step_end != INT64_MAX;
    g_clear_pointer(&left->marker, tl_step_marker_free);
    g_free(left);
}

/* Lets go of processes that have made their steps. Those that make none do not hold things up. */
static bool are_steps_done(tape *self)
{
    const GPtrArray *members = self->sink.members;
    bool is_any_stepping = false;
    for (guint i = members->len; self->sink.status->request->steps > 0 && i-- > 0;) {
        channel *each = members->pdata[i];
        if (step_window_is_done(each->window))
            process_unsubscribe(&each->member.subscription);
        else
            is_any_stepping |= step_window_has_steps(each->window);
    }
    return self->has_had_its_steps && !is_any_stepping;
}

static void set_limit(tape *self)
{
    const store_file *file = self->sink.status->file;
    uint64_t max_size = self->sink.status->request->max_size;
    uint64_t limit = tl_tap_writer_size(self->writer) + space_left(file->space, file->owner);
    bool is_own_limit = max_size > 0 && max_size < limit;

    g_autofree char *complaint =
        is_own_limit ? g_strdup_printf("it reached its size limit, %s; --max-size sets another",
                                       size_text(max_size).text)
                     : space_complaint(file->space);
    tl_tap_writer_limit(self->writer, is_own_limit ? max_size : limit, complaint);
    self->size_when_limited = tl_tap_writer_size(self->writer);
}

static const char *review(sink *base, int64_t now)
{
    tape *self = (tape *)base;
    if (tl_tap_writer_size(self->writer) != self->size_when_limited)
        set_limit(self);
    if (now >= self->next_flush || base->status->request->is_live) {
        self->next_flush = now + STORE_FLUSH_INTERVAL;
        tl_tap_writer_flush(self->writer, NULL);
    }
    base->status->capture.size = tl_tap_writer_size(self->writer);

    if (tl_tap_writer_has_failed(self->writer))
        return "a failure";
    return are_steps_done(self) ? "step limit" : NULL;
}

static void finish(sink *base)
{
    tape *self = (tape *)base;
    Ctl__Capture *capture = &base->status->capture;
    g_autoptr(GError) error = NULL;
    tl_ending ending = TL__ENDING__INIT;

    if (base->status->request->steps > 0 && self->first_step == INT64_MAX) {
        g_autofree char *reason =
            g_strconcat(capture->reason, "; no step began, so nothing was kept", NULL);
        recording_set_reason(base->status->recording, reason);
    }
    ending.end_time = tl_now();
    ending.reason = capture->reason;
    capture->lost_events = tl_tap_writer_lost_events(self->writer);
    capture->duration_ns = ending.end_time - self->start_time;
    capture->complete = tl_tap_writer_finish(self->writer, &ending, &error);
    capture->size = tl_tap_writer_size(self->writer);
    if (error) {
        recording_set_reason(base->status->recording, error->message);
        log_line("a recording ended early: %s", error->message);
    }

    tl_tap_writer_free(self->writer);
    recording_conclude(base->status->recording);
    g_free(self);
}

sink *tape_new(sink base, const process *leader, GError **error)
{
    recording_status *status = base.status;
    store_space space = status->request->in_store ? SPACE_CAPTURES : SPACE_BACKLOG;
    if (space_left(space, status->owner.uid) < SMALLEST_ROOM) {
        g_autofree char *complaint = space_complaint(space);
        tl_fail(error, "%s", complaint);
        return NULL;
    }

    g_autofree char *title =
        leader ? g_strdup_printf("%s-%d", process_info(leader)->name, leader->peer.pid)
               : g_strdup("all");
    status->file = store_create(space, status->owner.uid, title, error);
    if (!status->file)
        return NULL;

    tl_header header = store_header(status->owner.uid, status->capture.pid);
    status->capture.start_wall_ns = header.start_wall_ns;
    g_free(status->capture.path);
    status->capture.path = g_strdup(status->file->path);

    tape *self = g_new(tape, 1);
    *self = (tape){{join, leave, review, finish, status, base.members},
                   tl_tap_writer_new(status->file->fd, &header),
                   header.start_time,
                   .first_step = INT64_MAX};
    set_limit(self);
    return &self->sink;
}
