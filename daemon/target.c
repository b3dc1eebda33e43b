#include "daemon/target.h"

#include "daemon/kernel_view.h"

#include <fnmatch.h>
#include <sys/stat.h>

bool target_matches(const Ctl__Target *target, const identity *caller, const process *candidate)
{
    if (!may_access(caller, candidate->peer.uid))
        return false;

    switch (target->by_case) {
    case CTL__TARGET__BY_PID:
        return pid_is_or_descends_from(candidate->peer.pid, target->pid);
    case CTL__TARGET__BY_LAUNCHED:
        return pid_is_or_descends_from(candidate->peer.pid, caller->pid);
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

bool target_lives_on(const Ctl__Target *target, const identity *caller)
{
    if (target->by_case == CTL__TARGET__BY_LAUNCHED) /* 0 is a pid in another namespace */
        return caller->pid == 0 || pid_is_running(caller->pid);
    return target->by_case == CTL__TARGET__BY_ALL ||
           (target->by_case == CTL__TARGET__BY_PID && pid_is_running(target->pid));
}

char *target_describe(const Ctl__Target *target)
{
    switch (target->by_case) {
    case CTL__TARGET__BY_PID:
        return g_strdup_printf("--pid %d", target->pid);
    case CTL__TARGET__BY_NAME:
        return g_strdup_printf("--name '%s'", target->name);
    case CTL__TARGET__BY_JOB:
        return g_strdup_printf("--job '%s'", target->job);
    case CTL__TARGET__BY_LAUNCHED:
        return g_strdup("the command");
    default:
        return g_strdup("--all");
    }
}

static void explain_pid(pid_t pid, const identity *caller, Ctl__Failure *failure)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    struct stat status;

    if (!pid_is_running(pid) || stat(path, &status) < 0) {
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
    g_autofree char *words = target_describe(target);
    g_autofree char *what = g_strconcat("nothing matches ", words, NULL);

    failure.cure = "tapline ps, to see what is connected";
    if (target->by_case == CTL__TARGET__BY_PID) {
        explain_pid(target->pid, caller, &failure);
    } else if (target->by_case == CTL__TARGET__BY_NAME) {
        failure.because = "no connected process of yours has such a name";
    } else if (target->by_case == CTL__TARGET__BY_JOB) {
        failure.because = "no connected process of yours has that job id";
    } else {
        failure.because = "no process of yours is connected";
        failure.cure = "link the program with libtapline and call tapline_init()";
    }
    failure.what = what;
    return tl_message_copy(&failure);
}
