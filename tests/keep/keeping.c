/* --keep and snapshot. */
#include "tests/keep/kept.h"

#include <signal.h>

SANDBOXED_SUITE(keep);

static int64_t info_at(const json_t *report, const char *key)
{
    return int_at(json_object_get(report, "info"), key);
}

Test(keep, a_snapshot_has_all_until_now_and_keeping_goes_on)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    workload_do(app, "spans 9 op");
    keep_on(app, "1h");
    for (int64_t round = 1; round <= 3; round++) {
        workload_do(app, "spans 1000 op");
        workload_do(app, "count 5");
        g_autoptr(json_t) report = take_snapshot(app, "now.tap");
        assert_equal(count_of(report, "op"), 1000 * round);
        assert_equal(int_at(row_named(report, "counters", "items"), "total"), 5 * round);
        assert_equal(length_at(report, "counters"), 2);
    }

    g_autoptr(json_t) rows = TAPLINE_JSON("ps");
    assert_equal(int_at(json_array_get(rows, 0), "keep_ns"), 3600 * INT64_C(1000000000));
    assert_equal(count_stored(), 0);
}

Test(keep, what_is_older_goes_but_spans_that_began_then_stay_whole)
{
    sandbox_start_daemon();
    g_autoptr(child) app = puppet_start();
    keep_on(app, "200ms");
    puppet_do(app, "thread_name main; entity layer fc1; step_begin 7; begin outer; int batch 32");
    puppet_do(app, "begin old; end; async_begin flight");
    for (bool has_old = true; has_old;) {
        g_autoptr(json_t) report = take_snapshot(app, "now.tap");
        has_old = count_of(report, "old") > 0;
        assert_equal(info_at(report, "open_spans"), 2);
    }

    g_autoptr(json_t) found =
        TAPLINE_JSON("query", "now.tap", "select name from span where kind != 'step' order by ts");
    assert_text(text_at(json_array_get(found, 0), "name"), "outer");
    assert_text(text_at(json_array_get(found, 1), "name"), "flight");

    g_autoptr(outcome) text =
        run_to_end(ARGV(TAPLINE, "query", "now.tap", "select args from span"));
    assert_contains(text->out, "\"batch\":32");
    g_autoptr(json_t) info = TAPLINE_JSON("info", "now.tap");
    const json_t *process = json_array_get(json_object_get(info, "processes"), 0);
    assert_text(text_at(json_array_get(json_object_get(process, "threads"), 0), "name"), "main");
    assert_equal(length_at(process, "entities"), 1);

    const char *const formats[] = {"perfetto", "chrome", "xspace", "csv", "tap"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        assert_tapline(0, "", "export", "now.tap", "--format", formats[i], "-o", formats[i]);
}

Test(keep, a_span_that_began_earlier_does_not_add_to_the_length_of_a_snapshot)
{
    sandbox_start_daemon();
    g_autoptr(child) app = puppet_start();
    keep_on(app, "50ms");
    puppet_do(app, "begin main");
    for (int64_t n_made = 1, n_kept = 0; n_made <= n_kept + 5; n_made++) {
        puppet_do(app, "spans op 1");
        g_autoptr(json_t) report = take_snapshot(app, "now.tap");
        n_kept = count_of(report, "op");
        cr_assert_leq(info_at(report, "dur_ns"), 50000000);
    }
}

Test(keep, a_tiny_ring_that_has_wrapped_a_hundred_times_is_bounded_and_has_its_names)
{
    write_config("[quota]\nkept = 100kB\n");
    sandbox_start_daemon();
    g_autoptr(child) app = puppet_start();
    keep_on(app, "1h");
    g_autoptr(child) patient = START_RECORDER("all.tap", "--pid", DECIMAL(app->pid));

    puppet_do(app, "thread_name main; begin outer");
    for (int round = 0; round < 120; round++) {
        puppet_do(app, "spans op 200000");
        cr_assert_lt(kept_bytes(), 1000000);
    }
    g_autoptr(json_t) all = recorder_interrupt(patient, "all.tap");
    puppet_do(app, "spans last 3; end");

    g_autoptr(json_t) report = take_snapshot(app, "now.tap");
    const json_t *outer = row_named(report, "ops", "outer");
    assert_equal(count_of(report, "last"), 3);
    assert_equal(count_of(report, "outer"), 1);
    assert_equal(count_of(report, "op") + 4, info_at(report, "spans"));
    cr_assert_lt(count_of(report, "op"), 2000000);
    assert_equal(int_at(outer, "total_ns") - int_at(outer, "self_ns"),
                 int_at(row_named(all, "ops", "op"), "total_ns") +
                     int_at(row_named(report, "ops", "last"), "total_ns"));
    g_autofree char *caveats = json_dumps(json_object_get(report, "caveats"), 0);
    assert_contains(caveats, "quota for kept pasts");
}

Test(keep, it_never_makes_the_program_wait_and_counts_what_it_misses)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    keep_on(app, "1h");
    kill(daemon->pid, SIGSTOP);
    workload_do(app, "spans 3000000 op");
    kill(daemon->pid, SIGCONT);

    g_autoptr(json_t) report = take_snapshot(app, "now.tap");
    cr_assert_gt(info_at(report, "lost_events"), 0);
    assert_equal(info_at(report, "spans") + info_at(report, "lost_events"), 3000000);
    assert_equal(info_at(report, "waits"), 0);
}

