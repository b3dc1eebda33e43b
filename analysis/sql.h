/* A capture as an SQLite database. No statement can open a file by name. One thread per object. */
#pragma once
#include "analysis/sql_tables.h"

typedef struct tl_sql tl_sql;

/* Borrows the source, and shows what its filter passes. Nothing else may walk it meanwhile. */
tl_sql *tl_sql_new(tl_source *source, GError **error);
void tl_sql_free(tl_sql *sql); /* after its statements are finalised */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_sql, tl_sql_free)

sqlite3 *tl_sql_database(const tl_sql *sql);

/* The loss, waits and cut spans in the times that were read. If the last statement stopped short of
 * the source's end, this reads it through, so that any damage is known. */
tl_totals tl_sql_totals(tl_sql *sql);
