#include "capture/formats/json_values.h"

#include <math.h>

typedef struct {
    uint64_t magnitude;
    bool is_negative;
    bool is_exact; /* nothing was rounded away */
} decimal;

static inline bool push_digit(uint64_t *value, unsigned digit)
{
    return !__builtin_mul_overflow(*value, 10, value) &&
           !__builtin_add_overflow(*value, digit, value);
}

static bool scale_any(tl_text number, int decimals, decimal *ret)
{
    const char *digit = number.data, *end = digit + number.size, *point = NULL, *last;
    *ret = (decimal){.is_negative = *digit == '-', .is_exact = true};
    digit += ret->is_negative;

    for (last = digit; last < end && *last <= '9'; last++)
        if (*last == '.')
            point = last;
    int64_t exponent = last < end ? g_ascii_strtoll(last + 1, NULL, 10) : 0;
    int64_t n_kept = (point ? point : last) - digit + decimals +
                     CLAMP(exponent, -TL_JSON_MAX_TOKEN, TL_JSON_MAX_TOKEN);

    bool rounds_up = false;
    for (; digit < last; digit++) {
        if (digit == point)
            continue;
        if (n_kept <= 0) {
            rounds_up |= n_kept == 0 && *digit >= '5';
            ret->is_exact &= *digit == '0';
        } else if (!push_digit(&ret->magnitude, (unsigned)(*digit - '0'))) {
            return false;
        }
        n_kept--;
    }
    for (; n_kept > 0 && ret->magnitude > 0; n_kept--)
        if (!push_digit(&ret->magnitude, 0))
            return false;
    return !__builtin_add_overflow(ret->magnitude, rounds_up, &ret->magnitude);
}

/* `number` must be a JSON number. False if the result passes 64 bits. */
static inline bool scale(tl_text number, int decimals, decimal *ret)
{
    /* Most are plain digits, too few to overflow. */
    uint64_t value = 0;
    size_t n_digits = 0;
    for (; n_digits < number.size && (unsigned)(number.data[n_digits] - '0') < 10; n_digits++)
        value = value * 10 + (unsigned)(number.data[n_digits] - '0');
    if (n_digits < number.size || n_digits + (size_t)decimals > 19)
        return scale_any(number, decimals, ret);

    for (int i = 0; i < decimals; i++)
        value *= 10;
    *ret = (decimal){value, .is_exact = true};
    return true;
}

static bool to_signed(decimal value, int64_t *ret)
{
    if (value.magnitude > (uint64_t)INT64_MAX + value.is_negative)
        return false;
    *ret = (int64_t)(value.is_negative ? -value.magnitude : value.magnitude);
    return true;
}

static bool is_number(tl_text text)
{
    return tl_json_after_number(text.data) == text.data + text.size;
}

bool tl_json_read_scaled(tl_json *json, int decimals, int64_t *ret)
{
    tl_json_type type = tl_json_value(json);
    tl_json_skip(json, type);

    decimal value;
    return (type == TL_JSON_NUMBER || (type == TL_JSON_STRING && is_number(json->text))) &&
           scale(json->text, decimals, &value) && to_signed(value, ret);
}

bool tl_json_parse_integer(tl_text text, int64_t *ret)
{
    decimal value;
    return is_number(text) && scale(text, 0, &value) && value.is_exact && to_signed(value, ret);
}

static void append_string(GString *out, tl_text text)
{
    g_string_append_c(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '"' || c == '\\')
            g_string_append_c(out, '\\');
        if ((uint8_t)c < ' ')
            g_string_append_printf(out, "\\u%04x", c);
        else
            g_string_append_c(out, c);
    }
    g_string_append_c(out, '"');
}

/* JSON has one type of number, and scripts respell it: 7, 7.0 and 0.7e1 are all the integer 7. */
static void append_number(GString *out, tl_text number)
{
    int64_t whole;
    bool is_plain = strspn(number.data, "-0123456789") == number.size;
    if (!is_plain && tl_json_parse_integer(number, &whole))
        g_string_append_printf(out, "%" G_GINT64_FORMAT, whole);
    else
        g_string_append_len(out, number.data, (gssize)number.size);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than TL_JSON_MAX_DEPTH
static void append_value(tl_json *json, tl_json_type type, GString *out)
{
    bool is_object = type == TL_JSON_OBJECT;
    if (is_object || type == TL_JSON_ARRAY) {
        g_string_append_c(out, is_object ? '{' : '[');
        for (size_t i = 0; is_object ? tl_json_next_key(json) : tl_json_next_element(json); i++) {
            if (i > 0)
                g_string_append_c(out, ',');
            if (is_object) {
                append_string(out, json->text);
                g_string_append_c(out, ':');
            }
            append_value(json, tl_json_value(json), out);
        }
        g_string_append_c(out, is_object ? '}' : ']');
    } else if (type == TL_JSON_STRING) {
        append_string(out, json->text);
    } else if (type == TL_JSON_NUMBER) {
        append_number(out, json->text);
    } else if (type == TL_JSON_LITERAL) {
        g_string_append(out, json->text.data);
    }
}

void tl_json_read_compact(tl_json *json, GString *out)
{
    append_value(json, tl_json_value(json), g_string_truncate(out, 0));
}

static bool number_to_arg(tl_text number, tl_event *ret)
{
    decimal value;
    bool is_whole = scale(number, 0, &value) && value.is_exact;
    if (is_whole && to_signed(value, &ret->integer)) {
        ret->kind = TL_VALUE_INT;
    } else if (is_whole && !value.is_negative) {
        ret->kind = TL_VALUE_UINT;
        ret->bits = value.magnitude;
    } else {
        ret->kind = TL_VALUE_DOUBLE;
        ret->real = g_ascii_strtod(number.data, NULL);
        return isfinite(ret->real);
    }
    return true;
}

void tl_json_parse_number(tl_text text, tl_event *arg)
{
    tl_event parsed = *arg;
    if (is_number(text) && number_to_arg(text, &parsed))
        *arg = parsed;
}

tl_event tl_json_read_arg(tl_json *json, GString *scratch)
{
    tl_event arg = {.type = TL_EVENT_ARG};
    tl_json_type type = tl_json_value(json);

    if (type == TL_JSON_STRING) {
        arg.kind = TL_VALUE_TEXT;
        arg.text = json->text.data;
    } else if (type != TL_JSON_NUMBER || !number_to_arg(json->text, &arg)) {
        append_value(json, type, g_string_truncate(scratch, 0));
        arg.kind = type == TL_JSON_NUMBER ? TL_VALUE_TEXT : TL_VALUE_JSON;
        arg.text = scratch->str;
    }
    return arg;
}
