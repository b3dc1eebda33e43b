#include "cli/query_output.h"

#include "capture/formats/text.h"
#include "capture/printable.h"
#include "cli/message.h"
#include "cli/table.h"

#include <math.h>
#include <stdio.h>

enum {
    ROWS_TO_ALIGN = 1000,
    /* One long name must not put so much space in every other row. */
    WIDEST_ALIGNED = 100,
};

typedef struct {
    result_printer *printer;
    sqlite3_stmt *statement;
    int n_columns;
    GString *line, *value;
    GPtrArray *keys; /* for JSON, with their quotes and colons */

    /* For a table: the cells that wait to be aligned, and how each column is laid out. */
    GPtrArray *cells;
    GArray *layouts;
    bool has_titles;
} result;

typedef struct {
    size_t width;
    bool has_text;
} layout;

static void clear_result(result *self)
{
    g_string_free(self->line, true);
    g_string_free(self->value, true);
    g_ptr_array_unref(self->keys);
    g_ptr_array_unref(self->cells);
    g_array_unref(self->layouts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(result, clear_result)

static void put_line(result *self)
{
    clear_progress();
    fwrite(self->line->str, 1, self->line->len, stdout);
    g_string_truncate(self->line, 0);
    self->printer->has_printed = true;
}

static bool is_text(int type)
{
    return type == SQLITE_TEXT || type == SQLITE_BLOB;
}

static void append_valid(GString *out, const char *text, gssize length)
{
    g_autofree char *mended =
        g_utf8_validate(text, length, NULL) ? NULL : g_utf8_make_valid(text, length);
    g_string_append(out, mended ? mended : text);
}

/* Puts a column in self->value, as valid text, and returns its type. */
static int read_value(result *self, int at)
{
    sqlite3_stmt *statement = self->statement;
    int type = sqlite3_column_type(statement, at);
    g_string_truncate(self->value, 0);

    if (type == SQLITE_FLOAT) {
        tl_append_real(self->value, sqlite3_column_double(statement, at));
    } else if (type == SQLITE_BLOB) {
        const unsigned char *bytes = sqlite3_column_blob(statement, at);
        for (int i = 0; i < sqlite3_column_bytes(statement, at); i++)
            g_string_append_printf(self->value, "%02x", bytes[i]);
    } else if (type != SQLITE_NULL) {
        const char *text = (const char *)sqlite3_column_text(statement, at);
        append_valid(self->value, text, sqlite3_column_bytes(statement, at));
    }
    return type;
}

static const char *read_title(result *self, int at)
{
    append_valid(g_string_truncate(self->value, 0), sqlite3_column_name(self->statement, at), -1);
    return self->value->str;
}

/* A second column called "name" becomes "name:1", as it does in an SQLite view. */
static void make_keys(result *self)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < self->n_columns; i++) {
        size_t length = strlen(read_title(self, i));
        for (int n = 1; !g_hash_table_add(taken, g_strdup(self->value->str)); n++)
            g_string_append_printf(g_string_truncate(self->value, length), ":%d", n);

        GString *key = g_string_new(i == 0 ? "\n  {" : ", ");
        tl_append_json_string(key, self->value->str);
        g_ptr_array_add(self->keys, g_string_free(g_string_append(key, ": "), false));
    }
}

static void print_json_row(result *self)
{
    g_string_append_c(self->line, self->printer->has_printed ? ',' : '[');
    for (int i = 0; i < self->n_columns; i++) {
        int type = read_value(self, i);
        bool is_null = type == SQLITE_NULL ||
                       (type == SQLITE_FLOAT && isinf(sqlite3_column_double(self->statement, i)));

        g_string_append(self->line, self->keys->pdata[i]);
        if (is_text(type))
            tl_append_json_string(self->line, self->value->str);
        else
            g_string_append(self->line, is_null ? "null" : self->value->str);
    }
    g_string_append_c(self->line, '}');
    put_line(self);
}

