/* Joins the pasts of some processes into one capture.
 *
 * That is done on another thread, from finished files alone, so the loop goes on recording. */
#pragma once
#include "daemon/part.h"
#include "daemon/store.h"

typedef struct snapshot snapshot;

/* Both are copied. `incident` may be NULL. */
snapshot *snapshot_new(const char *reason, const tl_incident *incident);

/* One process: finished parts, the oldest first, from a time on. `note` may be NULL. */
void snapshot_add(snapshot *self, const GPtrArray *parts, int64_t from, const char *note);

/* The capture lives for the call. If it is not complete, its reason tells why. */
typedef void snapshot_callback(void *context, const Ctl__Capture *capture);

/* These take over the snapshot. `done` is called from the loop, whatever happens; it may be NULL.
 */
void snapshot_write(snapshot *self, store_file *file, snapshot_callback *done, void *context);
void snapshot_store(snapshot *self, store_space space, uid_t owner, const char *title,
                    snapshot_callback *done, void *context);

/* Stores what dead daemons were keeping. */
void snapshots_recover(void);

/* Snapshots are numbered as they are begun. Whether those below a number that the caller could list
 * are in the store. */
uint64_t snapshots_next_number(void);
bool snapshots_are_stored(const identity *caller, uint64_t below);
bool snapshots_are_done(void);
