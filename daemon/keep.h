/* The sink that holds only each process's recent past, and watches it for a rule.
 *
 * For `--keep` that rule is a call from the program. For a trigger it is the request's, and the
 * other processes of its members' jobs are kept too, to be saved with them. */
#pragma once
#include "daemon/past.h"
#include "daemon/recording.h"

/* In the identity that owns the config file's triggers. */
enum {
    CONFIG_PID = -1
};

sink_maker keep_new;

/* Starts keeping a process again, if an earlier daemon was. */
void keep_resume(process *arrived);

/* The pasts that a snapshot of the target takes. The list borrows them. */
GPtrArray *keep_find_pasts(const Ctl__Target *target, const identity *caller);

/* Ctl__Trigger, of those that the caller may see. `only` may be NULL. */
GPtrArray *keep_list_triggers(const identity *caller, const recording *only);
recording *keep_find_trigger(uint32_t id, const identity *caller);
