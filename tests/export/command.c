#include "tests/export/samples.h"

SANDBOXED_SUITE(export);

/* Python's strict reader makes a JSON list of the rows, with NULLs and numbers as in SQL. */
#define READ_CSV                                                                                   \
    "import csv, json, sys\n"                                                                      \
    "def cell(key, text):\n"                                                                       \
    "    return None if not text else text if key in ('name', 'kind', 'args') else "               \
    "json.loads(text)\n"                                                                           \
    "rows = csv.DictReader(open(sys.argv[1], newline='', encoding='utf-8'), strict=True)\n"        \
    "rows = [{key: cell(key, text) for key, text in row.items()} for row in rows]\n"               \
    "print(json.dumps(sorted(rows, key=lambda row: row['id'])))\n"

#define SPAN_TABLE                                                                                 \
    "select id, iif(name glob '[=+@-]*', '''' || name, name) as name, kind, ts, dur, self, depth," \
    " parent, pid, tid, device, stream, step, launch, open, args || '' as args from span order "   \
    "by id"

static void assert_csv_is_the_span_table(const char *path)
{
    EXPORT(path, "out.csv");
    assert_same_json(ARGV(TAPLINE, "query", path, "--json", SPAN_TABLE),
                     ARGV("python3", "-c", READ_CSV, "out.csv"), NULL);
}

Test(export, to_csv_gives_the_sql_span_table_with_formulas_as_text)
{
    save_awkward_capture("a.tap");
    assert_csv_is_the_span_table("a.tap");

    g_autoptr(script) made = script_random(5, 100);
    script_save(made, "b.tap", 0);
    assert_csv_is_the_span_table("b.tap");
}

Test(export, to_csv_gives_the_sql_span_table_of_a_kineto_trace)
{
    g_autofree char *path = trace_path("kineto_a100_sync.json.gz");
    assert_csv_is_the_span_table(path);
}

static void assert_starts_with(const char *path, const char *start)
{
    g_autofree char *text = NULL;
    cr_assert(g_file_get_contents(path, &text, NULL, NULL));
    cr_assert(g_str_has_prefix(text, start), "%s is of another format", path);
}

Test(export, takes_its_format_from_the_option_or_the_suffix_or_else_is_perfetto)
{
    save_awkward_capture("a.tap");
    EXPORT("a.tap", "out.csv");
    assert_starts_with("out.csv", "id,name,");
    EXPORT("a.tap", "out.csv", "--format", "chrome");
    assert_starts_with("out.csv", "{");
    EXPORT("a.tap", "out.other");
    assert_starts_with("out.other", "\x0A");

    assert_tapline(0, "Lost: 41 events", "export", "a.tap", "--format", "chrome");
    assert_starts_with("a.json", "{");
    assert_tapline(2, "only perfetto, chrome, csv", "export", "a.tap", "--format", "xml");
}

Test(export, fails_and_says_why_when_the_disk_is_full)
{
    g_autoptr(script) made = script_random(1, 2000);
    script_save(made, "a.tap", 0);
    static const char *const formats[] = {"perfetto", "chrome", "csv", "tap"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        assert_tapline(1, "No space left", "export", "a.tap", "--format", formats[i], "-o",
                       "/dev/full");
}

Test(export, never_writes_over_what_it_reads)
{
    save_awkward_capture("a.tap");
    assert_tapline(1, "it is the file that is to be read", "export", "a.tap", "-o", "a.tap",
                   "--force");
    assert_equal(total_in("a.tap", "lost_events"), 41);
}

Test(export, leaves_out_none_of_1_100_000_spans)
{
    g_autoptr(script) made = script_new();
    uint32_t thread = script_thread(made, 1, 1, "");
    tl_event events[2000];
    for (int64_t time = 0; time < 2200000;) {
        for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
            events[i] = i % 2 ? (tl_event)END(time++) : (tl_event)BEGIN(time++, "tick");
        script_add(made, thread, events, G_N_ELEMENTS(events));
    }
    script_save(made, "a.tap", 0);

    g_autoptr(outcome) result = run_to_end(
        ARGV("sh", "-c",
             "for f in chrome csv; do \"$0\" export a.tap --format $f -o - | grep -c tick; done",
             TAPLINE));
    assert_text(result->out, "1100000\n1100000\n");
}
