/* The control protocol without the command, for tests that ask a thousand times or never read. */
#pragma once
#include "protocol/control.h"

#include <glib.h>

/* Returns the connection. */
int control_send(const Ctl__Request *request);

/* Reads until the daemon hangs up, closes `fd`, and returns the last reply. */
Ctl__Reply *control_finish(int fd);

void control_reply_free(Ctl__Reply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ctl__Reply, control_reply_free)

/* Of every process. The second returns the capture's path. */
void control_switch_on(void);
char *control_switch_off(void);
