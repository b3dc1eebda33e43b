/* Some columns of a table, copied to a temporary database so that rows can be looked up. SQLite
 * spills it to a file that has no name. Failures are SQLite's result codes. */
#pragma once
#include "analysis/sql_scan.h"

typedef struct {
    const tl_sql_table *table;
    tl_column_set columns;
    sqlite3 *database;
} tl_table_copy;

int tl_table_copy_new(tl_reading *reading, const tl_sql_table *table, tl_column_set columns,
                      tl_table_copy **ret);
void tl_table_copy_free(void *copy); /* after its look-ups are finalised */

/* A statement for the rows that meet conditions of this shape, with the index that it needs. It
 * gives the table's columns, of which only the `used` are right, and then the row's id. */
int tl_table_copy_prepare(tl_table_copy *copy, tl_column_set used, const tl_condition *conditions,
                          size_t n_conditions, sqlite3_stmt **ret);

/* Starts such a statement over, with these conditions' values. */
int tl_table_copy_bind(sqlite3_stmt *look_up, const tl_condition *conditions, size_t n_conditions);
