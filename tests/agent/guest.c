/* The agent never harms its host, whatever the host or the daemon does. */
#include "common/clock.h"
#include "tests/agent/puppeteer.h"
#include "tests/faults/control_client.h"
#include "tests/faults/probes.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

SANDBOXED_SUITE(guest);

static void switch_on(child *puppet)
{
    json_decref(TAPLINE_JSON("timeline", "on", "--all"));
    puppet_do(puppet, "await_recording 1");
}

static char *switch_off(void)
{
    g_autoptr(json_t) captures = TAPLINE_JSON("timeline", "off", "--all");
    return g_strdup(text_at(json_array_get(captures, 0), "path"));
}

static json_t *switch_off_and_report(void)
{
    g_autofree char *path = switch_off();
    return TAPLINE_JSON("report", path);
}

static void assert_can_be_recorded(child *puppet)
{
    switch_on(puppet);
    puppet_do(puppet, "spans again 10");
    g_autoptr(json_t) report = switch_off_and_report();
    assert_equal(count_of(report, "again"), 10);
    assert_equal(int_at(json_object_get(report, "info"), "spans"), 10);
    assert_equal(int_at(report, "lost_events"), 0);
    assert_equal(int_at(json_object_get(report, "info"), "waits"), 0);
    assert_equal(length_at(report, "caveats"), 0);
}

Test(guest, exits_within_a_second_with_its_own_status_while_the_daemon_is_stopped)
{
    const child *daemon = sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start();
    switch_on(puppet);
    freeze(daemon);

    puppet_do(puppet, "spans a 1000000");
    int64_t start = tl_now();
    child_send(puppet, "exit 7");
    assert_equal(child_wait(puppet), 7);
    cr_assert_lt(tl_now() - start, TL_SECOND);
}

Test(guest, exits_while_other_threads_record)
{
    sandbox_start_daemon();
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--all");
    for (int i = 0; i < 200; i++) {
        g_autoptr(child) puppet = puppet_start();
        puppet_do(puppet, "await_recording 1; background 4; work %d", i % 4);
        puppet_finish(puppet);
    }
    kill(recorder->pid, SIGINT);
    assert_ends(recorder, 0, "200 processes");
}

Test(guest, ends_when_its_main_thread_does)
{
    sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start_recorded("--strict");
    child_send(puppet, "spans a 5\npthread_exit");
    puppet_finish(puppet);
    assert_equal(walk_capture("out.tap", NULL).spans, 5);
}

Test(guest, may_start_in_a_constructor_before_any_daemon)
{
    setenv("PUPPET_CONSTRUCTOR", "1", true);
    g_autoptr(child) puppet = child_start(ARGV(PUPPET));
    puppet_do(puppet, "spans unseen 3");

    sandbox_start_daemon();
    assert_can_be_recorded(puppet);
    g_autoptr(json_t) listed = TAPLINE_JSON("ps");
    assert_equal(int_at(json_array_get(listed, 0), "pid"), puppet->pid);
}

static void check_child_span(void *context, const tl_span *span)
{
    const tl_source *source = context;
    const tl_track *track = tl_catalog_track(source->catalog, span->track);
    const char *name = name_of(source, span);
    if (g_str_has_prefix(name, "child"))
        assert_equal(g_ascii_strtoll(name + strlen("child"), NULL, 10),
                     tl_catalog_process(source->catalog, track->process)->pid);
}

Test(guest, children_forked_while_threads_record_have_their_own_spans)
{
    sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start_recorded("--strict");
    assert_equal(puppet_do(puppet, "background 4; fork 50 10"), 50);
    puppet_finish(puppet);

    g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");
    const json_t *ops = json_object_get(report, "ops");
    int n_children = 0;
    for (size_t i = 0; i < json_array_size(ops); i++)
        n_children += g_str_has_prefix(text_at(json_array_get(ops, i), "name"), "child") &&
                      int_at(json_array_get(ops, i), "count") == 10;
    assert_equal(n_children, 50);
    walk_capture("out.tap", check_child_span);
}

