#include "analysis/sql_copy.h"

/* Columns have no type, so that values come back as they went in. A key is the row's id. */
static bool is_stored(const tl_table_copy *self, int column)
{
    return self->columns & TL_COLUMN_BIT(column) &&
           !(self->table->columns[column].flags & TL_COLUMN_KEY);
}

static const char *column_name(const tl_table_copy *self, int column)
{
    return is_stored(self, column) ? self->table->columns[column].name : "row_id";
}

static int bind_cell(sqlite3_stmt *statement, int place, tl_cell cell, sqlite3_destructor_type life)
{
    switch (cell.type) {
    case TL_CELL_INTEGER:
        return sqlite3_bind_int64(statement, place, cell.integer);
    case TL_CELL_REAL:
        return sqlite3_bind_double(statement, place, cell.real);
    case TL_CELL_TEXT:
        return sqlite3_bind_text(statement, place, cell.text, -1, life);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

static int create_table(tl_table_copy *self, sqlite3_stmt **ret_insert)
{
    g_autoptr(GString) create = g_string_new("PRAGMA journal_mode = OFF; PRAGMA cache_size = -8192;"
                                             "BEGIN; CREATE TABLE copy(row_id INTEGER PRIMARY KEY");
    g_autoptr(GString) insert = g_string_new("INSERT INTO copy VALUES(?");
    for (int i = 0; i < self->table->n_columns; i++) {
        if (is_stored(self, i)) {
            g_string_append_printf(create, ", [%s]", column_name(self, i));
            g_string_append(insert, ", ?");
        }
    }

    int status = sqlite3_exec(self->database, g_string_append(create, ")")->str, NULL, NULL, NULL);
    if (status != SQLITE_OK)
        return status;
    return sqlite3_prepare_v2(self->database, g_string_append(insert, ")")->str, -1, ret_insert,
                              NULL);
}

static int insert_row(const tl_table_copy *self, sqlite3_stmt *insert, tl_scan *scan)
{
    int place = 1, status = sqlite3_bind_int64(insert, place, tl_scan_row_id(scan));
    const tl_cell *row = tl_scan_row(scan);
    for (int i = 0; status == SQLITE_OK && i < self->table->n_columns; i++)
        if (is_stored(self, i))
            status = bind_cell(insert, ++place, row[i], SQLITE_STATIC);
    if (status != SQLITE_OK)
        return status;

    sqlite3_step(insert);
    return sqlite3_reset(insert);
}

static int fill(tl_table_copy *self, tl_reading *reading)
{
    g_autoptr(sqlite3_stmt) insert = NULL;
    g_autoptr(tl_scan) scan = tl_scan_new(reading, self->table, self->columns, NULL, 0);

    int status = create_table(self, &insert);
    while (status == SQLITE_OK && tl_scan_next(scan))
        status = insert_row(self, insert, scan);
    return status;
}

int tl_table_copy_new(tl_reading *reading, const tl_sql_table *table, tl_column_set columns,
                      tl_table_copy **ret)
{
    tl_table_copy *self = g_new(tl_table_copy, 1);
    *self = (tl_table_copy){table, columns};

    int status =
        sqlite3_open_v2("", &self->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (status == SQLITE_OK)
        status = fill(self, reading);
    if (status == SQLITE_OK)
        *ret = self;
    else
        tl_table_copy_free(self);
    return status;
}

void tl_table_copy_free(void *copy)
{
    sqlite3_close(((tl_table_copy *)copy)->database);
    g_free(copy);
}

static const char *relation_text(unsigned char relation)
{
    switch (relation) {
    case SQLITE_INDEX_CONSTRAINT_GT:
        return ">";
    case SQLITE_INDEX_CONSTRAINT_GE:
        return ">=";
    case SQLITE_INDEX_CONSTRAINT_LT:
        return "<";
    case SQLITE_INDEX_CONSTRAINT_LE:
        return "<=";
    case SQLITE_INDEX_CONSTRAINT_IS:
        return "IS";
    default:
        return "=";
    }
}

/* The columns that must be equal, then the first with a range. None if the row's id will do. */
static GString *index_columns(const tl_table_copy *self, const tl_condition *conditions,
                              size_t n_conditions)
{
    GString *list = g_string_new(NULL);
    const char *range = NULL;

    for (size_t i = 0; i < n_conditions; i++) {
        const char *name = column_name(self, conditions[i].column);
        if (!tl_is_equality(conditions[i].relation))
            range = range ? range : name;
        else if (is_stored(self, conditions[i].column))
            g_string_append_printf(list, "%s[%s]", list->len ? "," : "", name);
        else
            return g_string_truncate(list, 0);
    }
    if (range)
        g_string_append_printf(list, "%s[%s]", list->len ? "," : "", range);
    return list;
}

int tl_table_copy_prepare(tl_table_copy *copy, tl_column_set used, const tl_condition *conditions,
                          size_t n_conditions, sqlite3_stmt **ret)
{
    g_autoptr(GString) sql = g_string_new("SELECT ");
    for (int i = 0; i < copy->table->n_columns; i++) {
        if (used & TL_COLUMN_BIT(i))
            g_string_append_printf(sql, "[%s], ", column_name(copy, i));
        else
            g_string_append(sql, "NULL, ");
    }
    g_string_append(sql, "row_id FROM copy");

    g_autoptr(GString) index = index_columns(copy, conditions, n_conditions);
    if (index->len > 0) {
        g_autofree char *create = g_strdup_printf("CREATE INDEX IF NOT EXISTS \"%s\" ON copy(%s)",
                                                  index->str, index->str);
        int status = sqlite3_exec(copy->database, create, NULL, NULL, NULL);
        if (status != SQLITE_OK)
            return status;
        g_string_append_printf(sql, " INDEXED BY \"%s\"", index->str);
    }

    for (size_t i = 0; i < n_conditions; i++)
        g_string_append_printf(sql, " %s [%s] %s ?", i == 0 ? "WHERE" : "AND",
                               column_name(copy, conditions[i].column),
                               relation_text(conditions[i].relation));
    return sqlite3_prepare_v2(copy->database, sql->str, -1, ret, NULL);
}

int tl_table_copy_bind(sqlite3_stmt *look_up, const tl_condition *conditions, size_t n_conditions)
{
    int status = sqlite3_reset(look_up);
    for (size_t i = 0; status == SQLITE_OK && i < n_conditions; i++)
        status = bind_cell(look_up, (int)i + 1, conditions[i].value, SQLITE_TRANSIENT);
    return status;
}
