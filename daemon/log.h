#pragma once
#include <glib.h>

/* One line on standard error. Peers choose their own names, so control characters are escaped. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
