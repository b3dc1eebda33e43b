/* The folder of finished captures. It has no index: each file says whose it is and how it ended,
 * and one that is still being written is locked. Callers name a file, and never give a path. */
#pragma once
#include "daemon/rights.h"
#include "protocol/control.h"

#include <glib.h>

/* The folder is made when it is first needed. */
void store_init(void);

/* Both return a descriptor for reading and writing, or -1. A spool has no name. */
int store_create(const char *title, char **ret_path, GError **error);
int store_create_spool(GError **error);

/* Ctl__Capture, the oldest first. */
GPtrArray *store_list(const identity *caller);

/* `name` may also be the path that store_list() gave. Returns the capture, or NULL. */
Ctl__Capture *store_find(const char *name, const identity *caller, GError **error);
