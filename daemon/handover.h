/* Keeps Arm NN's connections open while there is no daemon, since Arm NN 20.08 aborts when its
 * server hangs up, and no version dials again.
 *
 * Under systemd, each is in the service's descriptor store from its first packet on, beside a memfd
 * that holds that packet, so the next daemon takes it up even after a crash. When no daemon is to
 * follow, a cat holds it. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define HANDOVER_LISTENER_NAME "gatord"

void handover_store_listener(int fd);

/* False if there is no service manager to take it. */
bool handover_store(int fd, GBytes *metadata);
void handover_withdraw(int fd);

/* Goes through the descriptors that systemd passed, which have these `names`. `on_connection` takes
 * over each stored socket, and borrows its metadata. */
void handover_take_up(char *const *names, void (*on_connection)(int fd, GBytes *metadata));

bool handover_leave_to_cat(int fd, GError **error);
