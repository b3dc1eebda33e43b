#include "daemon/log.h"

#include "capture/printable.h"

#include <stdio.h>

void log_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);

    g_autofree char *line = tl_printable(text);
    fprintf(stderr, "taplined: %s\n", line);
}
