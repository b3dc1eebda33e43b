#include "analysis/sql_functions.h"

#include "analysis/demangle.h"
#include "common/macros.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GArray *values;
    double percent;
} percentile;

static bool is_number(sqlite3_value *value)
{
    int type = sqlite3_value_numeric_type(value);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static const char *add_value(percentile *self, int argc, sqlite3_value **argv)
{
    double percent = argc == 1 ? 50 : is_number(argv[1]) ? sqlite3_value_double(argv[1]) : -1;
    if (percent < 0 || percent > 100 || (self->values && percent != self->percent))
        return "percentile(x, p) takes one p, from 0 to 100";
    if (!self->values)
        *self = (percentile){g_array_new(false, false, sizeof(double)), percent};

    if (!is_number(argv[0]))
        return sqlite3_value_type(argv[0]) == SQLITE_NULL ? NULL
                                                          : "percentile and median take numbers";
    double value = sqlite3_value_double(argv[0]);
    g_array_append_val(self->values, value);
    return NULL;
}

static void step_percentile(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    percentile *self = sqlite3_aggregate_context(context, sizeof *self);
    const char *problem = self ? add_value(self, argc, argv) : sqlite3_errstr(SQLITE_NOMEM);
    if (problem)
        sqlite3_result_error(context, problem, -1);
}

static int compare_doubles(const void *a, const void *b)
{
    return TL_ORDER(*(const double *)a, *(const double *)b);
}

static void finish_percentile(sqlite3_context *context)
{
    percentile *self = sqlite3_aggregate_context(context, 0);
    g_autoptr(GArray) values = self ? self->values : NULL;
    if (!values || values->len == 0)
        return;

    g_array_sort(values, compare_doubles);
    double rank = self->percent * (values->len - 1) / 100, fraction = rank - (guint)rank;
    const double *below = &g_array_index(values, double, (guint)rank);
    sqlite3_result_double(context,
                          fraction > 0 ? below[0] + (below[1] - below[0]) * fraction : below[0]);
}

static void demangle(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    const char *name = (const char *)sqlite3_value_text(argv[0]);
    (void)argc;
    if (name)
        sqlite3_result_text(context, tl_demangle(name), -1, g_free);
}

int tl_sql_add_functions(sqlite3 *database)
{
    static const struct {
        const char *name;
        int n_arguments;
        void (*call)(sqlite3_context *context, int argc, sqlite3_value **argv);
        void (*step)(sqlite3_context *context, int argc, sqlite3_value **argv);
        void (*finish)(sqlite3_context *context);
    } functions[] = {
        {"percentile", 2, NULL, step_percentile, finish_percentile},
        {"median", 1, NULL, step_percentile, finish_percentile},
        {"demangle", 1, demangle},
    };

    int status = SQLITE_OK;
    for (size_t i = 0; status == SQLITE_OK && i < G_N_ELEMENTS(functions); i++)
        status = sqlite3_create_function(database, functions[i].name, functions[i].n_arguments,
                                         SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                                         functions[i].call, functions[i].step, functions[i].finish);
    return status;
}
