/* What the daemon says to a plain PIPE client, and when. */
#include "protocol/directory.h"
#include "tests/daemon/mock_client.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

SANDBOXED_SUITE(pipe_rules);

Test(pipe_rules, metadata_is_acknowledged_once_however_often_it_comes)
{
    sandbox_start_daemon();
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        g_autoptr(mock) client = mock_connect(big_endian);
        mock_put_metadata(client, "mock", false);
        mock_put_metadata(client, "mock", false);
        mock_send(client);
        assert_equal(mock_expect(client, TL_PACKET_ACK).body.left, 0);
        mock_put_metadata(client, "mock", false);
        mock_obey(client, false);

        g_autoptr(child) recorder = mock_start_recorder(client);
        cr_assert(is_timeline_on(getpid()));
        json_decref(mock_finish_recorder(client, recorder));
    }
}

Test(pipe_rules, a_client_that_stalls_in_its_handshake_holds_up_no_other)
{
    sandbox_start_daemon();
    g_autoptr(mock) silent = mock_connect(false), halfway = mock_connect(false);
    mock_put_metadata(halfway, "mock", false);
    halfway->out.size /= 2;
    mock_send(halfway);

    G_GNUC_UNUSED g_autoptr(mock) client = mock_arrive(false);
    cr_assert(!is_timeline_on(getpid()));
    assert_equal(recv(silent->fd, silent->received, 1, MSG_DONTWAIT), -1); /* and still open */
}

Test(pipe_rules, what_is_sent_between_the_stop_and_its_echo_is_kept)
{
    sandbox_start_daemon();
    g_autoptr(mock) client = mock_arrive(false);
    g_autoptr(child) recorder = mock_start_recorder(client);

    kill(recorder->pid, SIGINT);
    mock_expect(client, TL_PACKET_DEACTIVATE);
    mock_put_vocabulary(client);
    mock_put_span(client, mock_put_layer(client, "last"), 10, 20);
    mock_send(client);
    mock_echo(client);

    g_autoptr(json_t) report = recorder_finish(recorder, MOCK_CAPTURE);
    assert_equal(count_of(report, "last"), 1);
}

Test(pipe_rules, a_client_that_never_answers_is_recorded_all_the_same)
{
    sandbox_start_daemon();
    g_autoptr(mock) client = mock_arrive(false);
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(getpid()));
    mock_put_vocabulary(client);
    mock_put_span(client, mock_put_layer(client, "deaf"), 10, 20);
    mock_send(client);

    g_autoptr(json_t) report = recorder_interrupt(recorder, "out.tap");
    assert_equal(count_of(report, "deaf"), 1);
}

Test(pipe_rules, the_client_is_read_while_the_recorder_is_stopped)
{
    enum {
        PACKETS = 50,
        SPANS_EACH = 1000
    };
    sandbox_start_daemon();
    g_autoptr(mock) client = mock_arrive(false);
    g_autoptr(child) recorder = mock_start_recorder(client);
    mock_put_vocabulary(client);
    uint64_t workload = mock_put_layer(client, "many"), now = 0;

    kill(recorder->pid, SIGSTOP);
    for (int i = 0; i < PACKETS; i++) {
        for (int j = 0; j < SPANS_EACH; j++, now += 10)
            mock_put_span(client, workload, now, now + 5);
        mock_send(client);
    }
    kill(recorder->pid, SIGCONT);

    g_autoptr(json_t) report = mock_finish_recorder(client, recorder);
    assert_equal(count_of(report, "many"), PACKETS * SPANS_EACH);
}

Test(pipe_rules, the_chosen_counters_are_selected_at_the_chosen_period)
{
    sandbox_start_daemon();
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        g_autoptr(mock) client = mock_arrive(big_endian);
        mock_put_counter_directory(client);
        mock_send(client);

        g_autoptr(child) recorder = SPAWN_RECORDER(MOCK_CAPTURE, "-f", "--pid", DECIMAL(getpid()),
                                                   "--counters", "npu/l*", "--period", "25ms");
        mock_expect(client, TL_PACKET_ACTIVATE);
        tl_selection selection = mock_echo(client);
        assert_equal(selection.period_us, 25000);
        uint16_t uid, n_uids = 0;
        while (tl_selection_next(&selection, &uid))
            assert_equal(uid, ++n_uids);
        assert_equal(n_uids, 2);

        mock_put_value(client, TL_PACKET_PERIODIC_CAPTURE, 0, 5);
        mock_put_value(client, TL_PACKET_PERIODIC_CAPTURE, 2, 7);
        g_autoptr(json_t) report = mock_finish_recorder(client, recorder_await_start(recorder));
        assert_equal(int_at(row_named(report, "counters", "load"), "samples"), 1);
        assert_equal(total_in(MOCK_CAPTURE, "samples"), 1);
    }
}

Test(pipe_rules, per_job_captures_count_and_values_of_unknown_counters_do_not)
{
    sandbox_start_daemon();
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        g_autoptr(mock) client = mock_arrive(big_endian);
        g_autoptr(child) recorder = mock_start_recorder(client);
        mock_put_value(client, TL_PACKET_PERIODIC_CAPTURE, 0, 1000);
        mock_put_counter_directory(client);
        mock_put_value(client, TL_PACKET_PERIODIC_CAPTURE, 0, 1);
        mock_put_value(client, TL_PACKET_JOB_CAPTURE_BEFORE, 0, 20);
        mock_put_counter_directory(client);
        mock_put_value(client, TL_PACKET_JOB_CAPTURE_AFTER, 0, UINT32_MAX);
        mock_put_value(client, TL_PACKET_PERIODIC_CAPTURE, 99, 1000);

        g_autoptr(json_t) report = mock_finish_recorder(client, recorder);
        assert_equal(total_in(MOCK_CAPTURE, "samples"), 3);
        assert_equal(int_at(row_named(report, "counters", "jobs"), "total"),
                     21 + (int64_t)UINT32_MAX);
    }
}

Test(pipe_rules, a_capture_says_so_when_there_are_too_many_counters_for_one_selection)
{
    sandbox_start_daemon();
    g_autoptr(mock) client = mock_arrive(false);
    tl_pipe_category category = {tl_text_of("wide"), 1};
    tl_pipe_counter counter = {0, 9999, .multiplier = 1, .name = tl_text_of("lane")};
    tl_directory_encode(&client->out, &(tl_directory){NULL, NULL, &category, &counter, 0, 0, 1, 1});
    mock_send(client);

    g_autoptr(child) recorder = mock_start_recorder(client);
    json_decref(mock_finish_recorder(client, recorder));
    g_autoptr(outcome) info = run_to_end(ARGV(TAPLINE, "info", MOCK_CAPTURE));
    assert_contains(info->out, "more counters than can be sampled");
}

Test(pipe_rules, a_name_that_is_not_text_is_listed_safely)
{
    sandbox_start_daemon();
    g_autoptr(mock) client = mock_connect(false);
    mock_put_metadata(client, "a\033[2J\xff", false);
    mock_send(client);

    g_autoptr(json_t) rows = TAPLINE_JSON("ps");
    assert_text(text_at(json_array_get(rows, 0), "name"), "a\033[2J\uFFFD");
    g_autoptr(outcome) table = run_to_end(ARGV(TAPLINE, "ps"));
    assert_contains(table->out, "a\\x1b[2J");
}
