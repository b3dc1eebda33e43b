/* Brings a client to the state that the daemon wants it in, and finds out when it has got there.
 *
 * Each command is one small write, since Arm NN aborts on a packet that arrives in pieces. A client
 * echoes each counter selection, and takes commands in order, so a selection serves as a fence. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_SELECTED_COUNTERS = 8192
};

typedef struct commands commands;

/* Borrows `fd`. */
commands *commands_new(int fd);
void commands_free(commands *self);

void commands_acknowledge(commands *self, bool big_endian, uint32_t features);
void commands_request_directories(commands *self);

/* `uids` holds up to MAX_SELECTED_COUNTERS uint16_t in order, and may be NULL. */
void commands_set(commands *self, bool timeline, uint32_t period_us, const GArray *uids);

/* Whether the client has been asked for this counter. */
bool commands_is_selected(const commands *self, uint16_t uid);

void commands_note_echo(commands *self);

/* Whether it has caught up, or has been given long enough. */
bool commands_are_confirmed(commands *self);
