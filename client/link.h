/* The connection to a server, and the agent's one thread, which looks after it. */
#pragma once
#include <stdbool.h>

/* With the memory lock held. Makes the first attempt on the calling thread, so that a process that
 * lives for a moment has handed over its memory, and with `start_on` records from now on. */
void tl_link_start(bool start_on);

/* Asks a sleeping daemon to read the rings. Any thread; never blocks. */
void tl_link_nudge(void);

/* At exit: sends a plain PIPE server what it has not had. A tapline daemon helps itself. */
void tl_link_finish(void);

void tl_link_after_fork_in_child(void);
