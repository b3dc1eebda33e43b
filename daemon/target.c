#include "daemon/target.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    MAX_GENERATIONS = 256
};

typedef struct {
    char state;
    pid_t parent;
} kernel_view;

static bool ask_kernel(pid_t pid, kernel_view *ret)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;

    const char *after_name = strrchr(text, ')'); /* the name may hold anything */
    if (!after_name || strlen(after_name) < 5)
        return false;
    *ret = (kernel_view){after_name[2], (pid_t)strtol(after_name + 4, NULL, 10)};
    return true;
}

static bool is_or_descends_from(pid_t pid, pid_t ancestor)
{
    kernel_view view;
    for (int i = 0; i < MAX_GENERATIONS && pid != ancestor && ask_kernel(pid, &view); i++)
        pid = view.parent;
    return pid == ancestor && pid > 0;
}

static bool is_running(pid_t pid)
{
    kernel_view view;
    return ask_kernel(pid, &view) && view.state != 'Z' && view.state != 'X';
}

bool target_matches(const Ctl__Target *target, const identity *caller, const process *candidate)
{
    if (!may_access(caller, candidate->peer.uid))
        return false;

    switch (target->by_case) {
    case CTL__TARGET__BY_PID:
        return is_or_descends_from(candidate->peer.pid, target->pid);
    case CTL__TARGET__BY_LAUNCHED:
        return is_or_descends_from(candidate->peer.pid, caller->pid);
    case CTL__TARGET__BY_NAME:
        return fnmatch(target->name, process_info(candidate)->name, 0) == 0;
    case CTL__TARGET__BY_JOB:
        return *target->job && strcmp(target->job, process_info(candidate)->job) == 0;
    case CTL__TARGET__BY_ALL:
        return true;
    default:
        return false;
    }
}

GPtrArray *target_find(const Ctl__Target *target, const identity *caller)
{
    const GPtrArray *all = processes_all();
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (target_matches(target, caller, all->pdata[i]))
            g_ptr_array_add(found, all->pdata[i]);
    return found;
}

bool target_covers(const Ctl__Target *target, const Ctl__Target *other)
{
    g_autoptr(GBytes) packed = tl_message_pack(target), other_packed = tl_message_pack(other);
    return target->by_case == CTL__TARGET__BY_ALL || g_bytes_equal(packed, other_packed);
}

bool target_is_open_ended(const Ctl__Target *target)
{
    return target->by_case == CTL__TARGET__BY_ALL || target->by_case == CTL__TARGET__BY_LAUNCHED;
}

bool target_lives_on(const Ctl__Target *target)
{
    return target_is_open_ended(target) ||
           (target->by_case == CTL__TARGET__BY_PID && is_running(target->pid));
}

static void explain_pid(pid_t pid, const identity *caller, Ctl__Failure *failure)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    struct stat status;

    if (!is_running(pid) || stat(path, &status) < 0) {
        failure->because = "no process has that pid";
    } else if (!may_access(caller, status.st_uid)) {
        failure->because = "it belongs to another user";
        failure->cure = "as that user, as root, or as a member of the tapline group";
    } else {
        failure->because = "neither it nor a descendant has an agent connected to this daemon";
        failure->cure = "link it with libtapline and call tapline_init(); for Arm NN, have the "
                        "daemon listening (--armnn) before it starts";
    }
}

Ctl__Failure *target_explain_miss(const Ctl__Target *target, const identity *caller)
{
    Ctl__Failure failure = CTL__FAILURE__INIT;
    g_autofree char *what = NULL;

    failure.cure = "tapline ps, to see what is connected";
    if (target->by_case == CTL__TARGET__BY_PID) {
        what = g_strdup_printf("nothing matches --pid %d", target->pid);
        explain_pid(target->pid, caller, &failure);
    } else if (target->by_case == CTL__TARGET__BY_NAME) {
        what = g_strdup_printf("nothing matches --name '%s'", target->name);
        failure.because = "no connected process of yours has such a name";
    } else if (target->by_case == CTL__TARGET__BY_JOB) {
        what = g_strdup_printf("nothing matches --job '%s'", target->job);
        failure.because = "no connected process of yours has that job id";
    } else {
        what = g_strdup("nothing matches --all");
        failure.because = "no process of yours is connected";
        failure.cure = "link the program with libtapline and call tapline_init()";
    }
    failure.what = what;
    return tl_message_copy(&failure);
}
