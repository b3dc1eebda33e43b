/* The control protocol without the command, for tests that ask a thousand times or never read. */
#pragma once
#include "protocol/control.h"

#include <glib.h>

/* Asks for all processes, or their counters, and returns the connection. */
int control_send_listing(Ctl__Request__WhatCase what);

/* Reads until the daemon hangs up, closes `fd`, and returns the last reply. */
Ctl__Reply *control_finish(int fd);

void control_reply_free(Ctl__Reply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ctl__Reply, control_reply_free)

/* Of every process. The second returns the capture's path. */
void control_switch_on(void);
char *control_switch_off(void);