static void check_namesake(void *context, const tl_span *span)
{
    const tl_source *source = context;
    assert_text(tl_catalog_track(source->catalog, span->track)->name, name_of(source, span));
}

Test(guest, short_lived_threads_keep_their_names_in_flat_memory)
{
    const child *daemon = sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start_recorded("--strict");
    /* The first round makes the names, which do stay. */
    pid_t pid = (pid_t)puppet_do(puppet, "churn 10000; pid");
    int64_t own_kib = status_kib(pid, "RssAnon"), daemon_kib = status_kib(daemon->pid, "RssAnon");
    puppet_do(puppet, "churn 10000");

    cr_assert(IS_SANITIZED || status_kib(pid, "RssAnon") - own_kib < 256);
    cr_assert(IS_SANITIZED || status_kib(daemon->pid, "RssAnon") - daemon_kib < 2 << 10);
    cr_assert_lt(status_kib(pid, "RssShmem"), 5 << 10);
    puppet_finish(puppet);
    assert_equal(walk_capture("out.tap", check_namesake).spans, 20000);
}

Test(guest, threads_older_than_the_capture_are_in_it_though_they_sleep_at_its_end)
{
    sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start();
    puppet_do(puppet, "park 3");
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(puppet->pid));
    puppet_do(puppet, "wake once 1");

    g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");
    g_autoptr(json_t) threads = TAPLINE_JSON("query", "out.tap", "select distinct tid from span");
    assert_equal(count_of(report, "once"), 3);
    assert_equal(json_array_size(threads), 3);
}

static void check_nesting(void *context, const tl_span *span)
{
    const tl_source *source = context;
    if (span->depth > 0)
        assert_equal(tl_catalog_span_name(source->catalog, span->parents[span->depth - 1].name)[0],
                     name_of(source, span)[0] - 1);
}

Test(guest, spans_five_deep_nest_properly_through_a_thousand_toggles)
{
    sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start();
    uint64_t spans = 0, cut_spans = 0;

    puppet_do(puppet, "background 3");
    for (int i = 0; i < 1000; i++) {
        control_switch_on();
        g_autofree char *path = control_switch_off();
        tl_totals totals = walk_capture(path, check_nesting);
        spans += totals.spans;
        cut_spans += totals.cut_spans + totals.open_spans;
        unlink(path);
    }
    cr_assert(spans > 0 && cut_spans > 0);
}

Test(guest, a_span_that_was_cut_is_not_paired_with_another_end)
{
    sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start();
    switch_on(puppet);
    puppet_do(puppet, "begin first");
    g_free(switch_off());
    puppet_do(puppet, "await_recording 0; end; begin second");

    switch_on(puppet);
    puppet_do(puppet, "spans inner 1; end");
    g_autofree char *path = switch_off();
    tl_totals totals = walk_capture(path, NULL);
    assert_equal(totals.spans, 1);
    assert_equal(totals.cut_spans, 1);
}

Test(guest, leaves_alone_the_descriptors_that_its_host_took_over)
{
    sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start();
    assert_can_be_recorded(puppet);

    switch_on(puppet);
    assert_equal(puppet_do(puppet, "take_descriptors own.txt"), 0);
    while (!puppet_do(puppet, "is_open %d", 3 + 8 + 1)) /* its new socket and memory */
        puppet_do(puppet, "spans a 10");
    puppet_do(puppet, "await_recording 1; spans after 1000");

    g_autofree char *path = switch_off();
    g_autoptr(json_t) report = TAPLINE_JSON("report", path);
    assert_equal(count_of(report, "after"), 1000);
    assert_contains(json_string_value(json_array_get(json_object_get(report, "caveats"), 0)),
                    "closed the agent's descriptors");
    assert_can_be_recorded(puppet);

    struct stat file;
    cr_assert(stat("own.txt", &file) == 0 && file.st_size == 0);
    for (int fd = 3; fd < 3 + 8; fd++)
        assert_equal(puppet_do(puppet, "is_open %d", fd), true);
}

