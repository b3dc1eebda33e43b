/* Standard error: messages, and a line of progress that only a terminal sees. All text is escaped.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* `because` and `cure` may be NULL or empty. Both return EXIT_FAILURE. */
int fail(const char *what, const char *because, const char *cure);
int fail_with(const GError *error);

/* Has fail() call this instead of printing, until it is given NULL. */
typedef void failure_handler(void *context, const char *what, const char *because,
                             const char *cure);
void divert_failures(failure_handler *handler, void *context);

/* For whoever has taken over the terminal, to give it back. */
void before_messages(void (*call)(void));

/* Replaces the last such line, at most ten times a second and not in the first moments. */
void show_progress(const char *format, ...) G_GNUC_PRINTF(1, 2);
void clear_progress(void);
