#include "analysis/sql_module.h"

#include "analysis/sql_copy.h"

enum {
    MAX_CONDITIONS = 16
};

/* The planner needs only proportions: nothing is counted before it is read. */
#define ASSUMED_ROWS 1e6

typedef struct {
    tl_column_set used;
    tl_condition conditions[MAX_CONDITIONS]; /* without their values */
    int n_conditions;
    bool has_run;

    /* Kept here between uses, since a correlated subquery opens a new cursor for every row. */
    sqlite3_stmt *look_up;
    unsigned look_up_shape;
} plan;

typedef struct {
    sqlite3_vtab base;
    tl_reading *reading;
    const tl_sql_table *table;
    GPtrArray *plans, *copies;
} virtual_table;

/* It has a scan or a look-up. */
typedef struct {
    sqlite3_vtab_cursor base;
    tl_scan *scan;
    plan *plan;
    sqlite3_stmt *look_up;
    unsigned shape; /* which of the plan's conditions are in use */
    bool has_row;
} cursor;

static void free_plan(void *pointer)
{
    sqlite3_finalize(((plan *)pointer)->look_up);
    g_free(pointer);
}

static const char *type_name(tl_column_flags flags)
{
    return flags & TL_COLUMN_TEXT ? "TEXT" : flags & TL_COLUMN_UNTYPED ? "" : "NUMERIC";
}

static int declare(sqlite3 *database, const tl_sql_table *table)
{
    g_autoptr(GString) sql = g_string_new("CREATE TABLE x");
    for (int i = 0; i < table->n_columns; i++)
        g_string_append_printf(sql, "%c[%s] %s", i == 0 ? '(' : ',', table->columns[i].name,
                               type_name(table->columns[i].flags));
    return sqlite3_declare_vtab(database, g_string_append(sql, ")")->str);
}

/* The arguments are the module's name, the database's, the table's, and then its own. */
static int on_connect(sqlite3 *database, void *reading, int argc, const char *const *argv,
                      sqlite3_vtab **ret, char **ret_error)
{
    const tl_sql_table *table = tl_sql_tables;
    while (table->name && (argc < 4 || strcmp(table->name, argv[3]) != 0))
        table++;
    if (!table->name) {
        *ret_error = sqlite3_mprintf("a capture has no such table");
        return SQLITE_ERROR;
    }

    int status = declare(database, table);
    if (status != SQLITE_OK)
        return status;

    virtual_table *self = g_new(virtual_table, 1);
    *self = (virtual_table){.reading = reading,
                            .table = table,
                            .plans = g_ptr_array_new_with_free_func(free_plan),
                            .copies = g_ptr_array_new_with_free_func(tl_table_copy_free)};
    *ret = &self->base;
    return SQLITE_OK;
}

static int on_disconnect(sqlite3_vtab *base)
{
    virtual_table *self = (virtual_table *)base;
    g_ptr_array_unref(self->plans);
    g_ptr_array_unref(self->copies);
    g_free(self);
    return SQLITE_OK;
}

static bool is_range(unsigned char relation)
{
    return relation == SQLITE_INDEX_CONSTRAINT_GT || relation == SQLITE_INDEX_CONSTRAINT_GE ||
           relation == SQLITE_INDEX_CONSTRAINT_LT || relation == SQLITE_INDEX_CONSTRAINT_LE;
}

static bool is_worth_taking(const tl_sql_table *table, sqlite3_index_info *info, int at)
{
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[at];
    if (!constraint->usable || constraint->iColumn < 0 ||
        !(tl_is_equality(constraint->op) || is_range(constraint->op)) ||
        sqlite3_stricmp(sqlite3_vtab_collation(info, at), "BINARY") != 0)
        return false;

    /* A plan runs once for each value of an IN. For `kind IN (...)`, one scan is far cheaper. */
    return !sqlite3_vtab_in(info, at, -1) ||
           table->columns[constraint->iColumn].flags & (TL_COLUMN_KEY | TL_COLUMN_LINK);
}

static double share_that_passes(tl_column_flags flags, unsigned char relation, bool is_literal)
{
    if (is_range(relation))
        return is_literal ? 0.5 : 0.05;
    if (flags & TL_COLUMN_KEY)
        return 1 / ASSUMED_ROWS;
    if (flags & (TL_COLUMN_LINK | TL_COLUMN_START))
        return 4 / ASSUMED_ROWS;
    return is_literal ? 0.1 : 0.01;
}

