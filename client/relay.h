/* Serves a server that is not tapline's: reads the agent's own memory as the daemon would, and
 * sends it on as plain PIPE. Runs under the link's lock. */
#pragma once
#include "protocol/counters.h"
#include "protocol/ring.h"

typedef struct tl_relay tl_relay;

/* Packets go to `out`, which `flush` empties. Starts with the counter directory. NULL without
 * memory; later failures of that kind show in out->failed. */
tl_relay *tl_relay_new(tl_ring *ring, tl_buffer *out, void (*flush)(void));
void tl_relay_free(tl_relay *relay); /* accepts NULL */

void tl_relay_send_directories(tl_relay *relay);
void tl_relay_select(tl_relay *relay, tl_selection selection);
void tl_relay_set_timeline(tl_relay *relay, bool on);

/* Sends what is due, and returns when it should be called again. */
int64_t tl_relay_run(tl_relay *relay);

/* Sends all that is left. */
void tl_relay_finish(tl_relay *relay);
