#include "cli/output.h"

#include "cli/message.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_SUFFIX ".XXXXXX"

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

bool output_begin_whole(output *self)
{
    struct stat status;
    bool is_replacing = !self->is_ours && !self->has_begun &&
                        fstat(fileno(self->file), &status) == 0 && S_ISREG(status.st_mode);
    self->has_begun = self->is_all_or_nothing = true;
    if (!is_replacing)
        return true;

    g_autofree char *target = realpath(self->path, NULL); /* so that a link stays a link */
    g_autofree char *draft = g_strconcat(target ? target : self->path, DRAFT_SUFFIX, NULL);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return complain(self, errno);

    fchmod(fd, status.st_mode & 0777);
    dup3(fd, fileno(self->file), O_CLOEXEC);
    close(fd);
    self->draft = g_steal_pointer(&draft);
    return true;
}

static bool begin(output *self)
{
    bool is_first = !self->has_begun;
    self->has_begun = true;
    return !is_first || ftruncate(fileno(self->file), 0) == 0 || errno == EINVAL /* not a file */ ||
           complain(self, errno);
}

bool output_write(output *self, const void *bytes, size_t size)
{
    if (!begin(self))
        return false;

    /* Flushed at once, so that a kill of this process leaves all that has arrived. */
    self->size += size;
    if (fwrite(bytes, 1, size, self->file) == size && fflush(self->file) == 0)
        return true;
    clearerr(self->file);
    return complain(self, errno);
}

static bool put_draft_in_place(const output *self)
{
    g_autofree char *target = g_strndup(self->draft, strlen(self->draft) - strlen(DRAFT_SUFFIX));
    return rename(self->draft, target) == 0;
}

static bool finish(output *self, bool is_whole)
{
    FILE *file = g_steal_pointer(&self->file);
    bool has_failed = ferror(file);

    has_failed |= fclose(file) != 0;
    has_failed = has_failed || (is_whole && self->draft && !put_draft_in_place(self));
    if (has_failed)
        complain(self, errno);

    is_whole &= self->has_begun && !has_failed;
    if (!is_whole && self->draft)
        unlink(self->draft);
    if (!is_whole && self->is_ours && (self->is_all_or_nothing || !self->has_begun))
        unlink(self->path);
    return is_whole;
}

bool output_close(output *self)
{
    return finish(self, true);
}

void output_clear(output *self)
{
    if (self->file)
        finish(self, false);
    g_free(self->path);
    g_free(self->draft);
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

void output_print_result(const output *self, const options *given, json_t *result)
{
    json_object_set_new(result, "path", json_text_or_null(self->path));
    if (given->json)
        print_json(result);
    else
        output_print_path(self);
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