/* Takes the constraints whose values are literals, or the others. Returns the share that passes. */
static double take_constraints(plan *self, const tl_sql_table *table, sqlite3_index_info *info,
                               bool literals)
{
    double share = 1;
    for (int i = 0; i < info->nConstraint && self->n_conditions < MAX_CONDITIONS; i++) {
        sqlite3_value *value;
        if (!is_worth_taking(table, info, i) ||
            (sqlite3_vtab_rhs_value(info, i, &value) == SQLITE_OK) != literals)
            continue;

        tl_condition condition = {info->aConstraint[i].iColumn, info->aConstraint[i].op};
        self->conditions[self->n_conditions++] = condition;
        self->used |= TL_COLUMN_BIT(condition.column);
        info->aConstraintUsage[i].argvIndex = self->n_conditions;
        share *=
            share_that_passes(table->columns[condition.column].flags, condition.relation, literals);
    }
    return share;
}

static int on_best_index(sqlite3_vtab *base, sqlite3_index_info *info)
{
    virtual_table *self = (virtual_table *)base;
    plan *new = g_new0(plan, 1);
    new->used = info->colUsed;

    /* Those of a join go first, so that theirs is the range that a copy's index serves. */
    double joined = take_constraints(new, self->table, info, false);
    double all = self->table->visitor.span ? ASSUMED_ROWS : ASSUMED_ROWS / 100;
    double rows = 1 + all * joined * take_constraints(new, self->table, info, true);

    /* A literal does not shorten a scan by much, and an OR of two is best served by one scan. */
    info->estimatedCost = joined < 1 ? 10 + rows : all + rows / 2;
    info->estimatedRows = (sqlite3_int64)rows;
    info->idxNum = (int)self->plans->len;
    g_ptr_array_add(self->plans, new);
    return SQLITE_OK;
}

static int on_open(sqlite3_vtab *table, sqlite3_vtab_cursor **ret)
{
    (void)table;
    *ret = (sqlite3_vtab_cursor *)g_new0(cursor, 1);
    return SQLITE_OK;
}

static void stop(cursor *self)
{
    g_clear_pointer(&self->scan, tl_scan_free);
    if (!self->look_up)
        return;

    sqlite3_reset(self->look_up);
    sqlite3_finalize(self->plan->look_up);
    self->plan->look_up = g_steal_pointer(&self->look_up);
    self->plan->look_up_shape = self->shape;
}

static int on_close(sqlite3_vtab_cursor *base)
{
    stop((cursor *)base);
    g_free(base);
    return SQLITE_OK;
}

static int explain(const cursor *self, int status)
{
    sqlite3_vtab *table = self->base.pVtab;
    sqlite3_free(table->zErrMsg);
    table->zErrMsg = sqlite3_mprintf("cannot keep a copy of %s in the temporary folder: %s",
                                     ((virtual_table *)table)->table->name, sqlite3_errstr(status));
    return status;
}

static int on_next(sqlite3_vtab_cursor *base)
{
    cursor *self = (cursor *)base;
    if (self->scan) {
        self->has_row = tl_scan_next(self->scan);
        return SQLITE_OK;
    }

    int status = sqlite3_step(self->look_up);
    self->has_row = status == SQLITE_ROW;
    return self->has_row || status == SQLITE_DONE ? SQLITE_OK : explain(self, status);
}

/* False where SQLite would convert one side first. It checks every row itself in any case. */
static bool read_value(sqlite3_value *value, bool as_text, tl_cell *ret)
{
    switch (sqlite3_value_type(value)) {
    case SQLITE_NULL:
        *ret = (tl_cell){TL_CELL_NULL};
        return true;
    case SQLITE_INTEGER:
        *ret = (tl_cell){TL_CELL_INTEGER, .integer = sqlite3_value_int64(value)};
        return !as_text;
    case SQLITE_FLOAT:
        *ret = (tl_cell){TL_CELL_REAL, .real = sqlite3_value_double(value)};
        return !as_text;
    case SQLITE_TEXT:
        *ret = (tl_cell){TL_CELL_TEXT, .text = (const char *)sqlite3_value_text(value)};
        return as_text && ret->text && strlen(ret->text) == (size_t)sqlite3_value_bytes(value);
    default:
        return false;
    }
}

