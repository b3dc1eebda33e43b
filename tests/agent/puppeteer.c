#include "tests/agent/puppeteer.h"

child *puppet_start(void)
{
    return puppet_start_as(ARGV(PUPPET));
}

child *puppet_start_as(const char *const *argv)
{
    child *puppet = child_start(argv);
    puppet_do(puppet, "init");
    return puppet;
}

int64_t puppet_do(child *puppet, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *script = g_strdup_vprintf(format, args);
    va_end(args);

    g_auto(GStrv) commands = g_strsplit(script, "; ", -1);
    int64_t answer = 0;
    for (char **command = commands; *command; command++) {
        child_send(puppet, "%s", *command);
        answer = g_ascii_strtoll(await_line(puppet->out, "ok ") + strlen("ok "), NULL, 10);
    }
    return answer;
}

void puppet_finish(child *puppet)
{
    g_autoptr(outcome) end = child_finish(puppet);
    cr_assert(end->status == 0, "it ended with %d:\n%s%s", end->status, end->out, end->err);
}
