/* What the rows say, on captures whose every event is known. */
#include "tests/query/fixture.h"

#include <sys/stat.h>
#include <unistd.h>

SANDBOXED_SUITE(query_tables);

static void make_small_capture(void)
{
    fixture *capture = fixture_new("a.tap", 1000);
    FIXTURE_EVENTS(capture, 0, EVENT(STEP_BEGIN, 100), EVENT(STEP_NUMBER, 7), BEGIN(110, NAME_A),
                   {{.text = "x\"y"}, {NAME_C}, TL_EVENT_ARG, TL_VALUE_TEXT}, BEGIN(120, NAME_B),
                   END(150), END(200), EVENT(STEP_END, 300), BEGIN(400, NAME_C));
    FIXTURE_EVENTS(capture, 1, BEGIN(500, NAME_A), EVENT(LOST_END, 0), EVENT(LOSS, 4),
                   BEGIN(600, NAME_B), EVENT(WAIT, 25), EVENT(CUT, 0));
    tl_sample samples[] = {{130, {.integer = INT64_MAX}, 0}, {140, {.real = 3}, 1}};
    fixture_write(capture, (tl_batch){.samples = samples, .n_samples = 2});
    fixture_finish(capture);
}

Test(query_tables, has_finished_and_open_spans_and_steps_but_none_that_was_cut_or_lost)
{
    make_small_capture();
    assert_rows("step,step,100,200,,,,10,100,7,0\n"
                "a,host,110,90,60,0,,10,100,7,0\n"
                "b,host,120,30,30,1,a,10,100,7,0\n"
                "c,host,400,,,0,,10,100,,1\n",
                "a.tap",
                "SELECT name, kind, ts, dur, self, depth, (SELECT name FROM span p WHERE p.id = "
                "span.parent), pid, tid, step, open FROM span ORDER BY ts");
    assert_rows("7,100,200\n", "a.tap",
                "SELECT number, ts, dur FROM step JOIN span USING (id, ts, dur)");
}

Test(query_tables, gives_arguments_as_json)
{
    make_small_capture();
    assert_rows("a,1\n", "a.tap",
                "SELECT name, json_extract(args, '$.c') = 'x\"y' FROM span WHERE args NOT NULL");
}

Test(query_tables, keeps_a_samples_type_and_all_its_bits)
{
    make_small_capture();
    assert_rows("items,130,9223372036854775807,10\nload,140,3.0,11\n", "a.tap",
                "SELECT counter, ts, value, pid FROM sample");
}

Test(query_tables, lists_loss_and_waits)
{
    make_small_capture();
    assert_rows("5,11,101\n", "a.tap", "SELECT sum(events), pid, tid FROM loss");
    assert_rows("600,25,11,101\n", "a.tap", "SELECT * FROM wait");
}

Test(query_tables, tells_of_loss_even_if_the_query_stops_before_it)
{
    make_small_capture();
    assert_tapline(0, "Lost: 5 events", "query", "a.tap", "SELECT name FROM span LIMIT 1");
    assert_tapline(0, "Lost: 5 events", "query", "a.tap",
                   "SELECT count(*) FROM span a, span b WHERE a.id = b.parent");
}

Test(query_tables, tells_of_damage_and_gives_what_precedes_it)
{
    struct stat status;
    make_small_capture();
    cr_assert(stat("a.tap", &status) == 0 && truncate("a.tap", status.st_size - 3) == 0);

    assert_tapline(0, "Incomplete", "query", "a.tap", "SELECT name FROM span LIMIT 1");
    assert_rows("0,4\n", "a.tap", "SELECT complete, (SELECT count(*) FROM span) FROM capture");
}

Test(query_tables, keeps_picoseconds_as_fractions)
{
    fixture *capture = fixture_new("a.tap", 1);
    FIXTURE_EVENTS(capture, 0, BEGIN(1500, NAME_A), END(3500), BEGIN(4000, NAME_B), END(4001));
    fixture_finish(capture);

    assert_rows("1.5,2\n4,0.001\n", "a.tap", "SELECT ts, dur FROM span");
    assert_rows("a\n", "a.tap", "SELECT name FROM span WHERE ts = 1.5");
}

Test(query_tables, applies_the_command_lines_filters_as_well_as_the_querys)
{
    make_small_capture();
    assert_rows("b,\n", "a.tap", "--from", "115ns", "SELECT name, parent FROM span WHERE ts < 400");
    assert_rows("b\n", "a.tap", "--name", "[bc]", "--step", "7",
                "SELECT name FROM span WHERE kind = 'host'");
    assert_rows("", "a.tap", "--name", "a", "SELECT * FROM span WHERE name = 'b'");
    assert_rows("11,load\n", "a.tap", "--pid", "11",
                "SELECT process.pid, counter FROM process, sample");
    assert_rows("120,30\n", "a.tap", "--step-span", "b", "SELECT ts, dur FROM step");
}

Test(query_tables, lists_the_entity_graph_threads_and_counters_of_a_program)
{
    record_example("a.tap");
    assert_rows("fc1,fc2\nfc2,fc3\n", "a.tap",
                "SELECT a.name, b.name FROM link JOIN entity a ON a.id = entity JOIN entity b ON "
                "b.id = target WHERE relation = 'connection' ORDER BY 1");
    assert_rows("classifier\n", "a.tap",
                "SELECT value FROM label JOIN entity ON id = entity "
                "WHERE type = 'network' AND key = 'name'");
    assert_rows("inference\n", "a.tap",
                "SELECT DISTINCT process.name FROM span JOIN thread ON thread.id = thread AND "
                "thread.tid = span.tid JOIN process ON process.pid = thread.pid");
    assert_rows("1\n", "a.tap",
                "SELECT min(counter = name) FROM sample JOIN counter ON id = counter_id");
}
