#include "capture/args.h"

static char *valid_copy(const char *text)
{
    return g_utf8_validate(text, -1, NULL) ? g_strdup(text) : g_utf8_make_valid(text, -1);
}

void tl_args_append(tl_args *args, const tl_event *more, size_t count)
{
    if (args->count + count > args->capacity) {
        args->capacity = 2 * (args->count + (uint32_t)count);
        args->items = g_renew(tl_event, args->items, args->capacity);
    }
    for (size_t i = 0; i < count; i++) {
        tl_event *arg = &args->items[args->count++];
        *arg = more[i];
        if (!args->borrows_text && tl_event_has_text(arg))
            arg->text = valid_copy(arg->text);
    }
}

void tl_args_remove(tl_args *args, uint32_t from, uint32_t count)
{
    for (uint32_t i = from; !args->borrows_text && i < from + count; i++)
        if (tl_event_has_text(&args->items[i]))
            g_free((char *)args->items[i].text);

    args->count -= count;
    for (uint32_t i = from; i < args->count; i++)
        args->items[i] = args->items[i + count];
}

void tl_args_clear(tl_args *args)
{
    tl_args_remove(args, 0, args->count);
    g_clear_pointer(&args->items, g_free);
    args->capacity = 0;
}
