#include "capture/args.h"

static void clear_arg(void *pointer)
{
    tl_event *arg = pointer;
    if (tl_event_has_text(arg))
        g_free((char *)arg->text);
}

GArray *tl_args_new(void)
{
    GArray *args = g_array_new(false, false, sizeof(tl_event));
    g_array_set_clear_func(args, clear_arg);
    return args;
}

void tl_args_append(GArray *args, const tl_event *more, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tl_event arg = more[i];
        if (tl_event_has_text(&arg))
            arg.text = g_utf8_validate(arg.text, -1, NULL) ? g_strdup(arg.text)
                                                           : g_utf8_make_valid(arg.text, -1);
        g_array_append_val(args, arg);
    }
}
