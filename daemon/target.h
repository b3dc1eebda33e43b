/* Which processes a command means. */
#pragma once
#include "daemon/process.h"
#include "protocol/control.h"

/* Of those that the caller may see. */
bool target_matches(const Ctl__Target *target, const identity *caller, const process *candidate);

/* The list borrows its processes. */
GPtrArray *target_find(const Ctl__Target *target, const identity *caller);

/* Whether it is about processes to come, so that it may be empty. */
bool target_is_open_ended(const Ctl__Target *target);

/* Whether more can be expected of it once no process matches: a launcher may start another. */
bool target_lives_on(const Ctl__Target *target, const identity *caller);

/* As on a command line. */
char *target_describe(const Ctl__Target *target);

/* Says why it matches nothing. The caller frees the result with tl_message_free(). */
Ctl__Failure *target_explain_miss(const Ctl__Target *target, const identity *caller);

/* Whether `target` matches all that `other` ever could. */
bool target_covers(const Ctl__Target *target, const Ctl__Target *other);
