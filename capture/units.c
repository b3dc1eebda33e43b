#include "capture/units.h"

#include "capture/error.h"
#include "common/clock.h"

#include <inttypes.h>
#include <math.h>

#define MINUTE (60 * TL_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define LONGEST (36500 * DAY)

static G_GNUC_PRINTF(1, 2) short_text text_of(const char *format, ...)
{
    short_text result;
    va_list args;
    va_start(args, format);
    g_vsnprintf(result.text, sizeof result.text, format, args);
    va_end(args);
    return result;
}

/* Three figures, in the first of `units` that keeps it under 1000. */
static short_text scaled_text(double value, const char *const *units)
{
    bool is_scaled = false;
    for (; fabs(value) >= 999.5 && units[1]; units++, is_scaled = true)
        value /= 1000;
    int decimals = !is_scaled || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return text_of("%.*f %s", decimals, value, *units);
}

short_text duration_text(int64_t ns)
{
    return scaled_text((double)ns, (const char *[]){"ns", "us", "ms", "s", NULL});
}

short_text size_text(uint64_t bytes)
{
    return scaled_text((double)bytes, (const char *[]){"B", "kB", "MB", "GB", "TB", NULL});
}

short_text count_text(uint64_t count)
{
    short_text digits = text_of("%" PRIu64, count), result = {""};
    size_t length = strlen(digits.text);
    for (size_t i = 0, at = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            result.text[at++] = ',';
        result.text[at++] = digits.text[i];
    }
    return result;
}

short_text number_text(double value)
{
    if (fabs(value) < 1e15 && (fabs(value) >= 1000 || value == floor(value)))
        return text_of("%s%s", value < 0 ? "-" : "", count_text((uint64_t)round(fabs(value))).text);
    return text_of("%.4g", value);
}

short_text date_text(int64_t wall_ns)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_local(wall_ns / TL_SECOND);
    g_autofree char *text = g_date_time_format(date, "%F %T");
    return text_of("%s", text);
}

static int64_t take_unit(const char **at)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"ns", 1},       {"us", TL_US}, {"µs", TL_US}, {"ms", TL_MS}, {"s", TL_SECOND},
                 {"min", MINUTE}, {"m", MINUTE}, {"h", HOUR},   {"d", DAY}};

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_str_has_prefix(*at, units[i].name)) {
            *at += strlen(units[i].name);
            return units[i].ns;
        }
    }
    return 0;
}

bool parse_duration(const char *text, int64_t *ret_ns, GError **error)
{
    const char *at = text;
    double total = 0;

    do {
        size_t length = strspn(at, "0123456789.");
        char *end;
        double count = g_ascii_strtod(at, &end);
        bool is_number = length > 0 && end == at + length;

        at += length + strspn(at + length, " ");
        int64_t unit = is_number ? take_unit(&at) : 0;
        if (unit == 0)
            return tl_fail(error, "'%s' is not a duration, such as 250ms, 10s or 5m", text);
        total += count * (double)unit;
        at += strspn(at, " ");
    } while (*at);

    if (total < 1 || total > LONGEST)
        return tl_fail(error, "the duration '%s' is not between 1ns and 100 years", text);
    *ret_ns = llround(total);
    return true;
}

bool parse_duration_or_zero(const char *text, int64_t *ret_ns, GError **error)
{
    *ret_ns = 0;
    return g_regex_match_simple("^0[a-z]*$", text, G_REGEX_RAW, 0) ||
           parse_duration(text, ret_ns, error);
}

bool parse_size(const char *text, uint64_t *ret_bytes, GError **error)
{
    static const char prefixes[] = "kmgt";
    g_auto(GStrv) parts = g_regex_split_simple("^(\\d+(?:\\.\\d+)?) *([kmgt])(i?)b?$", text,
                                               G_REGEX_CASELESS | G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 4)
        return tl_fail(error, "'%s' is not a size, such as 500MB or 2GiB", text);

    double power = (double)(strchr(prefixes, g_ascii_tolower(*parts[2])) - prefixes + 1);
    double bytes = g_ascii_strtod(parts[1], NULL) * pow(*parts[3] ? 1024 : 1000, power);
    if (bytes < 1e5 || bytes > 1e18)
        return tl_fail(error, "the size '%s' is not between 100kB and a million TB", text);
    *ret_bytes = (uint64_t)bytes;
    return true;
}
