/* A table's rows, read straight from the capture, a batch at a time.
 *
 * A source takes one walker at a time, and a query may have many scans under way. So scans share a
 * tl_reading, and one that needs the source takes it. The scan that lost it walks again when its
 * turn comes, and passes over the rows that it has already given. */
#pragma once
#include "analysis/sql_tables.h"

typedef struct tl_reading tl_reading;

/* Borrows the source, and keeps to the filter that is on it. */
tl_reading *tl_reading_new(tl_source *source);
void tl_reading_free(tl_reading *reading); /* after its scans */

/* Of the times that scans have asked for, or else of everything. It leaves the source at its end,
 * where any damage is known. */
tl_totals tl_reading_totals(tl_reading *reading);

/* `column` `relation` `value`, where the value is text if and only if the column is. */
typedef struct {
    int column;
    unsigned char relation; /* SQLITE_INDEX_CONSTRAINT_EQ, _IS, _GT, _GE, _LT or _LE */
    tl_cell value;
} tl_condition;

static inline bool tl_is_equality(unsigned char relation)
{
    return relation == SQLITE_INDEX_CONSTRAINT_EQ || relation == SQLITE_INDEX_CONSTRAINT_IS;
}

/* Only the `used` columns are right. It copies the conditions, which spare work: rows that fail
 * them may still be given. */
tl_scan *tl_scan_new(tl_reading *reading, const tl_sql_table *table, tl_column_set used,
                     const tl_condition *conditions, size_t n_conditions);
void tl_scan_free(tl_scan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_scan, tl_scan_free)

bool tl_scan_next(tl_scan *scan); /* false at the end */
const tl_cell *tl_scan_row(const tl_scan *scan);

/* The same for a row in every scan, whatever the conditions. It may move the row. */
int64_t tl_scan_row_id(tl_scan *scan);

/* The rest is for tables, to make their rows with. */

const tl_source *tl_scan_source(const tl_scan *scan);
bool tl_scan_uses(const tl_scan *scan, int column);
bool tl_scan_shows(const tl_scan *scan, uint32_t process);
const char *tl_scan_args_text(tl_scan *scan, const tl_span *span);

/* Returns its copy of the row, in which to fill in made columns, or NULL if it is not wanted. */
tl_cell *tl_scan_add(tl_scan *scan, const tl_cell *row);
#define TL_SCAN_ADD(scan, ...) tl_scan_add(scan, (const tl_cell[]){__VA_ARGS__})