Test(guest, repeats_nothing_when_its_host_closes_only_the_socket)
{
    sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start_recorded("--strict");
    puppet_do(puppet, "counter c n; add 0 7; spans before 10");
    assert_equal(puppet_do(puppet, "close 4"), 0); /* 3 is its memory */
    while (!puppet_do(puppet, "is_open 4"))
        puppet_do(puppet, "work 1");
    puppet_do(puppet, "await_recording 1; spans after 5");
    puppet_finish(puppet);

    g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");
    assert_equal(count_of(report, "before"), 10);
    assert_equal(count_of(report, "after"), 5);
    assert_contains(json_string_value(json_array_get(json_object_get(report, "caveats"), 0)),
                    "closed the agent's descriptors");
}

Test(guest, outlives_a_daemon_that_is_killed_and_finds_the_next)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start();
    switch_on(puppet);
    freeze(daemon);
    puppet_do(puppet, "spans a 1000000");
    kill(daemon->pid, SIGKILL);
    child_wait(daemon);
    puppet_do(puppet, "spans a 1000; await_recording 0");

    sandbox_start_daemon();
    assert_can_be_recorded(puppet);
    puppet_finish(puppet);
}

Test(guest, leaves_signals_to_its_host)
{
    sandbox_start_daemon();
    g_autoptr(child) puppet = child_start(ARGV(PUPPET));
    int64_t before = puppet_do(puppet, "signals");

    puppet_do(puppet, "init");
    assert_can_be_recorded(puppet);
    assert_equal(puppet_do(puppet, "signals"), before);
    assert_equal(puppet_do(puppet, "sigwait 200"), 200);
}

Test(guest, loses_nothing_to_sigkill)
{
    sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start_recorded("--strict");
    kill((pid_t)puppet_do(puppet, "spans a 100; begin fatal; pid"), SIGKILL);
    assert_equal(child_wait(puppet), 128 + SIGKILL);

    g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");
    assert_equal(count_of(report, "a"), 100);
    cr_assert(row_named(report, "open", "fatal"));
}

static tl_totals overflow_while_frozen(const child *daemon, child *puppet)
{
    puppet_do(puppet, "begin outer; spans a 10");
    freeze(daemon);
    int64_t kib_before = puppet_do(puppet, "peak_kib");
    puppet_do(puppet, "spans a 10000000; end; threads b 1000 4; begin in_gap");
    cr_assert(IS_SANITIZED || puppet_do(puppet, "peak_kib") - kib_before < 8 << 10);
    kill(daemon->pid, SIGCONT);
    puppet_do(puppet, "spans a 500000; end");
    puppet_finish(puppet);

    tl_totals totals = walk_capture("out.tap", NULL);
    cr_assert_gt(totals.lost_events, 9000000);
    assert_equal(totals.spans + totals.lost_events, 1 + 10 + 10000000 + 4000 + 1 + 500000);
    assert_equal(totals.open_spans + totals.cut_spans, 0);
    return totals;
}

Test(guest, counts_exactly_what_it_drops_while_the_daemon_is_stopped)
{
    const child *daemon = sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start_recorded("--force");
    overflow_while_frozen(daemon, puppet);
}

/* Sleeps are counted, since on a crowded machine the time of day says little. */
Test(guest, waits_only_once_for_a_daemon_that_is_stopped)
{
    const child *daemon = sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start();
    switch_on(puppet);
    freeze(daemon);

    int64_t before = puppet_do(puppet, "spans a 1; sleeps");
    int64_t slices = puppet_do(puppet, "spans a 3000000; sleeps") - before;
    cr_assert(slices >= 5 && slices < 20, "it slept %" PRId64 " times", slices);
}

static int64_t longest_allowed;

static void check_length(void *source, const tl_span *span)
{
    static const char *const by_depth[] = {"outer", "inner", "filler"};
    if (tl_span_duration(span) > longest_allowed || span->depth > 2 ||
        strcmp(name_of(source, span), by_depth[span->depth]) != 0)
        cr_assert_fail("%s lasts %" PRId64 " ns at depth %u", name_of(source, span),
                       tl_span_duration(span), (unsigned)span->depth);
}

