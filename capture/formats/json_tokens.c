#include "capture/formats/json_tokens.h"

#include <inttypes.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define REPLACEMENT_CHARACTER 0xFFFD

enum {
    FIRST_CAPACITY = 64 << 10,
    END = -1,
};

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

static size_t mark_size(tl_text head)
{
    return head.size >= 3 && memcmp(head.data, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
}

bool tl_json_sniff(tl_text head)
{
    size_t i = mark_size(head);
    while (i < head.size && is_space(head.data[i]))
        i++;
    if (i < head.size && head.data[i] != '{' && head.data[i] != '[')
        return false;

    /* A protobuf can start with the bytes of a newline and a bracket, but not go on as text. */
    for (size_t end = MIN(head.size, i + 4); i < end; i++)
        if ((uint8_t)head.data[i] < ' ' && !is_space(head.data[i]))
            return false;
    return true;
}

static bool fail(tl_json *json, const char *what)
{
    if (!json->failure)
        json->failure = g_strdup_printf(
            "%s at byte %" PRIu64 "%s (line %" PRIu64 ")", what, tl_json_offset(json),
            tl_byte_stream_is_gzip(json->stream) ? " of the unpacked text" : "", json->line);
    return false;
}

static bool fail_at_end(tl_json *json)
{
    const char *problem = tl_byte_stream_problem(json->stream);
    if (json->failure)
        return false;
    for (; json->next < json->end; json->next++)
        json->line += *json->next == '\n';
    return fail(json, problem ? problem : "the JSON is cut off");
}

static bool fail_at(tl_json *json, int found)
{
    return found == END ? fail_at_end(json) : fail(json, "the JSON is malformed");
}

/* Keeps what lies from `next` on, and adds to it. False if there is no more. */
static bool refill(tl_json *json)
{
    size_t kept = (size_t)(json->end - json->next), size = kept;
    if (kept >= TL_JSON_MAX_TOKEN)
        return fail(json, "a JSON value is longer than 64 MiB");

    json->buffer_offset = tl_json_offset(json);
    memmove(json->buffer, json->next, kept);
    if (kept > json->capacity / 2) {
        json->capacity *= 2;
        json->buffer = g_realloc(json->buffer, json->capacity + 1);
    }
    while (size < json->capacity && !json->is_at_end) {
        size_t count =
            tl_byte_stream_read(json->stream, json->buffer + size, json->capacity - size);
        json->is_at_end = count == 0;
        size += count;
    }

    json->next = json->buffer;
    json->end = json->buffer + size;
    *json->end = '\0';
    return size > kept;
}

tl_json tl_json_start(tl_byte_stream *stream)
{
    tl_json json = {.stream = stream, .capacity = FIRST_CAPACITY, .line = 1};
    json.buffer = json.next = json.end = g_malloc(FIRST_CAPACITY + 1);
    json.decoded = g_string_new(NULL);
    refill(&json);
    json.next += mark_size(tl_byte_stream_head(stream));
    return json;
}

void tl_json_clear(tl_json *json)
{
    g_free(json->buffer);
    g_free(json->failure);
    g_string_free(json->decoded, true);
}

/* The next byte that is not space, or END. */
static inline int peek(tl_json *json)
{
    do {
        char *next = json->next;
        for (; (uint8_t)*next <= ' ' && is_space(*next); next++)
            json->line += *next == '\n';
        json->next = next;
        if (tl_likely(next < json->end))
            return (uint8_t)*next;
    } while (refill(json));
    return END;
}

/* Takes the four digits of a \u escape at `*at`, if that is what is there. */
static bool take_code_unit(const char **at, const char *end, gunichar *ret)
{
    const char *text = *at;
    if (end - text < 6 || text[0] != '\\' || text[1] != 'u')
        return false;

    *ret = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return false;
        *ret = *ret << 4 | (gunichar)g_ascii_xdigit_value(text[i]);
    }
    *at += 6;
    return true;
}

