/* One process's recent past, as a bounded ring of files. If the process ends badly, it is saved.
 *
 * Those who want the same things recorded share one, which lasts as long as the longest asks. It
 * can outlive its process. It never makes the process wait. */
#pragma once
#include "daemon/process.h"
#include "daemon/snapshot.h"

typedef struct past past;

typedef struct {
    uint64_t serial;
    uid_t uid;
    int32_t pid;
    char *name, *job;
} past_subject;

/* Neither may be called from a subscription's callback. */
past *past_hold(process *of, const Ctl__Start *what, int64_t duration);
void past_release(past *self, int64_t duration);

void past_change_hold(past *self, int64_t duration, int64_t new_duration);

const GPtrArray *pasts_all(void);

/* Of a process's pasts, the one that reaches furthest back. */
past *past_longest_of(const process *of); /* or NULL */
bool past_is_longest(const past *self);

const past_subject *past_subject_of(const past *self);
process *past_process(const past *self); /* NULL once it has ended */
int64_t past_duration(const past *self);

bool past_ended_before(const past *self, int64_t time);
/* Whether its process ended so long ago that none of it is wanted, or has had to make room. */
bool past_has_expired(const past *self, int64_t now);

/* One past for each process. `from` may be PAST_WHOLE. Not from a subscription's callback. */
#define PAST_WHOLE INT64_MIN
void pasts_add_to_snapshot(const GPtrArray *chosen, int64_t from, snapshot *to);

/* For a file's name. */
char *past_title(const past *self);
