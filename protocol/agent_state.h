/* The agent's side of a connection, as a table. The caller carries out the action. */
#pragma once
#include <stdint.h>

typedef enum {
    TL_AGENT_UNINITIALISED,
    TL_AGENT_NOT_CONNECTED,
    TL_AGENT_WAITING_FOR_ACK,
    TL_AGENT_ACTIVE,
    TL_AGENT_STATE_COUNT,
} tl_agent_state;

typedef enum {
    TL_AGENT_ON_UPDATE, /* time to make progress: at the start, and again at intervals */
    TL_AGENT_ON_CONNECTED,
    TL_AGENT_ON_DISCONNECTED,
    TL_AGENT_ON_RESET, /* the process forked */
    TL_AGENT_ON_ACK,
    TL_AGENT_ON_REQUEST_DIRECTORY,
    TL_AGENT_ON_PERIODIC_SELECTION,
    TL_AGENT_ON_JOB_SELECTION,
    TL_AGENT_ON_ACTIVATE,
    TL_AGENT_ON_DEACTIVATE,
    TL_AGENT_ON_OTHER_PACKET,
    TL_AGENT_EVENT_COUNT,
} tl_agent_event;

typedef enum {
    TL_AGENT_DO_NOTHING,
    TL_AGENT_DO_CONNECT,
    TL_AGENT_DO_SEND_METADATA,
    TL_AGENT_DO_START, /* with shared memory or plain PIPE, as the ack says */
    TL_AGENT_DO_SEND_DIRECTORIES,
    TL_AGENT_DO_SELECT,
    TL_AGENT_DO_ACTIVATE,
    TL_AGENT_DO_DEACTIVATE,
    TL_AGENT_DO_CLOSE,
} tl_agent_action;

tl_agent_event tl_agent_event_of(uint32_t packet_header);
tl_agent_action tl_agent_advance(tl_agent_state *state, tl_agent_event event);
