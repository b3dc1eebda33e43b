/* Outside the agent, what can fail returns false or NULL and sets a GError. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Both return false. The second adds the text for `errnum` after a colon. */
bool tl_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool tl_fail_errno(GError **error, int errnum, const char *format, ...) G_GNUC_PRINTF(3, 4);
