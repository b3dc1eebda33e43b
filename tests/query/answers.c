/* SQL agrees with the report and with independent counts, and the manual's examples work. */
#include "tests/query/fixture.h"

#include <math.h>

SANDBOXED_SUITE(query_answers);

static double number_at(const json_t *object, const char *key)
{
    cr_assert(json_is_number(json_object_get(object, key)), "no number at %s", key);
    return json_number_value(json_object_get(object, key));
}

/* The report has whole nanoseconds, where SQL keeps a picosecond source's fractions. */
static void assert_same_time(const json_t *row, const json_t *reported, const char *key)
{
    if (json_is_integer(json_object_get(row, key)))
        assert_equal(int_at(row, key), int_at(reported, key));
    else
        cr_assert(fabs(number_at(row, key) - number_at(reported, key)) <= 1, "%s differs", key);
}

static char *op_key(const json_t *op)
{
    return g_strconcat(text_at(op, "kind"), " ", text_at(op, "name"), NULL);
}

static void assert_same_ops(const char *file, const json_t *report)
{
    g_autoptr(json_t) rows = TAPLINE_JSON(
        "query", file,
        "SELECT name, kind, count(*) AS count, sum(dur) AS total_ns, sum(self) AS self_ns "
        "FROM span WHERE kind != 'step' AND NOT open GROUP BY 1, 2");
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t i;
    json_t *op;
    json_array_foreach(rows, i, op) g_hash_table_insert(by_key, op_key(op), op);

    cr_assert_gt(json_array_size(rows), 0);
    assert_equal(json_array_size(rows), length_at(report, "ops"));
    json_array_foreach(json_object_get(report, "ops"), i, op)
    {
        g_autofree char *key = op_key(op);
        const json_t *row = g_hash_table_lookup(by_key, key);
        cr_assert_not_null(row, "%s has no row for %s", file, key);
        assert_equal(int_at(row, "count"), int_at(op, "count"));
        assert_same_time(row, op, "total_ns");
        assert_same_time(row, op, "self_ns");
    }
}

static void assert_agrees_with_report(const char *file)
{
    g_autoptr(json_t) report = TAPLINE_JSON("report", file);
    assert_same_ops(file, report);

    g_autoptr(json_t) steps = TAPLINE_JSON(
        "query", file,
        "SELECT step, dur AS dur_ns FROM span WHERE kind = 'step' AND NOT open ORDER BY ts");
    assert_equal(json_array_size(steps), length_at(report, "steps"));
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *reported = json_array_get(json_object_get(report, "steps"), i);
        assert_equal(int_at(json_array_get(steps, i), "step"), int_at(reported, "number"));
        assert_same_time(json_array_get(steps, i), reported, "dur_ns");
    }

    g_autoptr(json_t) samples = TAPLINE_JSON("query", file, "SELECT count(*) AS n FROM sample");
    assert_equal(int_at(json_array_get(samples, 0), "n"), total_in(file, "samples"));
}

Test(query_answers, agrees_with_the_report_on_our_own_captures)
{
    record_example("a.tap");
    assert_agrees_with_report("a.tap");
    make_random_capture("b.tap", 6, 1000, 100);
    assert_agrees_with_report("b.tap");
}

static char *trace_path(const char *name)
{
    g_autofree char *relative = g_build_filename("data/traces", name, NULL);
    return shared_file(relative);
}

/* An object with a member for each trace. */
static json_t *load_expected(void)
{
    g_autofree char *path = trace_path("expected.json");
    g_autoptr(json_t) all = json_load_file(path, 0, NULL);
    cr_assert_gt(json_object_size(json_object_get(all, "files")), 0);
    return json_incref(json_object_get(all, "files"));
}

Test(query_answers, agrees_with_the_report_on_every_real_trace)
{
    g_autoptr(json_t) files = load_expected();
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at)) {
        g_autofree char *path = trace_path(json_object_iter_key(at));
        assert_agrees_with_report(path);
    }
}

static void assert_launches_and_steps(const char *path, const json_t *count)
{
    g_autoptr(json_t) rows = TAPLINE_JSON(
        "query", path,
        "SELECT count(call.id) AS matched, sum(call.id IS NULL) AS unmatched,"
        "  sum(max(0, work.ts - call.ts - call.dur)) AS delay_total_ns,"
        "  max(max(0, work.ts - call.ts - call.dur)) AS delay_max_ns "
        "FROM span work LEFT JOIN span call ON call.id = work.launch "
        "WHERE work.kind IN ('kernel', 'memcpy', 'memset');"
        "SELECT step, step.dur AS host_ns, count(*) AS kernels, sum(span.dur) AS kernel_ns "
        "FROM span JOIN step ON number = step WHERE kind = 'kernel' GROUP BY step ORDER BY step");

    g_autoptr(json_t) expected = json_pack("[O]", json_object_get(count, "launch"));
    json_array_extend(expected, json_object_get(count, "steps"));
    cr_assert(json_equal(rows, expected), "%s gives %s", path, json_dumps(rows, 0));
}