Test(guest, invents_no_duration_when_nested_spans_overflow_its_ring)
{
    const child *daemon = sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start_recorded("--never-wait");
    int64_t longest = 0;

    for (int round = 0; round < 5; round++) {
        freeze(daemon);
        puppet_do(puppet, "timed_nests 30 10000");
        kill(daemon->pid, SIGCONT);
        longest = puppet_do(puppet, "timed_nests 20 10000");
    }
    puppet_finish(puppet);

    longest_allowed = longest + longest / 100; /* for the fit of ticks to nanoseconds */
    tl_totals totals = walk_capture("out.tap", check_length);
    cr_assert_gt(totals.lost_events, 0);
    assert_equal(totals.spans + totals.lost_events, 5 * 50 * (2 + 10000));
    g_autofree char *caveats = caveats_of("out.tap");
    assert_contains(caveats, "Lost: ");
}

/* A stop that held the program up would do so every time, and a crowded machine does not. */
Test(guest, feels_nothing_when_a_capture_of_a_million_spans_stops)
{
    sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start();
    int64_t gap = INT64_MAX, control_gap = 0;

    puppet_do(puppet, "pulse");
    for (int attempt = 0; attempt < 20 && gap > control_gap + TL_MS; attempt++) {
        g_autoptr(child) recorder =
            START_RECORDER("out.tap", "--force", "--pid", DECIMAL(puppet->pid));
        puppet_do(puppet, "spans a 1000000; longest_gap");
        g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");
        gap = puppet_do(puppet, "await_recording 0; longest_gap");
        assert_equal(count_of(report, "a"), 1000000);

        json_decref(TAPLINE_JSON("report", "out.tap"));
        control_gap = puppet_do(puppet, "longest_gap");
    }
    cr_assert_leq(gap, control_gap + TL_MS);
}

Test(guest, a_launcher_with_eight_children_gives_nine_results_in_a_complete_file)
{
    sandbox_start_daemon();
    g_autoptr(child) launcher = puppet_start();
    g_autoptr(child) recorder =
        START_RECORDER("out.tap", "--json", "--pid", DECIMAL(launcher->pid));
    puppet_do(launcher, "spans own 10; fork 8 10");
    puppet_finish(launcher);

    g_autoptr(outcome) end = child_finish(recorder);
    assert_outcome(end, 0, "9 processes");
    g_autoptr(json_t) result = json_loads(end->out, 0, NULL),
                      info = TAPLINE_JSON("info", "out.tap");
    g_autoptr(json_t) whole =
        TAPLINE_JSON("query", "out.tap", "select pid from span group by pid having count(*) = 10");
    assert_equal(length_at(result, "processes"), 9);
    assert_equal(json_array_size(whole), 9);
    cr_assert(json_is_true(json_object_get(info, "complete")));
}

Test(guest, gives_up_on_a_stopped_daemon_however_often_signals_interrupt_its_wait)
{
    const child *daemon = sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start_recorded("--force");
    puppet_do(puppet, "tick 1000");
    overflow_while_frozen(daemon, puppet);
}

Test(guest, never_waits_if_it_is_told_not_to)
{
    const child *daemon = sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start_recorded("--never-wait");
    assert_equal(overflow_while_frozen(daemon, puppet).waits, 0);
}

Test(guest, counts_a_span_as_lost_if_its_argument_is_dropped)
{
    const child *daemon = sandbox_start_daemon();
    g_autoptr(child) puppet = puppet_start_recorded("--force");
    puppet_do(puppet, "begin outer; begin spoiled");
    freeze(daemon);
    puppet_do(puppet, "spans filler 1000000; flops 7");
    kill(daemon->pid, SIGCONT);
    json_decref(TAPLINE_JSON("record", "--all", "-d", "1ms", "-o", "other.tap")); /* makes room */
    puppet_do(puppet, "end; end");
    puppet_finish(puppet);

    g_autoptr(json_t) report = TAPLINE_JSON("report", "out.tap");
    assert_equal(count_of(report, "spoiled"), 0);
    assert_equal(count_of(report, "outer"), 1);
    assert_equal(count_of(report, "filler") + int_at(report, "lost_events"), 1000000 + 1);
}
