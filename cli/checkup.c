#include "cli/checkup.h"

#include "capture/units.h"
#include "cli/connection.h"
#include "cli/message.h"
#include "common/clock.h"
#include "common/environment.h"
#include "protocol/ring.h"

#include <sys/resource.h>

#define NEARLY_FULL 0.9

enum {
    LITTLE_DISK = 200000000
};

void checkup_add(checkup *self, verdict status, const char *what, const char *cure,
                 const char *format, ...)
{
    static const char *const names[] = {"ok", "note", "problem"};
    va_list args;
    va_start(args, format);
    g_autofree char *finding = g_strdup_vprintf(format, args);
    va_end(args);

    self->has_problem |= status == VERDICT_PROBLEM;
    json_array_append_new(self->rows, json_pack("{ss ss so so}", "status", names[status], "what",
                                                what, "finding", json_text_or_null(finding), "cure",
                                                json_text_or_null(cure)));
}

void check_machine(checkup *self)
{
    if (tl_clock_choose() == TL_CLOCK_COUNTER)
        checkup_add(self, VERDICT_OK, "clock", NULL,
                    "events are stamped with the processor's counter");
    else
        checkup_add(
            self, VERDICT_NOTE, "clock",
            "tsc in /sys/devices/system/clocksource/clocksource0/current_clocksource, if it is "
            "offered",
            "the kernel does not use the processor's counter, so each event asks it for the time");

    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(tl_ring))
        checkup_add(self, VERDICT_PROBLEM, "limits", "ulimit -f unlimited",
                    "the limit on a file's size is below the %s that a program shares with the "
                    "daemon, so it falls back on plain PIPE and misses its first events",
                    size_text(sizeof(tl_ring)).text);
    if (tl_getenv("TAPLINE_SOCKET"))
        checkup_add(self, VERDICT_NOTE, "server", "unset TAPLINE_SOCKET",
                    "programs started from here talk to %s, unless tapline run starts them",
                    tl_getenv("TAPLINE_SOCKET"));
}

/* What would have gone to standard error. */
static void add_failure(void *self, const char *what, const char *because, const char *cure)
{
    checkup_add(self, VERDICT_PROBLEM, ((checkup *)self)->subject, cure, "%s%s%s", what,
                because && *because ? ": " : "", because ? because : "");
}

static Ctl__Reply *ask(checkup *self, const char *subject, const options *given,
                       Ctl__Request request, tl_runtime_dir *ret_dir)
{
    self->subject = subject;
    divert_failures(add_failure, self);
    Ctl__Reply *reply = ask_daemon(given, request, ret_dir);
    divert_failures(NULL, NULL);
    return reply;
}

static void check_store(checkup *self, const Ctl__Daemon *daemon)
{
    if (*daemon->store_problem)
        checkup_add(self, VERDICT_PROBLEM, "store",
                    "free some space, or start the daemon with another TAPLINE_DATA_DIR", "%s",
                    daemon->store_problem);
    else if (daemon->disk_free < LITTLE_DISK)
        checkup_add(self, VERDICT_NOTE, "store", "free some space", "%s has only %s free",
                    daemon->store, size_text(daemon->disk_free).text);
    else
        checkup_add(self, VERDICT_OK, "store", NULL, "%s has %s free", daemon->store,
                    size_text(daemon->disk_free).text);

    for (size_t i = 0; i < daemon->n_spaces; i++) {
        const Ctl__Space *space = daemon->spaces[i];
        bool is_tight =
            !space->makes_room && (double)space->used > NEARLY_FULL * (double)space->quota;
        checkup_add(
            self, is_tight ? VERDICT_PROBLEM : VERDICT_OK, "quota",
            is_tight ? "tapline ls and tapline rm, or raise it in the daemon's config file" : NULL,
            "%s: %s of %s", space->name, size_text(space->used).text, size_text(space->quota).text);
    }
}

