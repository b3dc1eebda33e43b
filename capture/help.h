#pragma once
#include <glib.h>
#include <stdio.h>

/* For g_set_print_handler(). GLib's help has an ellipsis, which the C locale would show as "?". */
static inline void tl_print_help(const char *text)
{
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "…", "...", 0);
    fputs(plain->str, stdout);
}