static bool unescape(GString *out, const char *text, const char *end)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";

    while (text < end) {
        const char *letter;
        gunichar unit, low;
        if (*text != '\\') {
            g_string_append_c(out, *text++);
        } else if (take_code_unit(&text, end, &unit)) {
            const char *after = text;
            if (unit >> 10 == 0x36 && take_code_unit(&after, end, &low) && low >> 10 == 0x37) {
                unit = 0x10000 + ((unit & 0x3FF) << 10 | (low & 0x3FF));
                text = after;
            }
            g_string_append_unichar(out, unit && g_unichar_validate(unit) ? unit
                                                                          : REPLACEMENT_CHARACTER);
        } else if ((letter = memchr(letters, text[1], sizeof letters - 1))) {
            g_string_append_c(out, meanings[letter - letters]);
            text += 2;
        } else {
            return false;
        }
    }
    return true;
}

static tl_text decode(tl_json *json, const char *text, const char *end)
{
    /* One escape that JSON lacks shows that nothing was escaped: C:\Users\new has no newline. */
    GString *out = g_string_truncate(json->decoded, 0);
    if (!unescape(out, text, end))
        g_string_append_len(g_string_truncate(out, 0), text, end - text);

    if (!g_utf8_validate_len(out->str, out->len, NULL)) {
        g_autofree char *valid = g_utf8_make_valid(out->str, (gssize)out->len);
        g_string_assign(out, valid);
    }
    for (; text < end; text++)
        json->line += *text == '\n';
    return (tl_text){out->str, out->len};
}

static inline bool is_plain(char c)
{
    return (int8_t)c >= ' ' && c != '"' && c != '\\';
}