bool check_daemon(checkup *self, const options *given)
{
    tl_runtime_dir dir;
    g_autoptr(Ctl__Reply) reply =
        ask(self, "daemon", given, REQUEST(DESCRIBE_DAEMON, describe_daemon, true), &dir);
    const Ctl__Daemon *daemon = reply ? reply->daemon : NULL;
    if (!daemon)
        return false;

    bool is_same = g_str_equal(daemon->version, TL_VERSION);
    checkup_add(self, is_same ? VERDICT_OK : VERDICT_NOTE, "daemon",
                is_same ? NULL : "restart it, since this is tapline " TL_VERSION,
                "taplined %s, process %d of user %u, answers in %s%s%s", daemon->version,
                reply->daemon_pid, daemon->uid, dir.path, *daemon->config ? "; it read " : "",
                daemon->config);
    if (daemon->listens_for_armnn)
        checkup_add(self, VERDICT_OK, "Arm NN", NULL, "the daemon listens on " TL_GATORD_SOCKET);
    else
        checkup_add(self, VERDICT_NOTE, "Arm NN",
                    "tapline ps --armnn, before such a program starts",
                    "the daemon does not listen on " TL_GATORD_SOCKET);
    check_store(self, daemon);
    return true;
}

/* The value of a variable when the process started, or NULL. */
static char *variable_of(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid), *bytes = NULL;
    g_autofree char *prefix = g_strconcat(name, "=", NULL);
    gsize size = 0;
    g_file_get_contents(path, &bytes, &size, NULL);

    for (const char *entry = bytes; size > 0 && entry < bytes + size; entry += strlen(entry) + 1)
        if (g_str_has_prefix(entry, prefix) && entry[strlen(prefix)])
            return g_strdup(entry + strlen(prefix));
    return NULL;
}

static bool has_agent_memory(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid), *maps = NULL;
    return g_file_get_contents(path, &maps, NULL, NULL) && strstr(maps, "/memfd:tapline");
}

/* The daemon knows only that it is not connected. With the caller's rights, more can be seen. */
static bool explain_absence(checkup *self, pid_t pid)
{
    g_autofree char *server = variable_of(pid, "TAPLINE_SOCKET");
    g_autofree char *dir = variable_of(pid, "TAPLINE_RUNTIME_DIR");
    if (!has_agent_memory(pid))
        return false;

    if (server)
        checkup_add(self, VERDICT_PROBLEM, "process", "start it without TAPLINE_SOCKET",
                    "process %d has an agent, which was told to talk to %s", pid, server);
    else if (g_strcmp0(dir, tl_getenv("TAPLINE_RUNTIME_DIR")) != 0)
        checkup_add(self, VERDICT_PROBLEM, "process", "give tapline the same TAPLINE_RUNTIME_DIR",
                    "process %d has an agent, which looks for its daemon in %s", pid,
                    dir ? dir : "the usual folders");
    else
        checkup_add(self, VERDICT_PROBLEM, "process",
                    "call tapline_init(); in a container, mount the daemon's folder; and run the "
                    "daemon as the same user or as root",
                    "process %d uses libtapline, but has not connected", pid);
    return true;
}

static void check_process(checkup *self, const Ctl__Process *each)
{
    bool is_ours = g_str_has_prefix(each->agent, "tapline");
    if (*each->problem)
        checkup_add(self, VERDICT_PROBLEM, "process", "restart it",
                    "%s (%d) is no longer decoded: %s", each->name, each->pid, each->problem);
    else if (is_ours && g_str_equal(each->transport, "pipe"))
        checkup_add(
            self, VERDICT_NOTE, "process", "raise ulimit -f and ulimit -n for it",
            "%s (%d) could not share memory, so it costs more and a kill loses its last events",
            each->name, each->pid);
    else
        checkup_add(self, VERDICT_OK, "process", NULL, "%s (%d) can be recorded%s%s", each->name,
                    each->pid, each->keep_ns ? "; the daemon keeps its last " : "",
                    each->keep_ns ? duration_text(each->keep_ns).text : "");
}

void check_processes(checkup *self, const options *given)
{
    size_t n_before = json_array_size(self->rows);
    g_autoptr(Ctl__Reply) reply =
        ask(self, "process", given,
            REQUEST(LIST_PROCESSES, list_processes, (Ctl__Target *)&given->target), NULL);

    if (!reply && given->target.by_case == CTL__TARGET__BY_PID &&
        explain_absence(self, given->target.pid))
        json_array_remove(self->rows, n_before);
    if (reply && reply->n_processes == 0)
        checkup_add(self, VERDICT_NOTE, "process", "tapline doctor --pid N, for one that should be",
                    "none is connected");
    for (size_t i = 0; reply && i < reply->n_processes; i++)
        check_process(self, reply->processes[i]);
}
