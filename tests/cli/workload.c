#include "tests/cli/workload.h"

#include <unistd.h>

child *workload_start_with(const char *const *argv)
{
    child *self = child_start(argv);
    workload_do(self, "");
    return self;
}

child *workload_start(void)
{
    return workload_start_with(ARGV(WORKLOAD, "-"));
}

child *workload_start_named(const char *name)
{
    g_autofree char *path = g_strconcat("./", name, NULL);
    cr_assert(symlink(WORKLOAD, path) == 0);
    return workload_start_with(ARGV(path, "-"));
}

void workload_do(child *self, const char *order)
{
    child_send(self, "%s", order);
    await_line(self->out, "done");
}

void workload_switch_on(const child *self)
{
    assert_tapline(0, "is on for 1 process", "timeline", "on", "--pid", DECIMAL(self->pid));
}

char *workload_switch_off(const child *self)
{
    g_autoptr(json_t) stored = TAPLINE_JSON("timeline", "off", "--pid", DECIMAL(self->pid));
    assert_equal(json_array_size(stored), 1);
    return g_strdup(text_at(json_array_get(stored, 0), "path"));
}

int64_t count_in(const char *file, const char *name)
{
    g_autoptr(json_t) report = TAPLINE_JSON("report", file);
    return count_of(report, name);
}