static bool read_string(tl_json *json)
{
    do {
        char *start = json->next + 1, *quote = start;
        while (is_plain(*quote))
            quote++;

        bool needs_decoding = *quote != '"';
        while (quote < json->end && *quote != '"')
            quote += *quote == '\\' && quote + 1 < json->end ? 2 : 1;
        if (quote < json->end) {
            json->text = tl_unlikely(needs_decoding) ? decode(json, start, quote)
                                                     : (tl_text){start, (size_t)(quote - start)};
            *quote = '\0';
            json->next = quote + 1;
            return json->follows_string = true;
        }
    } while (refill(json));
    return fail_at_end(json);
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* NULL unless there is at least one. */
static inline const char *after_digits(const char *text)
{
    const char *end = text;
    while (is_digit(*end))
        end++;
    return end > text ? end : NULL;
}

const char *tl_json_after_number(const char *text)
{
    text += *text == '-';
    text = *text == '0' ? text + 1 : after_digits(text);
    if (text && *text == '.')
        text = after_digits(text + 1);
    if (text && (*text == 'e' || *text == 'E'))
        text = after_digits(text + 1 + (text[1] == '+' || text[1] == '-'));
    return text;
}

static inline bool is_in_word(char c)
{
    return g_ascii_isalnum(c) || c == '.' || c == '-' || c == '+' || c == '/';
}

static tl_json_type classify_word(tl_json *json)
{
    static const char *const literals[] = {"true", "false", "null", NULL};
    static const char *const tolerated[] = {"n/a", "inf", "infinity", "nan", NULL};

    GString *word = g_string_truncate(json->decoded, 0);
    json->text.data = g_string_append_len(word, json->text.data, (gssize)json->text.size)->str;
    if (g_strv_contains(literals, word->str))
        return TL_JSON_LITERAL;

    g_autofree char *lower = g_ascii_strdown(word->str + (*word->str == '-'), -1);
    return g_strv_contains(tolerated, lower) ? TL_JSON_STRING : TL_JSON_NOTHING;
}

/* A number, or any other value without quotes or brackets. */
static tl_json_type read_word(tl_json *json)
{
    do {
        const char *number_end = tl_json_after_number(json->next);
        const char *end = number_end ? number_end : json->next;
        while (is_in_word(*end))
            end++;
        if (end < json->end) {
            json->text = (tl_text){json->next, (size_t)(end - json->next)};
            tl_json_type type = end == number_end ? TL_JSON_NUMBER : classify_word(json);
            if (type == TL_JSON_NOTHING)
                fail_at(json, *json->next);
            else
                json->next += json->text.size;
            return type;
        }
    } while (refill(json));
    fail_at_end(json);
    return TL_JSON_NOTHING;
}

static tl_json_type open_container(tl_json *json, tl_json_type type, int *n_open)
{
    if (json->n_objects + json->n_arrays == TL_JSON_MAX_DEPTH) {
        fail(json, "the JSON is nested too deeply");
        return TL_JSON_NOTHING;
    }
    ++*n_open;
    json->next++;
    json->needs_comma = false;
    return type;
}

tl_json_type tl_json_value(tl_json *json)
{
    if (json->failure)
        return TL_JSON_NOTHING;

    int c = peek(json);
    if (json->needs_colon) {
        if (c != ':') {
            fail_at(json, c);
            return TL_JSON_NOTHING;
        }
        json->next++;
        c = peek(json);
    }

    json->needs_colon = json->follows_string = false;
    json->needs_comma = true;
    switch (c) {
    case '{':
        return open_container(json, TL_JSON_OBJECT, &json->n_objects);
    case '[':
        return open_container(json, TL_JSON_ARRAY, &json->n_arrays);
    case '"':
        return read_string(json) ? TL_JSON_STRING : TL_JSON_NOTHING;
    default:
        return read_word(json);
    }
}

static inline int peek_after_comma(tl_json *json)
{
    int c = peek(json);
    if (c != ',' || !json->needs_comma)
        return c;
    json->next++;
    json->needs_comma = false;
    return peek(json);
}

static inline bool has_more(tl_json *json, char closer, int *n_open)
{
    if (json->failure)
        return false;

    int c = peek_after_comma(json);
    if (c != closer)
        return (c != END && !json->needs_comma) || fail_at(json, c);

    --*n_open;
    json->next++;
    json->needs_comma = true;
    json->follows_string = false;
    return false;
}

bool tl_json_next_key(tl_json *json)
{
    if (!has_more(json, '}', &json->n_objects))
        return false;
    json->needs_colon = true;
    return *json->next == '"' ? read_string(json) : fail_at(json, *json->next);
}

bool tl_json_next_element(tl_json *json)
{
    return has_more(json, ']', &json->n_arrays);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than TL_JSON_MAX_DEPTH
void tl_json_skip(tl_json *json, tl_json_type type)
{
    while (type == TL_JSON_OBJECT ? tl_json_next_key(json)
                                  : type == TL_JSON_ARRAY && tl_json_next_element(json))
        tl_json_skip(json, tl_json_value(json));
}

bool tl_json_ends_here(tl_json *json)
{
    return !json->failure && peek_after_comma(json) == END;
}

void tl_json_expect_end(tl_json *json)
{
    if (json->failure)
        return;
    if (peek(json) != END)
        fail(json, "other text follows the JSON");
    else if (tl_byte_stream_problem(json->stream))
        fail_at_end(json);
}

/* Quotes can no longer be trusted, so this goes by braces, and by what follows the last of them. */
bool tl_json_recover(tl_json *json, int n_objects, int n_arrays)
{
    int64_t n_open = json->n_objects - n_objects;
    if (!json->follows_string || n_open == 0)
        return false;

    for (int c; (c = peek(json)) != END;) {
        json->next++;
        n_open += (c == '{') - (c == '}');
        json->needs_comma = true;
        if (c != '}' || n_open > 0)
            continue;

        c = peek_after_comma(json);
        if (c == ']' || c == END || (c == '{' && !json->needs_comma)) {
            g_clear_pointer(&json->failure, g_free);
            json->n_objects = n_objects;
            json->n_arrays = n_arrays;
            json->needs_colon = json->follows_string = false;
            return true;
        }
    }
    return false;
}
