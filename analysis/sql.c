#include "analysis/sql.h"

#include "analysis/sql_functions.h"
#include "analysis/sql_module.h"
#include "capture/error.h"

struct tl_sql {
    sqlite3 *database;
    tl_reading *reading;
};

static bool is_harmless_pragma(const char *name)
{
    static const char *const harmless[] = {"table_info",    "table_xinfo",         "table_list",
                                           "function_list", "case_sensitive_like", NULL};
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_strv_contains(harmless, lower);
}

/* VACUUM INTO attaches its file too. */
static int authorise(void *unused, int action, const char *subject, const char *detail,
                     const char *schema, const char *trigger)
{
    (void)unused, (void)detail, (void)schema, (void)trigger;
    bool is_refused =
        action == SQLITE_ATTACH || (action == SQLITE_PRAGMA && !is_harmless_pragma(subject));
    return is_refused ? SQLITE_DENY : SQLITE_OK;
}

static void confine(sqlite3 *database)
{
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    sqlite3_enable_load_extension(database, 0);
    sqlite3_set_authorizer(database, authorise, NULL);
}

tl_sql *tl_sql_new(tl_source *source, GError **error)
{
    g_autoptr(tl_sql) self = g_new(tl_sql, 1);
    *self = (tl_sql){.reading = tl_reading_new(source)};

    /* With no name, tables that a query makes spill to a temporary file rather than fill memory. */
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2("", &self->database, flags, NULL) != SQLITE_OK ||
        tl_sql_add_tables(self->database, self->reading) != SQLITE_OK ||
        tl_sql_add_functions(self->database) != SQLITE_OK) {
        tl_fail(error, "cannot start SQLite: %s", sqlite3_errmsg(self->database));
        return NULL;
    }
    confine(self->database);
    return g_steal_pointer(&self);
}

void tl_sql_free(tl_sql *sql)
{
    sqlite3_close(sql->database);
    tl_reading_free(sql->reading);
    g_free(sql);
}

sqlite3 *tl_sql_database(const tl_sql *sql)
{
    return sql->database;
}

tl_totals tl_sql_totals(tl_sql *sql)
{
    return tl_reading_totals(sql->reading);
}
