/* The sockets on which the daemon listens, whether it binds them or systemd has. */
#pragma once
#include "common/socket.h"

#include <glib.h>

/* Fails if another daemon has the folder. `on_caller` takes over each control connection. */
bool listeners_open(const tl_runtime_dir *dir, bool serves_everyone, void (*on_caller)(int fd),
                    GError **error);
void listeners_close(void);

/* The address that Arm NN dials. Does nothing if the daemon has it already. */
bool listeners_bind_gatord(GError **error);
bool listeners_have_gatord(void);

/* Accepts and reads now whatever agents have already sent, so that a request comes after it. */
void listeners_catch_up(void);
