/* The daemon's config file: the store's quotas, and triggers. docs/daemon.md describes it. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Reads `path`, or else $TAPLINE_CONFIG, or else the usual file if there is one. */
bool config_load(const char *path, bool is_system, GError **error);

/* The file that was read, or "". */
const char *config_path(void);
