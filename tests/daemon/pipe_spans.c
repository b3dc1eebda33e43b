/* How a plain PIPE client's entity graph becomes spans and steps. */
#include "tests/daemon/mock_client.h"

#include <unistd.h>

SANDBOXED_SUITE(pipe_spans);

static void assert_op(const json_t *report, const char *name, int64_t count, int64_t total_ns)
{
    assert_equal(count_of(report, name), count);
    assert_equal(int_at(row_named(report, "ops", name), "total_ns"), total_ns);
}

/* Each script makes `count` finished spans named "op". */
static void assert_script_gives(void (*script)(mock *client), int64_t count, int64_t total_ns)
{
    sandbox_start_daemon();
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        g_autoptr(mock) client = mock_arrive(big_endian);
        g_autoptr(child) recorder = mock_start_recorder(client);
        script(client);
        g_autoptr(json_t) report = mock_finish_recorder(client, recorder);
        assert_op(report, "op", count, total_ns);
    }
}

static uint64_t put_op(mock *client)
{
    mock_put_message_directory(client);
    mock_put_vocabulary(client);
    return mock_put_layer(client, "op");
}

static void repeat_everything(mock *client)
{
    uint64_t workload = put_op(client), execution = mock_put_execution(client, workload);
    mock_put_start(client, execution, 10, 1);
    mock_send(client);
    client->next_guid = 0;
    put_op(client);
    client->next_guid = 1000;
    mock_put_start(client, execution, 12, 1);
    mock_put_end(client, execution, 30, 1);
    mock_put_end(client, execution, 40, 1);
}

Test(pipe_spans, repeats_add_nothing)
{
    assert_script_gives(repeat_everything, 1, 20);
}

static void declare_late(mock *client)
{
    uint64_t workload = mock_put_entity(client, "workload");
    mock_put_span(client, workload, 10, 30);
    mock_put_layer_of(client, workload, "op");
    mock_send(client);
    mock_put_message_directory(client);
    mock_put_vocabulary(client);
}

Test(pipe_spans, labels_links_and_the_directory_may_come_after_their_use)
{
    assert_script_gives(declare_late, 1, 20);
}

static void use_undeclared(mock *client)
{
    uint64_t workload = put_op(client);
    mock_put_span(client, 777, 1, 2);
    mock_put_start(client, 888, 3, 1);
    mock_put_end(client, 999, 4, 1);
    mock_put_span(client, workload, 10, 30);
}

Test(pipe_spans, what_is_never_declared_holds_up_nothing)
{
    assert_script_gives(use_undeclared, 1, 20);
}

static void leave_starts_open(mock *client)
{
    uint64_t workload = put_op(client);
    for (uint64_t now = 0; now < 100000; now += 10) {
        mock_put_start(client, mock_put_execution(client, workload), now, 1);
        mock_put_span(client, workload, now + 1, now + 3);
    }
}

Test(pipe_spans, starts_without_ends_stay_open)
{
    assert_script_gives(leave_starts_open, 10000, 20000);
    assert_equal(total_in(MOCK_CAPTURE, "open_spans"), 10000);
}

static void use_wide_thread_ids(mock *client)
{
    client->thread_id_size = 8;
    uint64_t workload = put_op(client), high = UINT64_C(1) << 40 | 1;
    uint64_t execution = mock_put_execution(client, workload);
    mock_put_start(client, execution, 10, high);
    mock_put_span(client, workload, 20, 30);
    mock_put_end(client, execution, 50, high);
}

Test(pipe_spans, thread_ids_may_have_eight_bytes)
{
    assert_script_gives(use_wide_thread_ids, 2, 50);
    g_autoptr(json_t) report = TAPLINE_JSON("report", MOCK_CAPTURE);
    assert_equal(int_at(row_named(report, "ops", "op"), "self_ns"), 50); /* they do not nest */
}

Test(pipe_spans, executions_that_overlap_and_cross_threads_at_random_keep_their_durations)
{
    enum {
        LANES = 12,
        THREADS = 3,
        EVENTS = 5000
    };
    sandbox_start_daemon();
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(mock) client = mock_arrive(false);
    g_autoptr(child) recorder = mock_start_recorder(client);
    uint64_t workload = put_op(client), open[LANES] = {0}, since[LANES] = {0};
    int64_t count = 0, total = 0;

    for (uint64_t now = 1; now <= EVENTS; now++) {
        int lane = g_rand_int_range(random, 0, LANES);
        uint64_t thread = g_rand_int(random) % THREADS;
        if (open[lane]) {
            mock_put_end(client, open[lane], now, thread);
            count++;
            total += (int64_t)(now - since[lane]);
            open[lane] = 0;
        } else {
            open[lane] = mock_put_execution(client, workload);
            mock_put_start(client, open[lane], since[lane] = now, thread);
        }
        if (g_rand_int_range(random, 0, 20) == 0)
            mock_send(client);
    }

    g_autoptr(json_t) report = mock_finish_recorder(client, recorder);
    assert_op(report, "op", count, total);
}

static void end_inference_first(mock *client)
{
    uint64_t workload = put_op(client), inference = mock_put_entity(client, "inference");
    uint64_t execution = mock_put_execution(client, workload);
    mock_put_start(client, inference, 10, 1);
    mock_put_start(client, execution, 20, 1);
    mock_put_end(client, inference, 25, 2);
    mock_put_end(client, execution, 60, 1);
}

Test(pipe_spans, an_execution_may_outlast_its_inference)
{
    assert_script_gives(end_inference_first, 1, 40);
    g_autoptr(json_t) report = TAPLINE_JSON("report", MOCK_CAPTURE);
    assert_equal(int_at(json_array_get(json_object_get(report, "steps"), 0), "dur_ns"), 15);
}

Test(pipe_spans, no_span_bridges_the_time_when_the_timeline_was_off)
{
    sandbox_start_daemon();
    g_autoptr(mock) client = mock_arrive(false);
    uint64_t workload = put_op(client), execution = mock_put_execution(client, workload);
    mock_put_start(client, execution, 10, 1);
    mock_send(client);

    g_autoptr(child) recorder = mock_start_recorder(client);
    mock_put_end(client, execution, 9000, 1);
    mock_put_span(client, workload, 9010, 9030);
    g_autoptr(json_t) report = mock_finish_recorder(client, recorder);
    assert_op(report, "op", 1, 20);
}

Test(pipe_spans, a_step_limit_is_exact_when_steps_end_at_the_same_moment)
{
    sandbox_start_daemon();
    g_autoptr(mock) client = mock_arrive(false);
    g_autoptr(child) recorder = SPAWN_RECORDER("out.tap", "--pid", DECIMAL(getpid()), "--steps=2");
    mock_obey(client, true);

    put_op(client);
    for (uint64_t thread = 1; thread <= 4; thread++) {
        uint64_t inference = mock_put_entity(client, "inference");
        mock_put_start(client, inference, 10, thread);
        mock_put_end(client, inference, 20, thread);
    }
    mock_send(client);
    mock_obey(client, false);

    g_autoptr(json_t) report = recorder_finish(recorder, "out.tap");
    assert_equal(length_at(report, "steps"), 2);
}
