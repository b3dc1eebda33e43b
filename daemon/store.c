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

/* What a file was found to hold. It is read again only if it changes. */
typedef struct {
    struct stat status;
    uid_t owner;
    Ctl__Capture *capture; /* NULL while it is being written */
} entry;

static char *folder;
static GPtrArray *open_files;
static GHashTable *entries; /* by name */
static struct timespec scanned_version;

static void free_entry(void *pointer)
{
    tl_message_free(((entry *)pointer)->capture);
    g_free(pointer);
}

static GHashTable *new_entries(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
}

void store_init(void)
{
    const char *chosen = tl_getenv("TAPLINE_DATA_DIR");
    if (!chosen)
        chosen = tl_getenv("STATE_DIRECTORY");

    g_autofree char *fallback = g_build_filename(g_get_user_state_dir(), "tapline", NULL);
    folder = g_canonicalize_filename(chosen ? chosen : fallback, NULL);
    open_files = g_ptr_array_new();
    entries = new_entries();
}

const char *store_folder(void)
{
    return folder;
}

static bool fail_to_create(GError **error)
{
    return tl_fail_errno(error, errno, "cannot create a file in the store, %s", folder);
}

bool store_make_folder(GError **error)
{
    return g_mkdir_with_parents(folder, 0700) == 0 || fail_to_create(error);
}

static int create_named(const char *title, char **ret_path)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%Y%m%d-%H%M%S");
    g_autofree char *stem = g_strdup_printf("%s-%.80s", date, title);
    g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');

    for (unsigned attempt = 1;; attempt++) {
        g_autofree char *path = attempt == 1
                                    ? g_strdup_printf("%s/%s" SUFFIX, folder, stem)
                                    : g_strdup_printf("%s/%s.%u" SUFFIX, folder, stem, attempt);
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0) {
            flock(fd, LOCK_EX);
            *ret_path = g_steal_pointer(&path);
        }
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
}

