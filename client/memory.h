/* The process's one tl_ring: making it, declaring things in it, and leaving it behind at a fork.
 *
 * Everything here but tl_memory_published needs the memory lock, which is only ever held briefly.
 * Lock order: the link's lock, then this one. A ring that threads may be writing to is never
 * unmapped, not even at exit. */
#pragma once
#include "protocol/ring.h"

#include <stddef.h>

/* NULL before the first use, in a forked child until its first event, and if there is no memory. */
extern _Atomic(tl_ring *) tl_memory_published;

void tl_memory_lock(void);
void tl_memory_unlock(void);

/* Makes a ring with the declarations and levels of the one before, for the caller to publish. */
tl_ring *tl_memory_create(void);

/* The newest ring, published or not. */
tl_ring *tl_memory_ring(void);

/* Its memfd, or -1 if it has none or the host has closed it. */
int tl_memory_fd(void);

/* Replaces a ring whose memfd the host has closed, since that can be shared with nobody new. Also
 * one that the recording under way has read from, since a new reader would repeat some of it. */
void tl_memory_recover(bool is_partly_read);

/* Returns the declaration's number, or 0 if there is no room. `ret_offset` may be NULL. */
uint32_t tl_memory_declare(tl_declaration_type type, const void *body, size_t size,
                           uint32_t *ret_offset);

/* Cells are used in order. A level is carried into later rings; a running total starts again. */
void tl_memory_use_cell(uint32_t cell, bool is_level);

void tl_memory_before_fork(void);
void tl_memory_after_fork_in_child(void);
