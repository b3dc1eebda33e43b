#include "cli/stream.h"

#include "capture/units.h"
#include "cli/message.h"
#include "cli/rows.h"

#include <signal.h>
#include <sys/signalfd.h>

int catch_signals(const int *numbers)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (; *numbers; numbers++)
        sigaddset(&signals, *numbers);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

bool stream_open_file(stream *self, const options *given)
{
    bool is_all = given->target.by_case == CTL__TARGET__BY_ALL;
    bool needs_process = given->output ? strchr(given->output, '%') != NULL : !is_all;
    g_autoptr(Ctl__Reply) found = NULL;

    if (needs_process &&
        !(found = ask_daemon(
              given, REQUEST(LIST_PROCESSES, list_processes, (Ctl__Target *)&given->target), NULL)))
        return false;

    const Ctl__Process *first = found && found->n_processes > 0 ? found->processes[0] : NULL;
    output_subject subject =
        first ? (output_subject){first->job, first->rank, first->pid} : (output_subject){0};
    if (given->target.by_case == CTL__TARGET__BY_PID)
        subject.pid = given->target.pid;

    g_autofree char *default_name = output_default_name(first ? first->name : "all");
    return output_open(&self->file, given, default_name, subject);
}

static bool is_over(const stream *self)
{
    return self->finished || self->has_failed;
}

static void take(stream *self, Ctl__Reply *reply)
{
    self->has_failed |= self->daemon.has_failed;
    if (reply && reply->data.len > 0)
        self->has_failed |= !output_write(&self->file, reply->data.data, reply->data.len);

    if (reply && reply->done && reply->n_captures == 1)
        self->finished = reply;
    else if (reply && reply->started && !self->started)
        self->started = reply;
    else
        reply_free(reply);

    if (self->has_failed) /* which ends the recording */
        connection_close(&self->daemon);
}

bool stream_start(stream *self, const options *given)
{
    connection_open(&self->daemon, given, REQUEST(START, start, (Ctl__Start *)&given->start));
    while (!self->started && !is_over(self))
        take(self, connection_await_reply(&self->daemon));
    return self->started;
}

bool stream_receive(stream *self)
{
    for (bool has_more = true; has_more && !is_over(self);) {
        Ctl__Reply *reply = connection_take_reply(&self->daemon);
        has_more = reply != NULL;
        take(self, reply);
    }
    return !is_over(self);
}

static void store_the_rest(stream *self)
{
    while (!is_over(self)) {
        take(self, connection_await_reply(&self->daemon));
        show_progress("finishing: %s", size_text(self->file.size).text);
    }
}

void stream_stop(stream *self, const char *reason)
{
    if (!is_over(self))
        connection_send(&self->daemon, &REQUEST(STOP, stop, (char *)reason));
    store_the_rest(self);
}

void stream_take_snapshot(stream *self, const options *given)
{
    connection_open(&self->daemon, given,
                    REQUEST(SNAPSHOT, snapshot, (Ctl__Target *)&given->target));
    store_the_rest(self);
}

static bool explain(const stream *self)
{
    const Ctl__Capture *capture = self->finished->captures[0];
    size_t n_processes = self->finished->n_processes;

    if (!capture->complete) {
        fail("the recording ended early", capture->reason, NULL);
        return false;
    }
    say("saved %s: %s of %zu %s in %s (%s)", self->file.path,
        duration_text(capture->duration_ns).text, n_processes,
        plural(n_processes, "process", "processes"), size_text(self->file.size).text,
        capture->reason);
    warn_about_capture(capture);
    return true;
}

bool stream_conclude(stream *self, const options *given)
{
    bool has_file = self->file.has_begun;
    bool is_closed = output_close(&self->file);
    bool is_whole = self->finished && (is_closed || !has_file) && explain(self) && is_closed;
    if (has_file && !is_whole)
        say("%s has what was recorded until then, and is marked incomplete", self->file.path);

    const Ctl__Reply *last = self->finished ? self->finished : self->started;
    if (given->json && has_file && last && last->n_captures == 1) {
        g_autoptr(json_t) result = recording_row(last);
        json_object_set_new(result, "path", json_text_or_null(self->file.path));
        json_object_set_new(result, "complete", json_boolean(is_whole));
        print_json(result);
    }
    return is_whole;
}

void stream_clear(stream *self)
{
    connection_close(&self->daemon);
    output_clear(&self->file);
    reply_free(self->started);
    reply_free(self->finished);
}
