/* The input is all that a plain PIPE server sends to the agent. Without tapline_init(), the agent
 * has its memory, but neither a thread nor a socket. */
#include "client/memory.h"
#include "client/relay.h"
#include "client/tapline.h"
#include "daemon/pipe_source.h"
#include "protocol/agent_state.h"
#include "protocol/server_state.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/uses.h"

static tl_framer answers = {.knows_order = true};
static pipe_source *server;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    tapline_counter_set(tapline_counter_new("server", "depth", "requests", TAPLINE_ABSOLUTE), 3);
    tapline_counter_add(tapline_counter_new("server", "sent", "B", TAPLINE_DELTA), INT64_C(1)
                                                                                       << 34);
    return 0;
}

static void check_batch(void *catalog, const tl_batch *batch)
{
    require_sound_batch(catalog, batch);
}

/* Whatever it is told, what the agent answers is well formed. */
static void flush(void)
{
    for (tl_packet packet; tl_framer_next(&answers, &packet);) {
        tl_server_event event = tl_server_event_of(packet.header);
        require(event == TL_SERVER_ON_ECHO ||
                (event == TL_SERVER_ON_DATA && !pipe_source_decode(server, packet)));
    }
    require(!answers.problem && answers.bytes.size == 0);
}

static void obey(tl_relay **relay, tl_agent_action action, tl_packet packet)
{
    if (action == TL_AGENT_DO_START && !(tl_ack_features(packet.body) & TL_FEATURE_SHARED_MEMORY))
        *relay = tl_relay_new(tl_memory_ring(), &answers.bytes, flush);
    if (!*relay)
        return;

    if (action == TL_AGENT_DO_SEND_DIRECTORIES)
        tl_relay_send_directories(*relay);
    else if (action == TL_AGENT_DO_SELECT)
        tl_relay_select(*relay, tl_selection_decode(packet));
    else if (action == TL_AGENT_DO_ACTIVATE || action == TL_AGENT_DO_DEACTIVATE)
        tl_relay_set_timeline(*relay, action == TL_AGENT_DO_ACTIVATE);
    tl_relay_run(*relay);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(tl_catalog) catalog = tl_catalog_new();
    tl_agent_state state = TL_AGENT_WAITING_FOR_ACK;
    tl_framer commands = {.knows_order = true};
    tl_relay *relay = NULL;

    server = pipe_source_new(&(tl_metadata){0}, (feed){catalog, check_batch, catalog});
    tl_put_bytes(&commands.bytes, bytes, size);
    for (tl_packet packet; tl_framer_next(&commands, &packet); flush())
        obey(&relay, tl_agent_advance(&state, tl_agent_event_of(packet.header)), packet);

    if (relay)
        tl_relay_finish(relay);
    flush();
    tl_relay_free(relay);
    tl_framer_clear(&commands);
    pipe_source_free(server);
    return 0;
}
