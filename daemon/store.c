#include "daemon/store.h"

#include "capture/error.h"
#include "capture/tap_reader.h"
#include "common/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".tap"

static char *folder;

void store_init(void)
{
    const char *chosen = tl_getenv("TAPLINE_DATA_DIR");
    if (!chosen)
        chosen = tl_getenv("STATE_DIRECTORY");

    g_autofree char *fallback = g_build_filename(g_get_user_state_dir(), "tapline", NULL);
    folder = g_canonicalize_filename(chosen ? chosen : fallback, NULL);
}

static int fail_to_create(GError **error)
{
    tl_fail_errno(error, errno, "cannot create a file in the store, %s", folder);
    return -1;
}

int store_create(const char *title, char **ret_path, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *stem = g_strdup_printf("%s-%.80s", date, title);
    g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');

    if (g_mkdir_with_parents(folder, 0700) < 0)
        return fail_to_create(error);

    for (unsigned attempt = 1;; attempt++) {
        g_autofree char *path = attempt == 1
                                    ? g_strdup_printf("%s/%s" SUFFIX, folder, stem)
                                    : g_strdup_printf("%s/%s.%u" SUFFIX, folder, stem, attempt);
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0) {
            flock(fd, LOCK_EX);
            *ret_path = g_steal_pointer(&path);
            return fd;
        }
        if (errno != EEXIST)
            return fail_to_create(error);
    }
}

int store_create_spool(GError **error)
{
    g_autofree char *path = g_build_filename(folder, ".spool-XXXXXX", NULL);
    int fd = g_mkdir_with_parents(folder, 0700) < 0 ? -1 : mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return fail_to_create(error);
    unlink(path);
    return fd;
}

static Ctl__Capture *describe(const char *path, const struct stat *status, tl_source *source)
{
    Ctl__Capture capture = CTL__CAPTURE__INIT;
    capture.path = (char *)path;
    capture.size = (uint64_t)status->st_size;
    capture.reason = "unreadable";

    if (source) {
        const tl_header *header = source->header;
        tl_tap_skip_to_ending(source);
        capture.pid = header->pid;
        capture.start_wall_ns = header->start_wall_ns;
        capture.complete = source->ending != NULL;
        capture.reason = source->ending ? source->ending->reason : "cut off";
        if (source->ending)
            capture.duration_ns =
                tl_source_ns(source, source->ending->end_time - header->start_time);
    }
    return tl_message_copy(&capture);
}

Ctl__Capture *store_find(const char *name, const identity *caller, GError **error)
{
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *path = g_build_filename(folder, base, NULL);
    bool is_in_store = strcmp(name, base) == 0 || strcmp(name, path) == 0;

    struct stat status;
    int fd = is_in_store && g_str_has_suffix(base, SUFFIX)
                 ? open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                 : -1;
    FILE *file =
        fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? fdopen(fd, "rb") : NULL;
    if (!file && fd >= 0)
        close(fd);

    bool is_being_written = file && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    g_autoptr(tl_source) source = file ? tl_tap_open(file, NULL) : NULL;

    /* Another user's capture looks the same as none. */
    if (!file || !may_access(caller, source ? source->header->owner : status.st_uid))
        tl_fail(error, "the store, %s, has no capture of yours by that name", folder);
    else if (is_being_written)
        tl_fail(error, "it is still being recorded");
    else
        return describe(path, &status, source);
    return NULL;
}

static int compare_ages(const void *left, const void *right)
{
    const Ctl__Capture *a = *(Ctl__Capture *const *)left, *b = *(Ctl__Capture *const *)right;
    return (a->start_wall_ns > b->start_wall_ns) - (a->start_wall_ns < b->start_wall_ns);
}

GPtrArray *store_list(const identity *caller)
{
    GPtrArray *captures = g_ptr_array_new_with_free_func(tl_message_free);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        Ctl__Capture *capture = store_find(name, caller, NULL);
        if (capture)
            g_ptr_array_add(captures, capture);
    }
    g_ptr_array_sort(captures, compare_ages);
    return captures;
}