Test(keep, switching_it_off_stores_what_it_holds_and_leaves_no_parts)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    keep_on(app, "1h");
    workload_do(app, "spans 5 op");
    g_autofree char *path = workload_switch_off(app);

    assert_equal(count_in(path, "op"), 5);
    cr_assert(!is_timeline_on(app->pid));
    assert_equal(kept_bytes(), 0);
    assert_tapline(1, "neither --keep nor a trigger", "snapshot", "--pid", DECIMAL(app->pid), "-o",
                   "no.tap");
    cr_assert(!g_file_test("no.tap", G_FILE_TEST_EXISTS));
}

Test(keep, switching_off_one_of_its_processes_stores_that_one)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start(), other = workload_start();
    assert_tapline(0, "keeps", "timeline", "on", "--all", "--keep", "1h");
    workload_do(app, "spans 5 op");
    workload_do(other, "spans 30 op");
    assert_tapline(0, "keeping goes on for other processes", "timeline", "off", "--pid",
                   DECIMAL(app->pid));

    g_autoptr(json_t) row = await_stored(1);
    cr_assert(json_is_false(json_object_get(row, "automatic")));
    assert_equal(count_in(text_at(row, "path"), "op"), 5);
    cr_assert(!is_timeline_on(app->pid) && is_timeline_on(other->pid));
}

Test(keep, it_overlaps_with_recordings_other_keeps_and_triggers)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    keep_on(app, "1h");
    workload_do(app, "spans 1 op");
    g_autoptr(child) recorder = START_RECORDER("part.tap", "--pid", DECIMAL(app->pid));
    assert_tapline(0, "keeps", "timeline", "on", "--name", "work*", "--keep", "1m", "--counters",
                   "");
    assert_tapline(0, "watching 1", "trigger", "add", "--all", "--on-call");
    workload_do(app, "spans 10 op");
    g_autoptr(json_t) part = recorder_interrupt(recorder, "part.tap");
    assert_tapline(0, "", "trigger", "rm", "1");
    workload_do(app, "spans 100 op");

    g_autoptr(json_t) report = take_snapshot(app, "now.tap");
    assert_equal(count_of(part, "op"), 10);
    assert_equal(count_of(report, "op"), 111);

    kill(app->pid, SIGKILL);
    child_wait(app);
    g_autoptr(json_t) row = await_stored(1);
    assert_equal(count_in(text_at(row, "path"), "op"), 111);
}

