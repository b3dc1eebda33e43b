#include "analysis/sql.h"
#include "cli/input.h"
#include "cli/message.h"
#include "cli/query_output.h"
#include "common/clock.h"

#include <errno.h>
#include <stdio.h>

enum {
    EXCERPT_LENGTH = 40,
    STEPS_BETWEEN_PROGRESS = 1000 * 1000, /* of SQLite's machine */
};

static gboolean as_csv;

static const GOptionEntry own_options[] = {
    {"csv", 0, 0, G_OPTION_ARG_NONE, &as_csv, "Print the result as CSV"},
    {0},
};

static char *read_sql(const char *argument)
{
    if (strcmp(argument, "-") != 0)
        return g_strdup(argument);

    g_autofree char *text = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, '\0', stdin);
    if (ferror(stdin) || (length > 0 && text[length - 1] == '\0')) {
        fail("cannot read SQL from standard input",
             ferror(stdin) ? g_strerror(errno) : "it has a zero byte, so it is not UTF-8 text",
             NULL);
        return NULL;
    }
    return g_strdup(length > 0 ? text : "");
}

static void list_tables(void)
{
    fputs("The tables are:\n", stderr);
    for (const tl_sql_table *table = tl_sql_tables; table->name; table++) {
        fprintf(stderr, "  %s", table->name);
        for (int i = 0; i < table->n_columns; i++)
            fprintf(stderr, "%s%s", i == 0 ? "(" : ", ", table->columns[i].name);
        fputs(")\n", stderr);
    }
}

static char *describe_place(const char *sql, const char *at)
{
    int line = 1, character = 1;
    for (const char *c = sql; c < at; c++) {
        line += *c == '\n';
        character = *c == '\n' ? 1 : character + ((*c & 0xc0) != 0x80);
    }

    size_t length = strcspn(at, "\r\n");
    return g_strdup_printf("line %d, column %d: %.*s%s", line, character,
                           (int)MIN(length, EXCERPT_LENGTH), at,
                           length > EXCERPT_LENGTH ? "..." : "");
}

/* `statement` is where the one that failed starts, within `sql`. */
static void explain_failure(sqlite3 *database, const char *sql, const char *statement)
{
    int offset = sqlite3_error_offset(database);
    bool has_offset = offset >= 0 && (size_t)offset <= strlen(statement);
    g_autofree char *place = describe_place(
        sql, statement + (has_offset ? (size_t)offset : strspn(statement, " \t\r\n;")));
    g_autofree char *what =
        g_strconcat("the query fails ", has_offset ? "at " : "in the statement at ", place, NULL);

    fflush(stdout);
    fail(what, sqlite3_errmsg(database),
         sqlite3_errcode(database) == SQLITE_AUTH
             ? "--csv or --json, to save a result: a query cannot open files or change settings"
             : NULL);
}

static bool run_statements(sqlite3 *database, const char *sql, result_printer *printer)
{
    bool has_any = false;
    for (const char *next = sql; *next && !ferror(stdout);) {
        const char *start = next;
        g_autoptr(sqlite3_stmt) statement = NULL;
        int status = sqlite3_prepare_v2(database, start, -1, &statement, &next);

        if (status != SQLITE_OK || (statement && !print_result(printer, statement))) {
            explain_failure(database, sql, start);
            if (status == SQLITE_ERROR)
                list_tables();
            return false;
        }
        has_any |= statement != NULL;
    }

    if (!has_any) {
        say("the query has no statement");
        list_tables();
    }
    return has_any;
}

static int on_progress(void *start)
{
    show_progress("querying: %d s", (int)((tl_now() - *(int64_t *)start) / (1000 * TL_MS)));
    return 0;
}

static int query(int argc, char **argv)
{
    const options *given = parse_options(&query_command, argc, argv, WITH_FILTER, own_options);
    expect_arguments(&query_command, given, 1, 2);
    if (given->n_arguments < 2)
        exit_with_usage(&query_command, "query needs a file, and then SQL");
    if (given->json && as_csv)
        exit_with_usage(&query_command, "give only one of --json and --csv");

    g_autofree char *text = read_sql(given->arguments[1]);
    g_autoptr(input) capture = text ? input_open(given->arguments[0], given) : NULL;
    if (!capture)
        return EXIT_FAILURE;

    g_autoptr(GError) error = NULL;
    g_autoptr(tl_sql) sql = tl_sql_new(capture->source, &error);
    if (!sql)
        return fail_with(error);

    int64_t start = tl_now();
    result_printer printer = {given->json ? RESULT_JSON : as_csv ? RESULT_CSV : RESULT_TABLE};
    sqlite3_progress_handler(tl_sql_database(sql), STEPS_BETWEEN_PROGRESS, on_progress, &start);
    if (!run_statements(tl_sql_database(sql), text, &printer))
        return EXIT_FAILURE;
    finish_results(&printer);
    fflush(stdout);

    tl_totals totals = tl_sql_totals(sql);
    say_caveats(capture->source, &totals);
    return EXIT_SUCCESS;
}

const command query_command = {
    "query",
    "FILE SQL",
    "Ask a capture anything, in SQL",
    "SQL is SQLite's, and is read from standard input if it is -. Times are in nanoseconds.\n"
    "The main tables are\n"
    "  span(id, name, kind, ts, dur, self, depth, parent, pid, tid, device, stream, step,\n"
    "       launch, open, args, thread)\n"
    "  sample(counter, ts, value, pid, counter_id)\n"
    "An empty query lists them all. percentile(x, p), median(x) and demangle(name) are added.",
    "  tapline query app.tap 'SELECT name, sum(self) FROM span GROUP BY 1 ORDER BY 2 DESC'\n"
    "  tapline query app.tap --csv --step 3 'SELECT * FROM span' > step3.csv\n",
    query,
};
