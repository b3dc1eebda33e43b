/* What SQLite lacks for a profile: percentile(x, p), median(x) and demangle(name). */
#pragma once
#include <sqlite3.h>

int tl_sql_add_functions(sqlite3 *database); /* returns SQLite's result code */