static int create_spool(void)
{
    g_autofree char *path = g_build_filename(folder, ".spool-XXXXXX", NULL);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

store_file *store_create(store_space space, uid_t owner, const char *title, GError **error)
{
    if (!store_make_folder(error))
        return NULL;

    char *path = NULL;
    int fd = space == SPACE_BACKLOG ? create_spool() : create_named(title, &path);
    if (fd < 0) {
        fail_to_create(error);
        return NULL;
    }

    store_file *file = g_rc_box_new(store_file);
    *file = (store_file){fd, path ? path : g_strdup(""), space, owner};
    g_ptr_array_add(open_files, file);
    return file;
}

bool store_is_writable(GError **error)
{
    g_autoptr(store_file) trial = store_create(SPACE_BACKLOG, geteuid(), NULL, error);
    return trial && (write(trial->fd, "", 1) == 1 || fail_to_create(error));
}

store_file *store_file_ref(store_file *file)
{
    return g_rc_box_acquire(file);
}

static void close_file(void *pointer)
{
    store_file *file = pointer;
    g_ptr_array_remove_fast(open_files, file);
    close(file->fd);
    g_free(file->path);
    scanned_version = (struct timespec){0};
}

void store_file_unref(store_file *file)
{
    g_rc_box_release_full(file, close_file);
}

tl_header store_header(uid_t owner, int32_t pid)
{
    tl_header header = TL__HEADER__INIT;
    header.tick_ps = 1000;
    header.clock = "CLOCK_MONOTONIC_RAW";
    header.start_time = tl_now();
    header.start_wall_ns = tl_clock_ns(CLOCK_REALTIME);
    header.host = (char *)g_get_host_name();
    header.writer = "tapline " TL_VERSION;
    header.owner = owner;
    header.pid = pid;
    return header;
}

static Ctl__Capture *describe(const char *path, const struct stat *status, tl_source *source)
{
    g_autoptr(tl_ending) ending = source ? tl_tap_read_ending(source) : NULL;
    Ctl__Capture capture = CTL__CAPTURE__INIT;
    capture.path = (char *)path;
    capture.size = (uint64_t)status->st_size;
    capture.reason = source ? "cut off" : "unreadable";

    if (source) {
        capture.pid = source->header->pid;
        capture.start_wall_ns = source->header->start_wall_ns;
        capture.is_automatic = source->header->is_automatic;
    }
    if (ending) {
        capture.complete = !*ending->damage;
        capture.reason = capture.complete ? ending->reason : ending->damage;
        capture.duration_ns = tl_source_ns(source, ending->end_time - source->header->start_time);
    }
    return tl_message_copy(&capture);
}

static entry *read_entry(const char *path, const struct stat *status)
{
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    FILE *file = fd >= 0 ? fdopen(fd, "rb") : NULL;
    if (!file && fd >= 0)
        close(fd);

    bool is_being_written = file && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    g_autoptr(tl_source) source = file ? tl_tap_open(file, NULL) : NULL;
    entry found = {*status, source ? source->header->owner : status->st_uid,
                   is_being_written ? NULL : describe(path, status, source)};
    return g_memdup2(&found, sizeof found);
}

static bool is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool is_current(const entry *known, const struct stat *status)
{
    return known && known->capture && known->status.st_ino == status->st_ino &&
           known->status.st_size == status->st_size &&
           is_same_time(known->status.st_ctim, status->st_ctim);
}

static void scan(void)
{
    g_autoptr(GHashTable) before = g_steal_pointer(&entries);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    entries = new_entries();

    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        void *key, *known;
        if (!g_str_has_suffix(name, SUFFIX) || lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
            continue;

        if (is_current(g_hash_table_lookup(before, name), &status) &&
            g_hash_table_steal_extended(before, name, &key, &known))
            g_hash_table_insert(entries, key, known);
        else
            g_hash_table_insert(entries, g_strdup(name), read_entry(path, &status));
    }
}

/* Users may add and remove files of their own daemon's store by hand. */
static void scan_if_changed(void)
{
    struct stat status = {0};
    if (stat(folder, &status) < 0 || !is_same_time(status.st_mtim, scanned_version))
        scan();
    scanned_version = status.st_mtim;
}

uint64_t store_usage(store_space space, uid_t owner)
{
    uint64_t used = 0;
    struct stat status;
    for (guint i = 0; i < open_files->len; i++) {
        const store_file *file = open_files->pdata[i];
        if (file->space == space && file->owner == owner && fstat(file->fd, &status) == 0)
            used += (uint64_t)MIN(status.st_size, status.st_blocks * S_BLKSIZE);
    }
    if (space == SPACE_BACKLOG)
        return used;

    GHashTableIter each;
    scan_if_changed();
    g_hash_table_iter_init(&each, entries);
    for (const entry *known; g_hash_table_iter_next(&each, NULL, (void **)&known);)
        if (known->capture && known->owner == owner &&
            !!known->capture->is_automatic == (space == SPACE_SNAPSHOTS))
            used += known->capture->size;
    return used;
}

static int64_t finished_at(const entry *known)
{
    return known->status.st_mtim.tv_sec * TL_SECOND + known->status.st_mtim.tv_nsec;
}

static int compare_ages(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return finished_at(a) != finished_at(b)
               ? TL_ORDER(finished_at(a), finished_at(b))
               : TL_ORDER(a->capture->start_wall_ns, b->capture->start_wall_ns);
}

static GPtrArray *list(const identity *caller, bool only_automatic)
{
    g_autoptr(GList) chosen = NULL;
    GHashTableIter each;
    scan();
    g_hash_table_iter_init(&each, entries);
    for (entry *known; g_hash_table_iter_next(&each, NULL, (void **)&known);)
        if (known->capture && may_access(caller, known->owner) &&
            (known->capture->is_automatic || !only_automatic))
            chosen = g_list_prepend(chosen, known);

    GPtrArray *captures = g_ptr_array_new_with_free_func(tl_message_free);
    chosen = g_list_sort(chosen, compare_ages);
    for (const GList *link = chosen; link; link = link->next)
        g_ptr_array_add(captures, tl_message_copy(((entry *)link->data)->capture));
    return captures;
}

GPtrArray *store_list(const identity *caller)
{
    return list(caller, false);
}

GPtrArray *store_list_automatic(uid_t owner)
{
    return list(&(identity){.uid = owner}, true);
}

Ctl__Capture *store_find(const char *name, const identity *caller, GError **error)
{
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *path = g_build_filename(folder, base, NULL);
    bool is_in_store = strcmp(name, base) == 0 || strcmp(name, path) == 0;

    scan();
    const entry *found = is_in_store ? g_hash_table_lookup(entries, base) : NULL;

    /* Another user's capture looks the same as none. */
    if (!found || !may_access(caller, found->owner))
        tl_fail(error, "the store, %s, has no capture of yours by that name", folder);
    else if (!found->capture)
        tl_fail(error, "it is still being recorded");
    else
        return tl_message_copy(found->capture);
    return NULL;
}

bool store_remove(const Ctl__Capture *capture, GError **error)
{
    scanned_version = (struct timespec){0};
    return unlink(capture->path) == 0 || tl_fail(error, "%s", g_strerror(errno));
}
