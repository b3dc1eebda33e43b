/* Tells writers who wait for room that the daemon is still coming.
 *
 * They give up after 50 ms of silence, and the main loop may well be busy for longer, with other
 * processes or a slow disk. So a thread of its own beats for it, until the loop looks stuck. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>

void heartbeat_add(_Atomic uint32_t *word);
void heartbeat_remove(_Atomic uint32_t *word);

/* The main loop calls this as it reads rings. */
void heartbeat_vouch(void);
