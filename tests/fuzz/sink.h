/* Takes what the daemon decodes of one process, and records it as the daemon would. */
#pragma once
#include "daemon/feed.h"

feed sink_open(void);

/* Fails unless the recording reads back whole. */
void sink_close(feed to);
