/* However SQLite chooses to read the tables, the answer is the one that ordinary tables give. */
#include "tests/query/fixture.h"

#include <stdlib.h>

SANDBOXED_SUITE(query_plans);

/* Temporary tables hide the capture's. */
static const char ordinary_tables[] = "CREATE TEMP TABLE span AS SELECT * FROM main.span;"
                                      "CREATE TEMP TABLE step AS SELECT * FROM main.step;"
                                      "CREATE TEMP TABLE sample AS SELECT * FROM main.sample;"
                                      "CREATE TEMP TABLE loss AS SELECT * FROM main.loss;"
                                      "CREATE TEMP TABLE thread AS SELECT * FROM main.thread;";

/* $A and $B are times, the first no later than the second. */
static const char *const queries[] = {
    "SELECT * FROM span WHERE ts >= $A AND ts < $B",
    "SELECT id, name, ts, dur, self, depth, step, open, args FROM span WHERE ts BETWEEN $A AND $B",
    "SELECT id FROM span WHERE ts > $A.5 AND name = 'b' AND pid = 10 AND kind = 'host'",
    "SELECT id FROM span WHERE ts <= '$B' AND ts < 1e300 AND ts > -9223372036854775808",
    "SELECT id FROM span WHERE name = 'A' COLLATE NOCASE AND ts < 'text' AND name > 5",
    "SELECT id FROM span WHERE ts = (SELECT min(ts) FROM span WHERE ts > $A)",
    "SELECT id FROM span WHERE name IN ('a', 'step') AND parent IS NULL AND dur IS NOT 0",
    "SELECT id FROM span WHERE id IN (SELECT parent FROM span WHERE ts > $A)",
    "SELECT id FROM span WHERE dur > (SELECT avg(dur) FROM span) AND args = '{\"a\":1}'",
    "SELECT c.id, p.name, p.args FROM span c JOIN span p ON p.id = c.parent WHERE c.ts > $A",
    "SELECT p.id, count(c.id) FROM span p LEFT JOIN span c ON c.parent = p.id GROUP BY 1",
    "SELECT a.id, b.id FROM span a JOIN span b ON b.id = a.parent OR b.parent = a.id",
    "SELECT a.name, count(*) FROM span a JOIN span b ON a.name = b.name AND a.step IS b.step "
    "GROUP BY 1",
    "SELECT id, (SELECT sum(dur) FROM span c WHERE c.parent = s.id), "
    "(SELECT max(ts) FROM span c WHERE c.tid = s.tid AND c.ts < s.ts) FROM span s WHERE ts > $B",
    "SELECT number, count(*), sum(value) FROM step JOIN span ON span.ts BETWEEN step.ts AND "
    "step.ts + step.dur JOIN sample ON sample.ts = step.ts GROUP BY 1",
    "WITH RECURSIVE up(id, top) AS (SELECT id, id FROM span WHERE depth = 0 UNION ALL "
    "SELECT span.id, top FROM span JOIN up ON parent = up.id) SELECT * FROM up",
    "SELECT *, value / 2 FROM sample WHERE ts > $A OR (ts > $B AND counter = 'load')",
    "SELECT number, sample.*, value / 2 FROM step CROSS JOIN sample "
    "ON sample.ts = step.ts OR sample.ts = step.ts + 7 OR sample.ts = 0",
    "SELECT number, sample.* FROM step RIGHT JOIN sample ON sample.ts = step.ts AND number > 3",
    "SELECT number, sample.* FROM (SELECT * FROM step WHERE number = 5) step "
    "FULL JOIN sample ON sample.ts = step.ts",
    "SELECT thread.tid, sum(events), count(span.id) FROM loss JOIN thread USING (tid) "
    "LEFT JOIN span ON span.ts = loss.ts GROUP BY 1",
    "SELECT id FROM span WHERE ts < $A UNION ALL SELECT id FROM span WHERE ts > $B",
};

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *sorted_rows(const char *before, const char *query, const char *option)
{
    g_autofree char *sql = g_strconcat(before, query, NULL), *rows = ROWS("a.tap", sql, option);
    g_auto(GStrv) lines = g_strsplit(rows, "\n", -1);
    qsort(lines, g_strv_length(lines), sizeof *lines, compare_lines);
    return g_strjoinv("\n", lines);
}

static void check_queries(uint32_t seed, uint32_t tick_ps, const char *option)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    make_random_capture("a.tap", seed, tick_ps, 20);

    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++) {
        int from = g_rand_int_range(random, 4000, 9000);
        g_autoptr(GString) query = g_string_new(queries[i]);
        g_string_replace(query, "$A", DECIMAL(from), 0);
        g_string_replace(query, "$B", DECIMAL(from + g_rand_int_range(random, 1000, 5000)), 0);

        g_autofree char *expected = sorted_rows(ordinary_tables, query->str, option);
        g_autofree char *actual = sorted_rows("", query->str, option);
        cr_assert_str_not_empty(expected, "no rows for %s", query->str);
        cr_assert(strcmp(actual, expected) == 0, "other rows for %s", query->str);
    }
}

Test(query_plans, answers_as_ordinary_tables_do)
{
    check_queries(1, 1000, NULL);
}

Test(query_plans, answers_as_ordinary_tables_do_in_picoseconds)
{
    check_queries(2, 1, NULL);
}

Test(query_plans, answers_as_ordinary_tables_do_under_a_filter)
{
    check_queries(3, 1000, "--step=2-17");
}

Test(query_plans, skips_blocks_outside_the_times_asked_for)
{
    static const char late[] = "SELECT count(*) FROM span WHERE ts > 180000";
    make_random_capture("a.tap", 4, 1000, 200);
    g_autofree char *expected = ROWS("a.tap", late), *bytes = NULL;

    /* Damage an early block's payload: only a reading of that block can notice. */
    gsize size;
    cr_assert(g_file_get_contents("a.tap", &bytes, &size, NULL));
    int n_unnoticed = 0;
    for (gsize at = size / 4; at < size / 4 + 200; at += 40) {
        bytes[at] ^= 1;
        cr_assert(g_file_set_contents("b.tap", bytes, (gssize)size, NULL));
        bytes[at] ^= 1;

        assert_tapline(0, "Incomplete", "query", "b.tap", "SELECT count(*) FROM span");
        g_autofree char *actual = ROWS("b.tap", late);
        n_unnoticed += strcmp(actual, expected) == 0;
    }
    cr_assert_gt(n_unnoticed, 0);
}

/* With a scan for each row, any of these would take hours. */
Test(query_plans, joins_a_large_capture_to_itself_within_the_time_limit)
{
    make_random_capture("a.tap", 5, 1000, 2000);
    assert_rows(
        "1,1,1,1\n", "a.tap",
        "SELECT (SELECT count(*) FROM span c JOIN span p ON p.id = c.parent) > 50000,"
        "(SELECT sum((SELECT count(*) FROM span WHERE parent = p.id)) FROM span p) > 50000,"
        "(SELECT count(*) FROM span a JOIN span b USING (step, name, tid)) > 50000,"
        "(SELECT count(*) FROM span a JOIN span b ON b.ts BETWEEN a.ts AND a.ts + 9) > 50000");
}
