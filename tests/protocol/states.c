/* Every event in every state. A row lists, for each event in order, the next state and the action.
 */
#include "protocol/agent_state.h"
#include "protocol/server_state.h"
#include "tests/support/check.h"

#include <glib.h>

Test(states, the_agent_obeys_commands_only_when_it_is_active)
{
    const char states[] = "UNWA"; /* uninitialised, not connected, waiting, active */
    const char actions[] =
        "-cmsdl10x"; /* connect, metadata, start, directories, select, on, off, close */
    const char *const rows[] = {
        "N- U- U- U- U- U- U- U- U- U- U- ",
        "Nc W- N- U- N- N- N- N- N- N- N- ",
        "Wm W- Nx Ux As W- W- W- W- W- W- ",
        "A- A- Nx Ux A- Ad Al A- A1 A0 A- ",
    };

    for (tl_agent_state from = 0; from < TL_AGENT_STATE_COUNT; from++) {
        g_autoptr(GString) row = g_string_new(NULL);
        for (tl_agent_event event = 0; event < TL_AGENT_EVENT_COUNT; event++) {
            tl_agent_state state = from;
            char action = actions[tl_agent_advance(&state, event)];
            g_string_append_printf(row, "%c%c ", states[state], action);
        }
        assert_text(row->str, rows[from]);
    }
}

Test(states, the_server_rejects_what_is_out_of_turn_once_and_for_good)
{
    const char states[] = "RWMPS"; /* rejected, waiting for metadata, for memory, plain, shared */
    const char actions[] =
        "!-pxmred"; /* reject, welcome plain or extended, map, read, echo, decode */
    const char *const rows[] = {
        "R- R- R- R- R- R- R- R- ", "Pp Mx R! R! R! R! R! R! ", "M- M- Sm R! R! R! R! R! ",
        "P- P- R! R! Pe Pd R! R! ", "S- S- R! Sr Se R! R! R! ",
    };

    for (tl_server_state from = 0; from < TL_SERVER_STATE_COUNT; from++) {
        g_autoptr(GString) row = g_string_new(NULL);
        for (tl_server_event event = 0; event < TL_SERVER_EVENT_COUNT; event++) {
            tl_server_state state = from;
            char action = actions[tl_server_advance(&state, event)];
            g_string_append_printf(row, "%c%c ", states[state], action);
        }
        assert_text(row->str, rows[from]);
    }
}
