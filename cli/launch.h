#pragma once
#include "common/socket.h"

/* Connects to the first daemon that answers, and starts one if none does.
 * Returns the socket, or says why not and returns -1. */
int reach_daemon(tl_runtime_dir *ret_dir);
