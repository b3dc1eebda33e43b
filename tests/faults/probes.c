#include "tests/faults/probes.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

void freeze(const child *process)
{
    kill(process->pid, SIGSTOP);
    assert_equal(waitpid(process->pid, NULL, WUNTRACED), process->pid);
}

int64_t status_kib(pid_t pid, const char *field)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid), *text = NULL;
    cr_assert(g_file_get_contents(path, &text, NULL, NULL));
    assert_contains(text, field);
    return g_ascii_strtoll(strstr(text, field) + strlen(field) + 1, NULL, 10);
}

tl_totals walk_capture(const char *path, void (*check)(void *source, const tl_span *span))
{
    g_autoptr(tl_source) source = tl_source_open(path, NULL, NULL);
    cr_assert(source);
    return tl_walk(source, &(tl_visitor){.span = check, .context = source});
}

const char *name_of(const tl_source *source, const tl_span *span)
{
    return tl_catalog_span_name(source->catalog, span->name);
}

char *caveats_of(const char *path)
{
    g_autoptr(json_t) report = TAPLINE_JSON("report", path);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < length_at(report, "caveats"); i++)
        g_string_append_printf(
            text, "%s\n", json_string_value(json_array_get(json_object_get(report, "caveats"), i)));
    return g_string_free(text, false);
}

/* The daemon reads its agents before it answers a request. */
bool has_logged(child *daemon)
{
    assert_tapline(0, "", "ls");
    return poll(&(struct pollfd){fileno(daemon->err), POLLIN}, 1, 0) > 0;
}

char *await_problem(pid_t pid)
{
    for (;;) {
        g_autoptr(json_t) rows = TAPLINE_JSON("ps");
        for (size_t i = 0; i < json_array_size(rows); i++) {
            const json_t *row = json_array_get(rows, i);
            if (int_at(row, "pid") == pid && json_is_string(json_object_get(row, "problem")))
                return g_strdup(text_at(row, "problem"));
        }
    }
}
