#include "capture/formats/text.h"

#include "capture/formats/json_check.h"
#include "capture/formats/json_tokens.h"

#include <inttypes.h>
#include <math.h>

enum {
    MAX_VALUE_DEPTH = TL_JSON_MAX_DEPTH - 4 /* a trace, its list, an event and its arguments */
};

void tl_append_json_string(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = (guchar)*at < 0x80 ? (gunichar)*at : g_utf8_get_char(at);
        if (c == '"' || c == '\\')
            g_string_append_c(out, '\\');

        if (c < ' ' || (c >= 0x7f && c < 0xa0)) /* a terminal acts on all of these */
            g_string_append_printf(out, "\\u%04x", c);
        else if (c < 0x80)
            g_string_append_c(out, (char)c);
        else
            g_string_append_unichar(out, c);
    }
    g_string_append_c(out, '"');
}

void tl_append_real(GString *out, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (int digits = 15; digits <= 17; digits++) {
        g_snprintf(text, sizeof text, "%.*g", digits, value);
        if (g_ascii_strtod(text, NULL) == value)
            break;
    }
    g_string_append(out, text);
    if (isfinite(value) && !strpbrk(text, ".e"))
        g_string_append(out, ".0");
}

static void append_value(GString *out, const tl_event *arg)
{
    if (arg->kind == TL_VALUE_INT)
        g_string_append_printf(out, "%" PRId64, arg->integer);
    else if (arg->kind == TL_VALUE_UINT)
        g_string_append_printf(out, "%" PRIu64, arg->bits);
    else if (arg->kind == TL_VALUE_JSON && tl_is_json(arg->text, MAX_VALUE_DEPTH))
        g_string_append(out, arg->text);
    else if (tl_event_has_text(arg))
        tl_append_json_string(out, arg->text);
    else if (isfinite(arg->real))
        tl_append_real(out, arg->real);
    else
        g_string_append(out, "null");
}

void tl_append_args_json(GString *out, const tl_catalog *catalog, const tl_event *args,
                         size_t n_args)
{
    g_string_append_c(out, '{');
    for (size_t i = 0; i < n_args; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        tl_append_json_string(out, tl_catalog_name(catalog, args[i].name));
        g_string_append_c(out, ':');
        append_value(out, &args[i]);
    }
    g_string_append_c(out, '}');
}

void tl_append_csv_text(GString *out, const char *text)
{
    const char *quote = !*text || strpbrk(text, ",\"\r\n") ? "\"" : "";
    g_string_append(out, quote);
    if (*text && strchr("=+-@\t\r", *text))
        g_string_append_c(out, '\'');
    for (; *text; text++) {
        if (*text == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *text);
    }
    g_string_append(out, quote);
}
