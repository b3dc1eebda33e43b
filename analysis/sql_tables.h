/* The tables that SQL sees: their columns, and how a capture becomes their rows. */
#pragma once
#include "capture/walk.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

typedef enum {
    TL_CELL_NULL,
    TL_CELL_INTEGER,
    TL_CELL_REAL,
    TL_CELL_TEXT,
} tl_cell_type;

typedef struct {
    tl_cell_type type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
} tl_cell;

typedef enum {
    TL_COLUMN_NUMBER = 0,
    TL_COLUMN_TEXT = 1 << 0,
    TL_COLUMN_KEY = 1 << 1,     /* the first column, if it tells rows apart */
    TL_COLUMN_LINK = 1 << 2,    /* holds a key, so few rows share a value */
    TL_COLUMN_START = 1 << 3,   /* the time that a walk's filter goes by */
    TL_COLUMN_PLACED = 1 << 4,  /* needs a tl_index */
    TL_COLUMN_EARLIER = 1 << 5, /* refers to what began earlier, so no block may be skipped */
    TL_COLUMN_MADE = 1 << 6,    /* text made on demand, which lives only as long as its row */
    TL_COLUMN_UNTYPED = 1 << 7, /* a whole real must stay a real, or division would change */
} tl_column_flags;

typedef struct {
    const char *name;
    tl_column_flags flags;
} tl_sql_column;

typedef uint64_t tl_column_set;
#define TL_COLUMN_BIT(column) ((tl_column_set)1 << (column))

typedef struct tl_scan tl_scan;

/* Rows come from a walk, whose context is a tl_scan, or else from a whole catalog. */
typedef struct {
    const char *name;
    const tl_sql_column *columns;
    int n_columns;
    tl_visitor visitor;
    void (*list)(tl_scan *scan, const tl_catalog *catalog);
} tl_sql_table;

extern const tl_sql_table tl_sql_tables[]; /* ends with one that has no name */

static inline bool tl_sql_table_has_key(const tl_sql_table *table)
{
    return table->columns[0].flags & TL_COLUMN_KEY;
}