static int find_copy(virtual_table *self, tl_column_set columns, tl_table_copy **ret)
{
    for (guint i = 0; i < self->copies->len; i++) {
        *ret = self->copies->pdata[i];
        if ((columns & ~(*ret)->columns) == 0)
            return SQLITE_OK;
    }

    int status = tl_table_copy_new(self->reading, self->table, columns, ret);
    if (status == SQLITE_OK)
        g_ptr_array_add(self->copies, *ret);
    return status;
}

static int start_look_up(cursor *self, const tl_condition *conditions, size_t count)
{
    if (self->plan->look_up_shape == self->shape)
        self->look_up = g_steal_pointer(&self->plan->look_up);

    if (!self->look_up) {
        tl_table_copy *copy;
        int status = find_copy((virtual_table *)self->base.pVtab, self->plan->used, &copy);
        if (status == SQLITE_OK)
            status =
                tl_table_copy_prepare(copy, self->plan->used, conditions, count, &self->look_up);
        if (status != SQLITE_OK)
            return status;
    }
    return tl_table_copy_bind(self->look_up, conditions, count);
}

static int on_filter(sqlite3_vtab_cursor *base, int plan_number, const char *unused, int argc,
                     sqlite3_value **argv)
{
    cursor *self = (cursor *)base;
    const virtual_table *owner = (virtual_table *)base->pVtab;
    tl_condition conditions[MAX_CONDITIONS];
    size_t count = 0;
    (void)unused;

    stop(self);
    self->plan = owner->plans->pdata[plan_number];
    self->shape = 0;
    for (int i = 0; i < argc; i++) {
        conditions[count] = self->plan->conditions[i];
        bool is_text = owner->table->columns[conditions[count].column].flags & TL_COLUMN_TEXT;
        if (read_value(argv[i], is_text, &conditions[count].value)) {
            self->shape |= 1U << i;
            count++;
        }
    }

    if (self->plan->has_run) {
        int status = start_look_up(self, conditions, count);
        return status == SQLITE_OK ? on_next(base) : explain(self, status);
    }
    self->plan->has_run = true;
    self->scan = tl_scan_new(owner->reading, owner->table, self->plan->used, conditions, count);
    return on_next(base);
}

static int on_eof(sqlite3_vtab_cursor *base)
{
    return !((cursor *)base)->has_row;
}

static int on_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const cursor *self = (cursor *)base;
    if (!self->scan) {
        sqlite3_result_value(result, sqlite3_column_value(self->look_up, column));
        return SQLITE_OK;
    }

    /* The catalog's names stay where they are, so they need not be copied. */
    const tl_sql_table *table = ((virtual_table *)base->pVtab)->table;
    bool is_lasting = !table->list && !(table->columns[column].flags & TL_COLUMN_MADE);
    tl_cell cell = tl_scan_row(self->scan)[column];
    if (cell.type == TL_CELL_INTEGER)
        sqlite3_result_int64(result, cell.integer);
    else if (cell.type == TL_CELL_REAL)
        sqlite3_result_double(result, cell.real);
    else if (cell.type == TL_CELL_TEXT)
        sqlite3_result_text(result, cell.text, -1, is_lasting ? SQLITE_STATIC : SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int on_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *ret)
{
    const cursor *self = (cursor *)base;
    *ret = self->scan ? tl_scan_row_id(self->scan)
                      : sqlite3_column_int64(self->look_up,
                                             ((virtual_table *)base->pVtab)->table->n_columns);
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xCreate = on_connect,
    .xConnect = on_connect,
    .xBestIndex = on_best_index,
    .xDisconnect = on_disconnect,
    .xDestroy = on_disconnect,
    .xOpen = on_open,
    .xClose = on_close,
    .xFilter = on_filter,
    .xNext = on_next,
    .xEof = on_eof,
    .xColumn = on_column,
    .xRowid = on_rowid,
};

int tl_sql_add_tables(sqlite3 *database, tl_reading *reading)
{
    int status = sqlite3_create_module(database, "tapline", &module, reading);
    for (const tl_sql_table *table = tl_sql_tables; status == SQLITE_OK && table->name; table++) {
        g_autofree char *sql =
            g_strdup_printf("CREATE VIRTUAL TABLE %s USING tapline(%s)", table->name, table->name);
        status = sqlite3_exec(database, sql, NULL, NULL, NULL);
    }
    return status;
}
