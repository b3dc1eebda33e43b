#include "tests/support/child.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void die_with_test(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static FILE *open_stream(int fd, const char *mode)
{
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fdopen(fd, mode);
}

child *child_start(const char *const *argv)
{
    g_autoptr(GError) error = NULL;
    child *self = g_new(child, 1);
    int in, out, err;

    cr_assert(g_spawn_async_with_pipes(NULL, (char **)argv, NULL,
                                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                       die_with_test, NULL, &self->pid, &in, &out, &err, &error),
              "%s", error->message);
    self->in = open_stream(in, "w");
    self->out = open_stream(out, "r");
    self->err = open_stream(err, "r");
    return self;
}

void child_free(child *self)
{
    if (self->pid > 0) {
        kill(self->pid, SIGKILL);
        child_wait(self);
    }
    fclose(self->out);
    fclose(self->err);
    g_free(self);
}

void child_send(child *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);

    fprintf(self->in, "%s\n", line);
    cr_assert(fflush(self->in) == 0, "cannot send '%s'", line);
}

const char *await_line(FILE *stream, const char *text)
{
    static char *line;
    static size_t capacity;
    g_autoptr(GString) seen = g_string_new(NULL);

    while (getline(&line, &capacity, stream) >= 0) {
        if (strstr(line, text))
            return g_strchomp(line);
        g_string_append(seen, line);
    }
    cr_assert_fail("the output ended without '%s'; it was:\n%s", text, seen->str);
    return "";
}

static void close_input(child *self)
{
    if (self->in)
        fclose(self->in);
    self->in = NULL;
}

int child_wait(child *self)
{
    int status = 0;
    close_input(self);
    waitpid(self->pid, &status, 0);
    self->pid = 0;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void *read_all(void *stream)
{
    GString *text = g_string_new(NULL);
    char bytes[4096];
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, stream)) > 0;)
        g_string_append_len(text, bytes, (gssize)size);
    return g_string_free(text, FALSE);
}

outcome *child_finish(child *self)
{
    close_input(self);
    GThread *err_reader = g_thread_new("stderr", read_all, self->err);

    outcome *result = g_new(outcome, 1);
    result->out = read_all(self->out);
    result->err = g_thread_join(err_reader);
    result->status = child_wait(self);
    return result;
}

outcome *run_to_end(const char *const *argv)
{
    g_autoptr(child) started = child_start(argv);
    return child_finish(started);
}

void outcome_free(outcome *self)
{
    g_free(self->out);
    g_free(self->err);
    g_free(self);
}
