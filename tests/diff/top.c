#include "tests/cli/workload.h"

#include <signal.h>

SANDBOXED_SUITE(top);

#define START_TOP(...) child_start(ARGV(TAPLINE, "top", "-i", "100ms", __VA_ARGS__))

static json_t *next_frame(child *top)
{
    json_t *frame = json_loads(await_line(top->out, "{"), JSON_REJECT_DUPLICATES, NULL);
    cr_assert(frame);
    return frame;
}

static json_t *frame_with(child *top, const char *name, int64_t count)
{
    for (;;) {
        g_autoptr(json_t) frame = next_frame(top);
        if (count_of(frame, name) >= count)
            return g_steal_pointer(&frame);
    }
}

Test(top, its_intervals_add_up_to_every_span_and_step)
{
    sandbox_start_daemon();
    g_autoptr(child) program = workload_start();
    g_autoptr(child) top = START_TOP("--json", "--pid", DECIMAL(program->pid));
    json_decref(next_frame(top));

    int64_t n_spans = 0, n_steps = 0;
    for (int round = 1; round <= 3; round++) {
        workload_do(program, "steps 5000");
        while (n_steps < round * 5000) {
            g_autoptr(json_t) frame = next_frame(top);
            const json_t *steps = json_object_get(frame, "steps");
            n_spans += count_of(frame, "op");
            n_steps += json_is_object(steps) ? int_at(steps, "count") : 0;
        }
    }
    assert_equal(n_steps, 15000);
    assert_equal(n_spans, 30000);

    child_wait(program);
    assert_ends(top, 0, "target ended");
}

Test(top, its_totals_are_those_of_a_report)
{
    sandbox_start_daemon();
    g_autoptr(child) program = workload_start();
    g_autoptr(child) recorder = START_RECORDER("same.tap", "--all");
    g_autoptr(child) top = START_TOP("--json", "--cumulative", "--step-span", "request");
    json_decref(next_frame(top));

    workload_do(program, "spans 1000 request");
    g_autoptr(json_t) frame = frame_with(top, "request", 1000);
    g_autoptr(json_t) report = recorder_interrupt(recorder, "same.tap");
    json_t *op = row_named(frame, "ops", "request");
    cr_assert(json_object_del(op, "per_s") == 0);
    cr_assert(json_equal(op, row_named(report, "ops", "request")));

    while (!row_named(frame, "counters", "depth")) {
        json_decref(frame);
        frame = next_frame(top);
    }
    assert_equal(int_at(row_named(frame, "counters", "depth"), "last"), 3);
    assert_equal(int_at(json_object_get(frame, "steps"), "count"), 1000);
}

Test(top, it_prints_plain_lines_into_a_pipe_and_stops_at_its_limit)
{
    sandbox_start_daemon();
    g_autoptr(outcome) counted = run_to_end(ARGV(TAPLINE, "top", "-i", "100ms", "-n", "2"));
    cr_assert(g_regex_match_simple("^(From .* 0 events lost\nSteps: none finished\n\n){2}$",
                                   counted->out, 0, 0),
              "%s", counted->out);
    assert_tapline(0, "time limit", "top", "-d", "50ms");
    assert_tapline(2, "100ms or more", "top", "-i", "1ms");
    assert_tapline(2, "not 'size'", "top", "--sort", "size");
}

Test(top, it_shows_what_was_lost)
{
    child *daemon = sandbox_start_daemon();
    g_autoptr(child) program = workload_start();
    g_autoptr(child) top = START_TOP("--never-wait");
    await_line(top->out, "0 events lost");

    kill(daemon->pid, SIGSTOP);
    workload_do(program, "spans 20000000 flood");
    kill(daemon->pid, SIGCONT);
    workload_do(program, "spans 1 after");
    await_line(top->out, "! Lost:");
}

Test(top, one_that_is_killed_leaves_nothing_recording)
{
    sandbox_start_daemon();
    g_autoptr(child) program = workload_start();
    g_autoptr(child) top = START_TOP("--all");
    await_line(top->out, "1 process");
    cr_assert(is_timeline_on(program->pid));

    kill(top->pid, SIGKILL);
    while (is_timeline_on(program->pid))
        continue;
    g_autoptr(json_t) stored = TAPLINE_JSON("ls");
    assert_equal(json_array_size(stored), 0);
}
