#include "cli/message.h"

#include "capture/printable.h"
#include "common/clock.h"

#include <stdio.h>
#include <unistd.h>

#define FIRST_PROGRESS_AFTER (300 * TL_MS)
#define PROGRESS_INTERVAL (100 * TL_MS)
#define ERASE_LINE "\r\033[K"

static bool is_showing_progress;
static void (*make_way)(void) = clear_progress;

void before_messages(void (*call)(void))
{
    make_way = call;
}

void clear_progress(void)
{
    if (is_showing_progress)
        fputs(ERASE_LINE, stderr);
    is_showing_progress = false;
}

static void put_line(const char *prefix, const char *text)
{
    g_autofree char *safe = tl_printable(text);
    make_way();
    fprintf(stderr, "%s%s\n", prefix, safe);
}

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    put_line("tapline: ", text);
}

static struct {
    failure_handler *handler;
    void *context;
} diversion;

void divert_failures(failure_handler *handler, void *context)
{
    diversion.handler = handler;
    diversion.context = context;
}

int fail(const char *what, const char *because, const char *cure)
{
    if (diversion.handler) {
        diversion.handler(diversion.context, what, because, cure);
        return EXIT_FAILURE;
    }

    put_line("tapline: ", what);
    if (because && *because)
        put_line("  because: ", because);
    if (cure && *cure)
        put_line("  try:     ", cure);
    return EXIT_FAILURE;
}

int fail_with(const GError *error)
{
    return fail(error->message, NULL, NULL);
}

void show_progress(const char *format, ...)
{
    static int64_t next;
    int64_t now = tl_now();
    if (!next)
        next = isatty(STDERR_FILENO) ? now + FIRST_PROGRESS_AFTER : INT64_MAX;
    if (now < next)
        return;

    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args), *safe = tl_printable(text);
    va_end(args);

    fprintf(stderr, ERASE_LINE "%s", safe);
    is_showing_progress = true;
    next = now + PROGRESS_INTERVAL;
}
