/* The daemon's side of a connection, as a table. The caller carries out the action.
 * No state hangs up: Arm NN 20.08 aborts when its server does. */
#pragma once
#include <stdint.h>

typedef enum {
    TL_SERVER_REJECTED, /* its bytes are read and thrown away */
    TL_SERVER_WAITING_FOR_METADATA,
    TL_SERVER_WAITING_FOR_MEMORY,
    TL_SERVER_PLAIN,
    TL_SERVER_SHARED,
    TL_SERVER_STATE_COUNT,
} tl_server_state;

typedef enum {
    TL_SERVER_ON_METADATA,
    TL_SERVER_ON_EXTENDED_METADATA, /* it offers tapline's extension */
    TL_SERVER_ON_MEMORY,
    TL_SERVER_ON_NUDGE,
    TL_SERVER_ON_ECHO,
    TL_SERVER_ON_DATA, /* directories, timeline messages and counter values */
    TL_SERVER_ON_UNKNOWN_PACKET,
    TL_SERVER_ON_BAD_BYTES,
    TL_SERVER_EVENT_COUNT,
} tl_server_event;

typedef enum {
    TL_SERVER_DO_REJECT,
    TL_SERVER_DO_NOTHING,
    TL_SERVER_DO_WELCOME_PLAIN,
    TL_SERVER_DO_WELCOME_EXTENDED,
    TL_SERVER_DO_MAP_MEMORY,
    TL_SERVER_DO_READ_RINGS,
    TL_SERVER_DO_NOTE_ECHO,
    TL_SERVER_DO_DECODE,
} tl_server_action;

/* Metadata gives TL_SERVER_ON_METADATA: only its body tells the two kinds apart. */
tl_server_event tl_server_event_of(uint32_t packet_header);
tl_server_action tl_server_advance(tl_server_state *state, tl_server_event event);
