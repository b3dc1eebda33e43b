/* Output formats, errors and guards. */
#include "tests/query/fixture.h"

static void enter(void)
{
    sandbox_enter();
    make_random_capture("a.tap", 1, 1000, 50);
}

TestSuite(query_command, .init = enter, .fini = sandbox_leave, .timeout = TEST_TIMEOUT);

static void assert_prints(const char *sql, const char *option, const char *expected)
{
    g_autoptr(outcome) result = run_to_end(ARGV(TAPLINE, "query", "a.tap", sql, option));
    assert_outcome(result, 0, "");
    assert_text(result->out, expected);
}

Test(query_command, aligns_a_table_and_escapes_it_for_a_terminal)
{
    assert_prints("SELECT char(27) || '[2J' AS name, 5 AS n, NULL AS x "
                  "UNION ALL SELECT char(0x4e16), 1234.5, 'z'",
                  NULL,
                  "name          n  x\n"
                  "\\x1b[2J       5  -\n"
                  "\u4e16       1234.5  z\n");
}

Test(query_command, writes_csv_in_which_text_stays_text)
{
    assert_prints("SELECT 'a,\"b' AS \"x,y\", -5 AS n, NULL AS z, x'00ff' AS b", "--csv",
                  "\"x,y\",n,z,b\n\"a,\"\"b\",-5,,00ff\n");
    g_autofree char *formula = ROWS("a.tap", "SELECT '=1+1'");
    assert_contains(formula, "'=1+1");
}

Test(query_command, writes_json_for_every_sort_of_value)
{
    g_autoptr(json_t) rows = TAPLINE_JSON(
        "query", "a.tap",
        "SELECT 9223372036854775807 AS v, 0.1 + 0.2 AS v, 1e999 AS v, 1e999 - 1e999 AS \"v:1\", "
        "x'00ff' AS b, x'' AS e, CAST(x'22ff0a00' AS TEXT) AS t, 2.0 AS r");
    g_autoptr(json_t) expected =
        json_pack("[{sI sf sn sn ss ss ss sf}]", "v", (json_int_t)INT64_MAX, "v:1", 0.1 + 0.2,
                  "v:2", "v:1:1", "b", "00ff", "e", "", "t", "\"\ufffd\n\ufffd", "r", 2.0);
    cr_assert(json_equal(rows, expected), "%s", json_dumps(rows, 0));
}

Test(query_command, prints_an_empty_result_in_each_format)
{
    static const char sql[] = "SELECT id, name FROM span WHERE name = 'none'";
    assert_prints(sql, NULL, "id  name\n");
    assert_prints(sql, "--csv", "id,name\n");
    assert_prints(sql, "--json", "[]\n");
}

Test(query_command, prints_every_row_of_a_long_result)
{
    g_autoptr(json_t) rows = TAPLINE_JSON("query", "a.tap", "SELECT * FROM span");
    g_autoptr(outcome) table = run_to_end(ARGV(TAPLINE, "query", "a.tap", "SELECT * FROM span"));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(table->out), "\n", -1);

    cr_assert_gt(json_array_size(rows), 2000);
    assert_equal(g_strv_length(lines), 1 + json_array_size(rows));
}

Test(query_command, prints_rows_before_the_query_ends)
{
    g_autoptr(child) endless = child_start(
        ARGV(TAPLINE, "query", "a.tap",
             "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"));
    assert_text(await_line(endless->out, "12345"), "12345");
}

Test(query_command, runs_several_statements_from_standard_input)
{
    g_autoptr(child) query = child_start(ARGV(TAPLINE, "query", "--json", "a.tap", "-"));
    child_send(query, "-- steps\nCREATE TEMP VIEW v AS SELECT * FROM step;\n"
                      "SELECT count(*) AS n FROM v; SELECT max(number) AS last FROM v; -- end");
    g_autoptr(outcome) result = child_finish(query);
    assert_outcome(result, 0, "");
    assert_text(result->out, "[\n  {\"n\": 50},\n  {\"last\": 49}\n]\n");
}

Test(query_command, says_where_a_query_is_wrong_and_lists_the_tables)
{
    g_autoptr(outcome) result =
        run_to_end(ARGV(TAPLINE, "query", "a.tap", "SELECT 1;\nSELECT name, durr FROM span"));
    assert_outcome(result, 1, "line 2, column 14: durr FROM span");
    assert_contains(result->err, "no such column: durr");
    assert_contains(result->err, "sample(counter, ts, value, pid");

    assert_tapline(1, "no such table: slice", "query", "a.tap", "SELECT * FROM slice");
    assert_tapline(1, "malformed JSON", "query", "a.tap", "SELECT json(name) FROM span");
    assert_tapline(1, "may not be modified", "query", "a.tap", "DELETE FROM span");
    assert_tapline(1, "no statement", "query", "a.tap", " ; ");
    assert_tapline(1, "missing.tap", "query", "missing.tap", "SELECT 1");
    assert_tapline(2, "then SQL", "query", "a.tap");
    assert_tapline(2, "only one", "query", "--csv", "--json", "a.tap", "SELECT 1");
}

Test(query_command, opens_no_file_that_a_query_names)
{
    for (const char *const *sql =
             ARGV("ATTACH 'out.db' AS o; CREATE TABLE o.t(x)", "ATTACH 'out' || '.db' AS o",
                  "VACUUM INTO 'out.db'", "SELECT load_extension('./out.db')",
                  "PRAGMA temp_store_directory = '.'");
         *sql; sql++)
        assert_tapline(1, "authoriz", "query", "a.tap", *sql);
    cr_assert_not(g_file_test("out.db", G_FILE_TEST_EXISTS));
}

Test(query_command, computes_percentiles_and_demangles)
{
    assert_rows("24.5,0.0,49.0,4.9,\n", "a.tap",
                "SELECT median(number), percentile(number, 0), percentile(number, 100), "
                "percentile(number, 10), median(NULL) FROM step");
    assert_rows("f(int),plain,\n", "a.tap",
                "SELECT demangle('_Z1fi'), demangle('plain'), demangle(NULL)");
    assert_tapline(1, "from 0 to 100", "query", "a.tap", "SELECT percentile(dur, 101) FROM span");
    assert_tapline(1, "one p", "query", "a.tap", "SELECT percentile(dur, number) FROM step");
    assert_tapline(1, "take numbers", "query", "a.tap", "SELECT median(name) FROM span");
}
