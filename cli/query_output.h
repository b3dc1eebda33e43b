/* The rows of SQL statements, printed as they come. */
#pragma once
#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

typedef enum {
    RESULT_TABLE,
    RESULT_CSV,
    RESULT_JSON, /* one array, whatever the number of statements */
} result_format;

typedef struct {
    result_format format;
    bool has_printed;
} result_printer;

/* Runs the statement to its end, or until standard output fails. False if SQLite reports an error.
 */
bool print_result(result_printer *printer, sqlite3_stmt *statement);

/* Not after an error: JSON that is cut short must not parse. */
void finish_results(const result_printer *printer);