static void print_csv_row(result *self, bool as_titles)
{
    if (as_titles && self->printer->has_printed)
        g_string_append_c(self->line, '\n');
    for (int i = 0; i < self->n_columns; i++) {
        if (as_titles)
            tl_append_csv_text(self->line, read_title(self, i));
        else if (is_text(read_value(self, i)))
            tl_append_csv_text(self->line, self->value->str);
        else
            g_string_append(self->line, self->value->str);
        g_string_append_c(self->line, i + 1 < self->n_columns ? ',' : '\n');
    }
    put_line(self);
}

static void add_cell(result *self, int at, char *cell)
{
    layout *place = &g_array_index(self->layouts, layout, at);
    size_t width = text_width(cell);
    place->width = MAX(place->width, MIN(width, WIDEST_ALIGNED));
    g_ptr_array_add(self->cells, cell);
}

static void append_spaces(GString *line, size_t count)
{
    while (count-- > 0)
        g_string_append_c(line, ' ');
}

static void print_cells(result *self)
{
    if (!self->has_titles && self->printer->has_printed)
        g_string_append_c(self->line, '\n');
    self->has_titles = true;

    for (guint i = 0; i < self->cells->len; i++) {
        const char *cell = self->cells->pdata[i];
        guint at = i % (guint)self->n_columns;
        bool is_last = at + 1 == (guint)self->n_columns;
        layout place = g_array_index(self->layouts, layout, at);
        size_t width = text_width(cell), padding = place.width - MIN(width, place.width);

        append_spaces(self->line, place.has_text ? 0 : padding);
        g_string_append(self->line, cell);
        append_spaces(self->line, is_last ? 0 : 2 + (place.has_text ? padding : 0));
        if (is_last) {
            g_string_append_c(self->line, '\n');
            put_line(self);
        }
    }
    g_ptr_array_set_size(self->cells, 0);
}

static void add_table_row(result *self)
{
    for (int i = 0; i < self->n_columns; i++) {
        int type = read_value(self, i);
        g_array_index(self->layouts, layout, i).has_text |= is_text(type);
        add_cell(self, i,
                 is_text(type) ? tl_printable(self->value->str)
                               : g_strdup(type == SQLITE_NULL ? "-" : self->value->str));
    }
    if (self->cells->len / (guint)self->n_columns > ROWS_TO_ALIGN)
        print_cells(self);
}

static void begin(result *self)
{
    if (self->printer->format == RESULT_JSON)
        make_keys(self);
    else if (self->printer->format == RESULT_CSV)
        print_csv_row(self, true);
    else
        for (int i = 0; i < self->n_columns; i++)
            add_cell(self, i, tl_printable(read_title(self, i)));
}

bool print_result(result_printer *printer, sqlite3_stmt *statement)
{
    int status = sqlite3_step(statement), n_columns = sqlite3_column_count(statement);
    if (n_columns == 0 || (status != SQLITE_ROW && status != SQLITE_DONE))
        return status == SQLITE_DONE;

    g_auto(result) self = {
        printer,
        statement,
        n_columns,
        g_string_new(NULL),
        g_string_new(NULL),
        g_ptr_array_new_with_free_func(g_free),
        g_ptr_array_new_with_free_func(g_free),
        g_array_set_size(g_array_new(false, true, sizeof(layout)), (guint)n_columns),
    };
    begin(&self);
    for (; status == SQLITE_ROW && !ferror(stdout); status = sqlite3_step(statement)) {
        if (printer->format == RESULT_JSON)
            print_json_row(&self);
        else if (printer->format == RESULT_CSV)
            print_csv_row(&self, false);
        else
            add_table_row(&self);
    }
    print_cells(&self);
    return status == SQLITE_ROW || status == SQLITE_DONE;
}

void finish_results(const result_printer *printer)
{
    clear_progress();
    if (printer->format == RESULT_JSON)
        puts(printer->has_printed ? "\n]" : "[]");
}
