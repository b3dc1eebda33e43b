/* Ways to hold a process still, and to look at it and at what was recorded of it. */
#pragma once
#include "capture/walk.h"
#include "tests/support/recorder.h"

/* Returns once it has stopped. */
void freeze(const child *process);

/* A field of /proc/PID/status, such as "RssAnon". */
int64_t status_kib(pid_t pid, const char *field);

/* `check` may be NULL, and is given the source. */
tl_totals walk_capture(const char *path, void (*check)(void *source, const tl_span *span));
const char *name_of(const tl_source *source, const tl_span *span);

/* All the caveats of a capture's report, a line each. */
char *caveats_of(const char *path);

/* Whether the daemon has a line to be read, now that it has seen all that was sent to it. */
bool has_logged(child *daemon);

/* Why `tapline ps` says that the process is not decoded. Waits for it to be listed with a reason.
 */
char *await_problem(pid_t pid);