Test(query_answers, finds_the_kernels_of_each_step_and_the_launch_delays_that_were_counted)
{
    g_autoptr(json_t) files = load_expected();
    int n_checked = 0;
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at)) {
        const json_t *count = json_object_get(json_object_iter_value(at), "count");
        g_autofree char *path = trace_path(json_object_iter_key(at));
        if (json_is_object(json_object_get(count, "launch"))) {
            assert_launches_and_steps(path, count);
            n_checked++;
        }
    }
    cr_assert_gt(n_checked, 0);
}

Test(query_answers, finds_the_slices_wholly_inside_a_range_that_hta_does)
{
    static const char name[] = "kineto_2rank_nccl/rank0.json.gz";
    g_autoptr(json_t) files = load_expected();
    const json_t *upstream = json_object_get(json_object_get(files, name), "upstream_test");
    const json_t *range = json_object_get(upstream, "range_us");

    g_autofree char *path = trace_path(name);
    g_autofree char *sql = g_strdup_printf(
        "SELECT count(*) AS n FROM span WHERE ts >= %lld * 1000 AND ts + dur <= %lld * 1000",
        json_integer_value(json_array_get(range, 0)), json_integer_value(json_array_get(range, 1)));
    g_autoptr(json_t) rows = TAPLINE_JSON("query", path, sql);
    assert_equal(int_at(json_array_get(rows, 0), "n"),
                 int_at(upstream, "slices_wholly_inside_range"));
}

static char *read_manual(void)
{
    char *manual;
    cr_assert(g_file_get_contents(SOURCE_DIR "/docs/sql.md", &manual, NULL, NULL));
    return manual;
}

/* What each block of that language holds, at the odd places. */
static GStrv split_examples(const char *language)
{
    g_autofree char *manual = read_manual();
    g_autofree char *pattern = g_strdup_printf("```%s\n(.*?)```", language);
    GStrv parts = g_regex_split_simple(pattern, manual, G_REGEX_DOTALL, 0);
    cr_assert_gt(g_strv_length(parts), 1);
    return parts;
}

Test(query_answers, finds_rows_with_every_query_in_the_manual)
{
    g_autofree char *trace = trace_path("kineto_2rank_nccl/rank0.json.gz");
    g_auto(GStrv) parts = split_examples("sql");
    record_example("app.tap");

    for (guint i = 1; i < g_strv_length(parts); i += 2) {
        g_autofree char *ours = ROWS("app.tap", parts[i]), *theirs = ROWS(trace, parts[i]);
        cr_assert(*ours || *theirs, "no rows for %s", parts[i]);
    }
}

Test(query_answers, runs_the_commands_in_the_manual)
{
    g_auto(GStrv) parts = split_examples("sh");
    g_autofree char *script = g_strconcat("PATH='" BUILD_DIR "':$PATH\n", parts[1], NULL),
                    *csv = NULL;
    make_random_capture("app.tap", 7, 1000, 5);
    cr_assert(g_file_set_contents("spans.sql", "SELECT DISTINCT step FROM span", -1, NULL));

    assert_runs(ARGV("/bin/sh", "-ec", script), 0, "");
    cr_assert(g_file_get_contents("spans.csv", &csv, NULL, NULL));
    assert_text(csv, "step\n3\n");
}

Test(query_answers, has_the_columns_that_the_manual_lists)
{
    make_random_capture("a.tap", 8, 1000, 1);
    g_autofree char *manual = read_manual();
    g_autoptr(json_t) rows = TAPLINE_JSON(
        "query", "a.tap",
        "SELECT printf('| `%s` | `%s` |', t.name, group_concat(c.name, ', ')) AS line FROM "
        "sqlite_schema t, pragma_table_info(t.name) c WHERE t.name != 'span' GROUP BY t.name");

    cr_assert_gt(json_array_size(rows), 0);
    for (size_t i = 0; i < json_array_size(rows); i++)
        assert_contains(manual, text_at(json_array_get(rows, i), "line"));
}
