#include "cli/table.h"

#include "analysis/demangle.h"
#include "capture/printable.h"
#include "capture/units.h"
#include "cli/message.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define JSON_STYLE (JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(16))

enum {
    WIDTH_IN_A_PIPE = 160,
    NARROWEST_NAME = 32,
    GAP = 2
};

static char *name_text(const char *name, size_t room)
{
    g_autofree char *plain = tl_demangle(name), *safe = tl_printable(plain);
    return tl_short_name(safe, room);
}

char *cell_text(const json_t *value, cell_format format, size_t name_room)
{
    if (!value || json_is_null(value))
        return NULL;

    json_int_t integer = json_integer_value(value);
    switch (format) {
    case CELL_TEXT:
        return tl_printable(json_string_value(value));
    case CELL_NAME:
        return name_text(json_string_value(value), name_room);
    case CELL_SWITCH:
        return g_strdup(json_is_true(value) ? "on" : "off");
    case CELL_DATE:
        return g_strdup(date_text(integer).text);
    case CELL_ID:
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, integer);
    case CELL_COUNT:
        return g_strdup(count_text((uint64_t)integer).text);
    case CELL_NUMBER:
        return g_strdup(number_text(json_number_value(value)).text);
    case CELL_DURATION:
        return g_strdup(
            duration_text(json_is_integer(value) ? integer : llround(json_number_value(value)))
                .text);
    case CELL_SIZE:
        return g_strdup(size_text((uint64_t)integer).text);
    case CELL_PERCENT:
        return g_strdup_printf("%.1f%%", json_number_value(value));
    }
    return NULL;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        width += c < 0x80 ? 1 : g_unichar_iswide(c) ? 2 : !g_unichar_iszerowidth(c);
    }
    return width;
}

/* 0 if the column is empty. */
static size_t column_width(const column *spec, const json_t *rows, size_t name_room)
{
    size_t width = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autofree char *text =
            cell_text(json_object_get(json_array_get(rows, i), spec->key), spec->format, name_room);
        if (text)
            width = MAX(width, MAX(text_width(text), strlen(spec->title)));
    }
    return width;
}

/* With no row, it prints the titles. */
static void print_line(const column *columns, const GArray *widths, size_t name_room,
                       const json_t *row)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < widths->len; i++) {
        size_t width = g_array_index(widths, size_t, i);
        if (width == 0)
            continue;

        g_autofree char *cell =
            row ? cell_text(json_object_get(row, columns[i].key), columns[i].format, name_room)
                : NULL;
        const char *text = !row ? columns[i].title : cell ? cell : "-";
        int padding = (int)(width - text_width(text));
        if (columns[i].format >= CELL_ID)
            g_string_append_printf(line, "%*s%s  ", padding, "", text);
        else
            g_string_append_printf(line, "%s%*s  ", text, padding, "");
    }
    puts(g_strchomp(line->str));
}

size_t terminal_width(void)
{
    struct winsize terminal = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
    return terminal.ws_col ? terminal.ws_col : WIDTH_IN_A_PIPE;
}

static size_t room_for_each_name(const column *columns, const json_t *rows)
{
    size_t room = terminal_width(), n_names = 0;

    for (const column *spec = columns; spec->key; spec++) {
        size_t width = column_width(spec, rows, NARROWEST_NAME);
        size_t taken = width == 0 ? 0 : spec->format == CELL_NAME ? GAP : width + GAP;
        n_names += width > 0 && spec->format == CELL_NAME;
        room -= MIN(room, taken);
    }
    return MAX(room / MAX(n_names, 1), NARROWEST_NAME);
}

void print_table(const column *columns, const json_t *rows)
{
    g_autoptr(GArray) widths = g_array_new(false, false, sizeof(size_t));
    size_t name_room = room_for_each_name(columns, rows);
    for (const column *spec = columns; spec->key; spec++) {
        size_t width = column_width(spec, rows, name_room);
        g_array_append_val(widths, width);
    }

    clear_progress();
    print_line(columns, widths, name_room, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_line(columns, widths, name_room, json_array_get(rows, i));
}

void print_json(const json_t *value)
{
    clear_progress();
    json_dumpf(value, stdout, JSON_STYLE | JSON_INDENT(2));
    putchar('\n');
}

void print_json_line(const json_t *value)
{
    json_dumpf(value, stdout, JSON_STYLE);
    putchar('\n');
}

void print_rows(const column *columns, const json_t *rows, bool as_json, const char *if_empty)
{
    if (as_json)
        print_json(rows);
    else if (json_array_size(rows) > 0)
        print_table(columns, rows);
    else
        say("%s", if_empty);
}

json_t *json_text_or_null(const char *text)
{
    g_autofree char *valid = text && *text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

json_t *json_number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_index_or_null(int index)
{
    return index >= 0 ? json_integer(index) : json_null();
}

json_t *json_time(const tl_source *source, int64_t ticks)
{
    __int128 ps = (__int128)ticks * source->header->tick_ps;
    return ps % 1000 == 0 ? json_integer((json_int_t)(ps / 1000)) : json_real((double)ps / 1000);
}

static void start_member(json_printer *printer, const char *key)
{
    clear_progress();
    if (printer->in_array)
        fputs(printer->has_rows ? "\n  ]" : "]", stdout);
    if (key)
        printf("%s\n  \"%s\": ", printer->has_members ? "," : "{", key);
    *printer = (json_printer){.has_members = true};
}

static void print_and_release(json_t *value)
{
    json_dumpf(value, stdout, JSON_STYLE);
    json_decref(value);
}

void json_print_member(json_printer *printer, const char *key, json_t *value)
{
    start_member(printer, key);
    print_and_release(value);
}

void json_print_array(json_printer *printer, const char *key)
{
    start_member(printer, key);
    putchar('[');
    printer->in_array = true;
}

void json_print_row(json_printer *printer, json_t *value)
{
    fputs(printer->has_rows ? ",\n    " : "\n    ", stdout);
    printer->has_rows = true;
    print_and_release(value);
}

void json_print_end(json_printer *printer)
{
    start_member(printer, NULL);
    puts("\n}");
}
