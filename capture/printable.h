#pragma once

/* A copy of someone else's text that is safe on a terminal, and stays on one line. */
char *tl_printable(const char *text);
