/* The folder of captures. It has no index on disk: each file says whose it is and how it ended,
 * and one that is still being written is locked. Callers name a file, and never give a path. */
#pragma once
#include "capture/catalog.h"
#include "common/clock.h"
#include "daemon/rights.h"
#include "protocol/control.h"

#define STORE_FLUSH_INTERVAL (500 * TL_MS) /* all that a crash of the daemon can lose */

/* What a file is for. Each has a quota for each user. */
typedef enum {
    SPACE_CAPTURES,  /* that a user asked for */
    SPACE_SNAPSHOTS, /* that the daemon saved unasked */
    SPACE_KEPT,      /* the parts of pasts */
    SPACE_BACKLOG,   /* spools: what a command has not yet taken */
    SPACE_COUNT,
} store_space;

/* A file that is being written. It is closed with its last reference. */
typedef struct {
    int fd;
    char *path; /* empty for a spool */
    store_space space;
    uid_t owner;
} store_file;

/* The folder is made when it is first needed. */
void store_init(void);
const char *store_folder(void);
bool store_make_folder(GError **error);
bool store_is_writable(GError **error);

store_file *store_create(store_space space, uid_t owner, const char *title, GError **error);
store_file *store_file_ref(store_file *file);
void store_file_unref(store_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_file, store_file_unref)

/* The header of a capture that starts now. Its text is borrowed. */
tl_header store_header(uid_t owner, int32_t pid);

/* The bytes on disk, of finished files and the others. Not for SPACE_KEPT. */
uint64_t store_usage(store_space space, uid_t owner);

/* Ctl__Capture, the oldest first: all that the caller may see, or one user's automatic ones. */
GPtrArray *store_list(const identity *caller);
GPtrArray *store_list_automatic(uid_t owner);

/* `name` may also be the path that store_list() gave. Returns the capture, or NULL. */
Ctl__Capture *store_find(const char *name, const identity *caller, GError **error);
bool store_remove(const Ctl__Capture *capture, GError **error);
