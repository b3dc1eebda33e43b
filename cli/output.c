#include "cli/output.h"

#include "cli/message.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A job's id is someone else's text, and must not lead out of the folder. */
static void append_as_name(GString *path, const char *text)
{
    g_autofree char *safe = g_strdup(text);
    g_strcanon(safe, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-+.", '_');
    if (safe[0] == '.')
        safe[0] = '_';
    g_string_append(path, safe);
}

static char *expand(const char *pattern, output_subject subject)
{
    GString *path = g_string_new(NULL);
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || !at[1] || !strchr("hjrp%", at[1]))
            g_string_append_c(path, *at);
        else if (*++at == 'h')
            append_as_name(path, g_get_host_name());
        else if (*at == 'j')
            append_as_name(path, subject.job && *subject.job ? subject.job : "nojob");
        else if (*at == '%')
            g_string_append_c(path, '%');
        else
            g_string_append_printf(path, "%d", *at == 'r' ? MAX(subject.rank, 0) : subject.pid);
    }
    return g_string_free(path, false);
}

static bool complain(const output *self, int errnum)
{
    g_autofree char *what = g_strconcat("cannot write ", self->path, NULL);
    fail(what, errnum == EEXIST ? "it exists" : g_strerror(errnum),
         errnum == EEXIST ? "another name, or --force to replace it" : NULL);
    return false;
}

static int open_path(output *self, bool force)
{
    /* Readable by its owner alone, as in the store: it may hold a program's arguments. */
    int fd = open(self->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    self->is_ours = fd >= 0;
    if (fd >= 0 || errno != EEXIST)
        return fd;

    struct stat status;
    if (force || (stat(self->path, &status) == 0 && !S_ISREG(status.st_mode)))
        return open(self->path, O_WRONLY | O_CLOEXEC);
    errno = EEXIST;
    return -1;
}

bool output_open(output *self, const options *given, const char *fallback, output_subject subject)
{
    *self = (output){expand(given->output ? given->output : fallback, subject)};

    bool is_stdout = strcmp(self->path, "-") == 0;
    int fd = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open_path(self, given->force);
    self->file = fd >= 0 ? fdopen(fd, "wb") : NULL;
    self->has_begun = is_stdout;
    return self->file || complain(self, errno);
}

bool output_begin(output *self)
{
    bool is_first = !self->has_begun;
    self->has_begun = true;
    return !is_first || ftruncate(fileno(self->file), 0) == 0 || errno == EINVAL /* not a file */ ||
           complain(self, errno);
}

bool output_write(output *self, const void *bytes, size_t size)
{
    if (!output_begin(self))
        return false;

    /* Flushed at once, so that a kill of this process leaves all that has arrived. */
    self->size += size;
    if (fwrite(bytes, 1, size, self->file) == size && fflush(self->file) == 0)
        return true;
    clearerr(self->file);
    return complain(self, errno);
}

bool output_close(output *self)
{
    FILE *file = g_steal_pointer(&self->file);
    bool has_failed = ferror(file);

    has_failed |= fclose(file) != 0;
    if (self->is_ours && !self->has_begun)
        unlink(self->path);
    return self->has_begun && (!has_failed || complain(self, errno));
}

void output_clear(output *self)
{
    if (self->file)
        output_close(self);
    g_free(self->path);
}

char *output_default_name(const char *program)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *base = g_path_get_basename(program);
    GString *name = g_string_new(NULL);

    append_as_name(name, base);
    g_string_append_printf(name, "-%s-%%p.tap", date);
    return g_string_free(name, false);
}

void output_print_path(const output *self)
{
    clear_progress();
    if (strcmp(self->path, "-") != 0)
        puts(self->path);
}

bool output_differs_from(const output *self, const char *input)
{
    struct stat written, read;
    if (fstat(fileno(self->file), &written) < 0 || stat(input, &read) < 0 ||
        written.st_dev != read.st_dev || written.st_ino != read.st_ino)
        return true;

    g_autofree char *what = g_strconcat("cannot write ", self->path, NULL);
    fail(what, "it is the file that is to be read", "another name");
    return false;
}
