#include "daemon/part.h"

#include "capture/error.h"
#include "capture/source.h"
#include "daemon/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#define FOLDER_PREFIX "kept-"

enum {
    NUMBER_DIGITS = 16
};

typedef struct part_folder {
    char *path;
    int lock;
} part_folder;

static part_folder *own_folder; /* while it has parts */
static GHashTable *sizes;       /* by uid */

/* NULL if a living daemon has it. */
static part_folder *take_folder(const char *path)
{
    int lock = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (lock < 0)
        return NULL;
    if (flock(lock, LOCK_EX | LOCK_NB) < 0) {
        close(lock);
        return NULL;
    }

    part_folder *folder = g_rc_box_new(part_folder);
    *folder = (part_folder){g_strdup(path), lock};
    return folder;
}

static void remove_folder(void *pointer)
{
    part_folder *folder = pointer;
    if (folder == own_folder)
        own_folder = NULL;
    rmdir(folder->path);
    close(folder->lock);
    g_free(folder->path);
}

static void folder_unref(part_folder *folder)
{
    g_rc_box_release_full(folder, remove_folder);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(part_folder, folder_unref)

static part_folder *own_folder_ref(void)
{
    if (own_folder && access(own_folder->path, F_OK) == 0)
        return g_rc_box_acquire(own_folder);

    g_autofree char *path = g_build_filename(store_folder(), FOLDER_PREFIX "XXXXXX", NULL);
    return own_folder = store_make_folder(NULL) && g_mkdtemp(path) ? take_folder(path) : NULL;
}

static part *new_part(part_folder *folder, const char *path, const tl_header *header)
{
    part *self = g_rc_box_new(part);
    *self = (part){g_strdup(path), tl_message_copy(header), .folder = g_rc_box_acquire(folder)};
    return self;
}

part *part_create(uint64_t past, uint64_t index, const tl_header *header, int *ret_fd,
                  GError **error)
{
    g_autoptr(part_folder) folder = own_folder_ref();
    g_autofree char *path =
        g_strdup_printf("%s/%0*" PRIx64 "-%0*" PRIx64 ".tap", folder ? folder->path : "",
                        NUMBER_DIGITS, past, NUMBER_DIGITS, index);

    *ret_fd = folder ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (*ret_fd >= 0)
        return new_part(folder, path, header);
    tl_fail_errno(error, errno, "cannot create a file in the store, %s", store_folder());
    return NULL;
}

part *part_ref(part *self)
{
    return g_rc_box_acquire(self);
}

static void remove_part(void *pointer)
{
    part *self = pointer;
    part_set_size(self, 0);
    unlink(self->path);
    folder_unref(self->folder);
    tl_message_free(self->header);
    g_free(self->path);
}

void part_unref(void *self)
{
    g_rc_box_release_full(self, remove_part);
}

uint64_t parts_size(uid_t owner)
{
    if (!sizes)
        sizes = g_hash_table_new(NULL, NULL);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(sizes, GUINT_TO_POINTER(owner)));
}

void part_set_size(part *self, uint64_t size)
{
    uint64_t total = parts_size(self->header->owner) + size - self->size;
    g_hash_table_insert(sizes, GUINT_TO_POINTER(self->header->owner), GSIZE_TO_POINTER(total));
    self->size = size;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *names_in(const char *path)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    return names;
}

static void recover_folder(part_folder *folder, GPtrArray *pasts)
{
    g_autoptr(GPtrArray) names = names_in(folder->path);
    uint64_t last_past = UINT64_MAX, last_index = 0;

    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *path = g_build_filename(folder->path, name, NULL);
        g_autoptr(tl_source) source = tl_source_open(path, NULL, NULL);
        if (!source) { /* the daemon died as it made it */
            unlink(path);
            continue;
        }

        /* A snapshot may have held on to old parts, while those after them were dropped. */
        char *rest;
        uint64_t past = g_ascii_strtoull(name, &rest, 16);
        uint64_t index = g_ascii_strtoull(rest + (*rest == '-'), NULL, 16);
        if (pasts->len == 0 || past != last_past || index != last_index + 1)
            g_ptr_array_add(pasts, g_ptr_array_new_with_free_func(part_unref));
        g_ptr_array_add(pasts->pdata[pasts->len - 1], new_part(folder, path, source->header));
        last_past = past;
        last_index = index;
    }
}

GPtrArray *parts_recover(void)
{
    GPtrArray *pasts = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) names = names_in(store_folder());

    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(store_folder(), names->pdata[i], NULL);
        g_autoptr(part_folder) folder =
            g_str_has_prefix(names->pdata[i], FOLDER_PREFIX) ? take_folder(path) : NULL;
        if (folder)
            recover_folder(folder, pasts);
    }
    return pasts;
}
