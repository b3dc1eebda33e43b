/* Results on standard output. A command makes its rows once, as JSON objects, and they are printed
 * either as they are or as a table of some of their keys. */
#pragma once
#include "capture/source.h"

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef enum {
    CELL_TEXT,
    CELL_NAME, /* demangled, and shortened to the room that the other columns leave */
    CELL_SWITCH,
    CELL_DATE, /* nanoseconds since the epoch */
    /* The rest are aligned to the right. */
    CELL_ID,
    CELL_COUNT,
    CELL_NUMBER,
    CELL_DURATION,
    CELL_SIZE,
    CELL_PERCENT,
} cell_format;

typedef struct {
    const char *key, *title;
    cell_format format;
} column;

/* `columns` ends with one that has no key. A column is left out if no row has a value for it. */
void print_table(const column *columns, const json_t *rows);
void print_json(const json_t *value);
void print_json_line(const json_t *value);

/* For other layouts. The text is NULL if there is no value; widths are in a terminal's cells. */
char *cell_text(const json_t *value, cell_format format, size_t name_room);
size_t text_width(const char *text);
size_t terminal_width(void); /* or a generous one, in a pipe */

/* As JSON, or as a table; with no rows, that is just `if_empty` on standard error. */
void print_rows(const column *columns, const json_t *rows, bool as_json, const char *if_empty);

/* How many columns of a terminal it takes, once it is printable. */
size_t text_width(const char *text);

/* These stand for "none" with null. */
json_t *json_text_or_null(const char *text);
json_t *json_number_or_null(double value);
json_t *json_index_or_null(int index);

/* Ticks as nanoseconds: an integer, unless a source in picoseconds leaves a fraction. */
json_t *json_time(const tl_source *source, int64_t ticks);

/* A JSON object printed as it is made, for results with too many rows to hold. Both take `value`.
 */
typedef struct {
    bool has_members, in_array, has_rows;
} json_printer;

void json_print_member(json_printer *printer, const char *key, json_t *value);
void json_print_array(json_printer *printer, const char *key);
void json_print_row(json_printer *printer, json_t *value);
void json_print_end(json_printer *printer);
