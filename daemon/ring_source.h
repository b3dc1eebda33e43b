/* A process that shares its memory: maps it, and turns its log and rings into the event model. */
#pragma once
#include "daemon/feed.h"
#include "protocol/ring_reader.h"

typedef struct ring_source ring_source;

/* Borrows `memory_fd`. */
ring_source *ring_source_new(int memory_fd, feed to, tl_problem *ret_problem);
void ring_source_free(ring_source *self); /* accepts NULL */

const tl_ring_preamble *ring_source_preamble(const ring_source *self);
bool ring_source_started_on(const ring_source *self);

/* While the daemon is reading, writers may wait for it, unless `never_wait`. */
void ring_source_set_reading(ring_source *self, bool is_reading, bool never_wait);

/* Brings the catalog up to date, and delivers no events. */
void ring_source_read_log(ring_source *self);

/* Delivers all that has been written. Returns how long it would like to sleep before the next. */
int64_t ring_source_sweep(ring_source *self);

/* What it passed to exit(), or -1. */
int ring_source_exit_status(const ring_source *self);

/* A message that outlives this daemon, in the process's memory. The process may have changed it.
 * NULL stands for none, and so does one that is too long. */
void ring_source_leave_order(ring_source *self, GBytes *order);
GBytes *ring_source_take_order(const ring_source *self);

tl_number ring_source_counter_value(const ring_source *self, uint32_t counter);
tl_problem ring_source_problem(const ring_source *self);
