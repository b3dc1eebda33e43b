/* Connections on the agent sockets. Each is read without pause, since Arm NN drops whole packets
 * when its socket is full, and within its user's quota is never hung up on, since Arm NN 20.08
 * would abort. */
#pragma once
#include <glib.h>

/* Takes over `fd`, a non-blocking socket. */
void agents_accept(int fd);
/* The same for a connection of Arm NN on which an earlier daemon received `metadata`. */
void agents_resume(int fd, GBytes *metadata);

/* Reads now what has already arrived, on every connection whose user has time left. */
void agents_catch_up(void);

size_t agents_count(void);
void agents_close_all(void);
/* Another daemon will follow this one, and take up what is in the service manager's store. */
void agents_expect_successor(void);
