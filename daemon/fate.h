/* How a process ended. The daemon is not its parent, so it asks whoever may know. */
#pragma once
#include "daemon/process.h"

/* Call it when `socket`, the process's connection, has closed. If the process has ended badly, its
 * definition in the catalog gets a `fate`. */
void fate_note(process *subject, int socket);