Test(keep, a_longer_keep_that_has_just_begun_hides_nothing)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    keep_on(app, "1h");
    workload_do(app, "spans 5 op");
    assert_tapline(0, "keeps", "timeline", "on", "--all", "--keep", "2h", "--counters", "");

    g_autoptr(json_t) report = take_snapshot(app, "now.tap");
    assert_equal(count_of(report, "op"), 5);
    kill(app->pid, SIGKILL);
    g_autoptr(json_t) row = await_stored(1);
    assert_equal(count_in(text_at(row, "path"), "op"), 5);
}

Test(keep, a_snapshot_of_several_processes_has_each_once)
{
    sandbox_start_daemon();
    assert_tapline(0, "keeps", "timeline", "on", "--all", "--keep", "1h");
    g_autoptr(child) one = puppet_start(), other = puppet_start();
    puppet_do(one, "await_recording 1; spans first 2");
    puppet_do(other, "await_recording 1; spans second 3");

    g_autoptr(json_t) saved = TAPLINE_JSON("snapshot", "--all", "-o", "both.tap");
    assert_equal(length_at(saved, "processes"), 2);
    assert_equal(count_in("both.tap", "first"), 2);
    assert_equal(count_in("both.tap", "second"), 3);
}

Test(keep, run_leaves_nothing_of_a_command_that_ends_well_unless_given_a_file)
{
    sandbox_start_daemon();
    assert_tapline(0, "", "run", "--strict", "--keep", "1h", "--", WORKLOAD, "spans 4 op",
                   "fork 2");
    assert_tapline(0, "saved", "run", "--strict", "--keep", "1h", "-o", "last.tap", "--", WORKLOAD,
                   "spans 4 op", "fork 2");
    assert_equal(count_in("last.tap", "op"), 4);
    assert_equal(count_in("last.tap", "forked"), 2);
    assert_equal(count_stored(), 0);
    while (kept_bytes() > 0)
        continue;
}

Test(keep, spans_can_be_its_steps)
{
    sandbox_start_daemon();
    assert_tapline(0, "saved", "run", "--keep", "1h", "--step-span", "op", "-o", "last.tap", "--",
                   WORKLOAD, "spans 4 op");
    assert_equal(total_in("last.tap", "steps"), 4);
}

Test(keep, a_daemon_that_stops_stores_it_and_the_next_goes_on_keeping)
{
    sandbox_start_daemon();
    g_autoptr(child) app = puppet_start();
    keep_on(app, "1h");
    puppet_do(app, "spans before 3");
    sandbox_start_daemon();

    g_autoptr(json_t) row = await_stored(1);
    assert_text(text_at(row, "reason"), "the daemon stopped");
    assert_equal(count_in(text_at(row, "path"), "before"), 3);

    assert_tapline(0, "", "ps", "--pid", DECIMAL(app->pid));
    puppet_do(app, "await_recording 1; spans after 2");
    g_autoptr(json_t) report = take_snapshot(app, "now.tap");
    assert_equal(count_of(report, "after"), 2);
}

Test(keep, the_next_daemon_does_not_resume_what_was_switched_off)
{
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();
    keep_on(app, "1h");
    g_free(workload_switch_off(app));
    sandbox_start_daemon();
    for (bool is_back = false; !is_back;) {
        g_autoptr(json_t) rows = TAPLINE_JSON("ps");
        is_back = json_array_size(rows) == 1;
    }
    cr_assert(!is_timeline_on(app->pid));
}

Test(keep, a_wrong_call_is_refused)
{
    assert_tapline(2, "do not go together", "timeline", "on", "--all", "--keep", "1s", "--steps",
                   "3");
    assert_tapline(2, "--idle records nothing", "run", "--idle", "--keep", "1s", "true");
    assert_tapline(2, "not a duration", "run", "--keep", "10", "true");
    assert_tapline(2, "needs a target", "snapshot");
}
