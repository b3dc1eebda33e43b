/* The capture's tables, as SQLite's virtual tables.
 *
 * Each place in a query that reads a table has a plan. The first time that a plan runs, it streams
 * from the capture. If it runs again it is the inner loop of a join, or a correlated subquery, and
 * from then on looks its rows up in an indexed copy. So no query reads the capture more often than
 * a few times for each table that it names. */
#pragma once
#include "analysis/sql_scan.h"

/* Creates every table. The database borrows `reading`. Returns SQLite's result code. */
int tl_sql_add_tables(sqlite3 *database, tl_reading *reading);
