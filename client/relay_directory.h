/* The ring's counters as a PIPE counter directory. A counter's uid is the index of its cell. */
#pragma once
#include "client/relay_log.h"

/* Sets out->failed without memory. */
void tl_relay_directory_encode(tl_buffer *out, const tl_relay_log *log);
