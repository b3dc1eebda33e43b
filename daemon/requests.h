/* Carries out what callers ask for. */
#pragma once

/* From now, agents have a second in which to find the daemon, and look-ups wait for them. */
void requests_init(void);

/* Takes over `fd`, a connection on the control socket. */
void requests_accept(int fd);
