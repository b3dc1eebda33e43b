#include "daemon/kernel_view.h"

#include "common/clock.h"

#include <glib.h>
#include <stdlib.h>

#define ANCESTRY_LIFE (10 * TL_MS)

enum {
    MAX_GENERATIONS = 256,
    FLAG_EXITING = 4,
};

/* The fields of /proc/PID/stat, counted from the one after the name. */
enum {
    FIELD_STATE,
    FIELD_PARENT,
    FIELD_FLAGS = 6,
    FIELD_THREADS = 17,
    FIELD_EXIT_CODE = 49,
};

bool kernel_view_of(pid_t pid, kernel_view *ret)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;

    const char *after_name = strrchr(text, ')'); /* the name may hold anything */
    g_auto(GStrv) fields = g_strsplit(after_name && after_name[1] ? after_name + 2 : "", " ", 0);
    if (g_strv_length(fields) <= FIELD_EXIT_CODE)
        return false;

    *ret = (kernel_view){
        .parent = (pid_t)strtol(fields[FIELD_PARENT], NULL, 10),
        .is_ending = strtoul(fields[FIELD_FLAGS], NULL, 10) & FLAG_EXITING,
        .is_dead =
            strchr("ZX", *fields[FIELD_STATE]) && strtol(fields[FIELD_THREADS], NULL, 10) < 2,
        .wait_status = (int)strtol(fields[FIELD_EXIT_CODE], NULL, 10),
    };
    return true;
}

bool pid_is_running(pid_t pid)
{
    kernel_view view;
    return kernel_view_of(pid, &view) && !view.is_dead;
}

/* Every recording asks about a process that arrives, so the last answer is held for a moment. */
bool pid_is_or_descends_from(pid_t pid, pid_t ancestor)
{
    static pid_t line[MAX_GENERATIONS];
    static size_t length;
    static int64_t read_at;

    if (line[0] != pid || tl_now() > read_at + ANCESTRY_LIFE) {
        read_at = tl_now();
        line[0] = pid;
        length = 1;
        for (kernel_view view; length < MAX_GENERATIONS && kernel_view_of(line[length - 1], &view);)
            line[length++] = view.parent;
    }
    for (size_t i = 0; i < length; i++)
        if (line[i] == ancestor)
            return ancestor > 0;
    return false;
}
