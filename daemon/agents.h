/* Connections on the agent sockets. Each is read without pause, since Arm NN drops whole packets
 * when its socket is full, and is never hung up on, since Arm NN 20.08 would abort. */
#pragma once
#include <stddef.h>

/* Takes over `fd`, a non-blocking socket. */
void agents_accept(int fd);

/* Reads now what has already arrived, on every connection. */
void agents_catch_up(void);

size_t agents_count(void);
void agents_close_all(void);
