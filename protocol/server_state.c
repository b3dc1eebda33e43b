#include "protocol/server_state.h"

#include "protocol/packet.h"

typedef struct {
    tl_server_state next;
    tl_server_action action;
} step;

#define STEP(from, event, to, action)                                                              \
    [TL_SERVER_##from][TL_SERVER_ON_##event] = {TL_SERVER_##to, TL_SERVER_DO_##action}

/* Pairs left out are zero, meaning {REJECTED, REJECT}: the peer broke the protocol.
 * Clients repeat their metadata until the ack reaches them, so it can come at any time. */
static const step steps[TL_SERVER_STATE_COUNT][TL_SERVER_EVENT_COUNT] = {
    STEP(WAITING_FOR_METADATA, METADATA, PLAIN, WELCOME_PLAIN),
    STEP(WAITING_FOR_METADATA, EXTENDED_METADATA, WAITING_FOR_MEMORY, WELCOME_EXTENDED),

    STEP(WAITING_FOR_MEMORY, METADATA, WAITING_FOR_MEMORY, NOTHING),
    STEP(WAITING_FOR_MEMORY, EXTENDED_METADATA, WAITING_FOR_MEMORY, NOTHING),
    STEP(WAITING_FOR_MEMORY, MEMORY, SHARED, MAP_MEMORY),

    STEP(PLAIN, METADATA, PLAIN, NOTHING),
    STEP(PLAIN, EXTENDED_METADATA, PLAIN, NOTHING),
    STEP(PLAIN, ECHO, PLAIN, NOTE_ECHO),
    STEP(PLAIN, DATA, PLAIN, DECODE),

    STEP(SHARED, METADATA, SHARED, NOTHING),
    STEP(SHARED, EXTENDED_METADATA, SHARED, NOTHING),
    STEP(SHARED, ECHO, SHARED, NOTE_ECHO),
    STEP(SHARED, NUDGE, SHARED, READ_RINGS),
};

tl_server_event tl_server_event_of(uint32_t packet_header)
{
    switch (packet_header) {
    case TL_PACKET_METADATA:
        return TL_SERVER_ON_METADATA;
    case TL_PACKET_MEMORY:
        return TL_SERVER_ON_MEMORY;
    case TL_PACKET_NUDGE:
        return TL_SERVER_ON_NUDGE;
    case TL_PACKET_PERIODIC_SELECTION:
        return TL_SERVER_ON_ECHO;
    case TL_PACKET_JOB_SELECTION:
    case TL_PACKET_COUNTER_DIRECTORY:
    case TL_PACKET_MESSAGE_DIRECTORY:
    case TL_PACKET_TIMELINE:
    case TL_PACKET_PERIODIC_CAPTURE:
    case TL_PACKET_JOB_CAPTURE_BEFORE:
    case TL_PACKET_JOB_CAPTURE_AFTER:
        return TL_SERVER_ON_DATA;
    default:
        return TL_SERVER_ON_UNKNOWN_PACKET;
    }
}

tl_server_action tl_server_advance(tl_server_state *state, tl_server_event event)
{
    if (*state == TL_SERVER_REJECTED)
        return TL_SERVER_DO_NOTHING;

    step taken = steps[*state][event];
    *state = taken.next;
    return taken.action;
}
