/* Each after_ function returns the end of what `text` starts with, or NULL. */
#include "capture/formats/json_check.h"

#include "capture/formats/json_tokens.h"

static const char *after_space(const char *text)
{
    return text ? text + strspn(text, " \t\r\n") : NULL;
}

static const char *after_mark(const char *text, char mark)
{
    text = after_space(text);
    return text && *text == mark ? text + 1 : NULL;
}

static const char *after_escape(const char *text)
{
    if (text[1] == 'u')
        return strspn(text + 2, "0123456789abcdefABCDEF") >= 4 ? text + 6 : NULL;
    return text[1] && strchr("\"\\/bfnrt", text[1]) ? text + 2 : NULL;
}

static const char *after_string(const char *text)
{
    text = after_mark(text, '"');
    while (text && (guchar)*text >= ' ' && *text != '"')
        text = *text == '\\' ? after_escape(text) : text + 1;
    return text && *text == '"' ? text + 1 : NULL;
}

static const char *after_scalar(const char *text)
{
    static const char *const literals[] = {"true", "false", "null"};
    for (size_t i = 0; i < G_N_ELEMENTS(literals); i++)
        if (strncmp(text, literals[i], strlen(literals[i])) == 0)
            return text + strlen(literals[i]);
    return *text == '"' ? after_string(text) : tl_json_after_number(text);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than max_depth
static const char *after_value(const char *text, int max_depth)
{
    text = after_space(text);
    if (!text)
        return NULL;
    if (max_depth == 0 || (*text != '[' && *text != '{'))
        return after_scalar(text);

    const char closer = *text++ == '[' ? ']' : '}';
    for (bool is_first = true; text && !after_mark(text, closer); is_first = false) {
        if (!is_first)
            text = after_mark(text, ',');
        if (closer == '}')
            text = after_mark(after_string(text), ':');
        text = after_value(text, max_depth - 1);
    }
    return after_mark(text, closer);
}

bool tl_is_json(const char *text, int max_depth)
{
    text = after_space(after_value(text, max_depth));
    return text && !*text;
}
