#include "protocol/agent_state.h"

#include "protocol/packet.h"

typedef struct {
    bool listed;
    tl_agent_state next;
    tl_agent_action action;
} step;

#define STEP(from, event, to, action)                                                              \
    [TL_AGENT_##from][TL_AGENT_ON_##event] = {true, TL_AGENT_##to, TL_AGENT_DO_##action}

/* Pairs left out change nothing: a server must not be able to upset the host. */
static const step steps[TL_AGENT_STATE_COUNT][TL_AGENT_EVENT_COUNT] = {
    STEP(UNINITIALISED, UPDATE, NOT_CONNECTED, NOTHING),

    STEP(NOT_CONNECTED, UPDATE, NOT_CONNECTED, CONNECT),
    STEP(NOT_CONNECTED, CONNECTED, WAITING_FOR_ACK, NOTHING),
    STEP(NOT_CONNECTED, RESET, UNINITIALISED, NOTHING),

    STEP(WAITING_FOR_ACK, UPDATE, WAITING_FOR_ACK, SEND_METADATA),
    STEP(WAITING_FOR_ACK, ACK, ACTIVE, START),
    STEP(WAITING_FOR_ACK, DISCONNECTED, NOT_CONNECTED, CLOSE),
    STEP(WAITING_FOR_ACK, RESET, UNINITIALISED, CLOSE),

    STEP(ACTIVE, REQUEST_DIRECTORY, ACTIVE, SEND_DIRECTORIES),
    STEP(ACTIVE, PERIODIC_SELECTION, ACTIVE, SELECT),
    STEP(ACTIVE, ACTIVATE, ACTIVE, ACTIVATE),
    STEP(ACTIVE, DEACTIVATE, ACTIVE, DEACTIVATE),
    STEP(ACTIVE, DISCONNECTED, NOT_CONNECTED, CLOSE),
    STEP(ACTIVE, RESET, UNINITIALISED, CLOSE),
};

tl_agent_event tl_agent_event_of(uint32_t packet_header)
{
    switch (packet_header) {
    case TL_PACKET_ACK:
        return TL_AGENT_ON_ACK;
    case TL_PACKET_REQUEST_DIRECTORY:
        return TL_AGENT_ON_REQUEST_DIRECTORY;
    case TL_PACKET_PERIODIC_SELECTION:
        return TL_AGENT_ON_PERIODIC_SELECTION;
    case TL_PACKET_JOB_SELECTION:
        return TL_AGENT_ON_JOB_SELECTION;
    case TL_PACKET_ACTIVATE:
        return TL_AGENT_ON_ACTIVATE;
    case TL_PACKET_DEACTIVATE:
        return TL_AGENT_ON_DEACTIVATE;
    default:
        return TL_AGENT_ON_OTHER_PACKET;
    }
}

tl_agent_action tl_agent_advance(tl_agent_state *state, tl_agent_event event)
{
    step taken = steps[*state][event];
    if (taken.listed)
        *state = taken.next;
    return taken.action;
}
