#include "protocol/counters.h"
#include "tests/agent/gatord.h"

#define ALL UINT64_MAX

enum {
    NEVER_US = 1000000000
};

static gatord *server;
static child *puppet;

static void connect_puppet(void)
{
    sandbox_enter();
    server = gatord_listen();
    puppet = gatord_start_puppet(server);
}

static void disconnect_puppet(void)
{
    child_free(puppet);
    gatord_free(server);
    sandbox_leave();
}

TestSuite(plain_counters, .init = connect_puppet, .fini = disconnect_puppet,
          .timeout = TEST_TIMEOUT);

static void declare(const char *commands)
{
    puppet_do(puppet, "%s", commands);
    gatord_send(server, TL_PACKET_REQUEST_DIRECTORY);
    gatord_await(server, TL_PACKET_MESSAGE_DIRECTORY);
}

static const tl_pipe_counter *counter_at(uint16_t uid)
{
    for (size_t i = 0; i < server->directory.n_counters; i++)
        if (server->directory.counters[i].uid == uid)
            return &server->directory.counters[i];
    cr_assert_fail("no counter has uid %u", uid);
    abort();
}

static uint64_t next_sample_time(void)
{
    tl_counter_capture capture;
    gatord_expect(server, TL_PACKET_PERIODIC_CAPTURE);
    cr_assert_null(tl_counter_capture_decode(server->packet, &capture));
    return capture.timestamp;
}

Test(plain_counters, five_make_a_capture_of_38_bytes_each_period)
{
    declare("counter c a; counter c b; counter c c; counter c d; counter c e");
    gatord_select(server, 5000, ALL);
    assert_equal(tl_selection_decode(server->packet).period_us, 5000);
    assert_equal(server->packet.body.left, 4 + 5 * 2);

    /* A busy machine can make a sample late, but never early. */
    uint64_t first = next_sample_time(), last = first;
    for (int i = 0; i < 21; i++)
        last = next_sample_time();
    assert_equal(server->packet.body.left, 38);
    cr_assert_geq(last - first, 20 * UINT64_C(5000000));
}

Test(plain_counters, the_echo_has_the_period_and_uids_that_were_applied)
{
    declare("counter c a; counter c b");
    gatord_select(server, 1, 1 << 1 | 1 << 9);

    tl_selection echo = tl_selection_decode(server->packet);
    uint16_t uid;
    assert_equal(echo.period_us, 1000);
    cr_assert(tl_selection_next(&echo, &uid) && uid == 1);
    cr_assert_not(tl_selection_next(&echo, &uid));

    gatord_select(server, 0, 0);
    gatord_send(server, TL_PACKET_REQUEST_DIRECTORY);
    gatord_expect(server, TL_PACKET_COUNTER_DIRECTORY);
}

Test(plain_counters, deltas_sum_to_what_was_added_during_the_capture)
{
    declare("counter c n");
    puppet_do(puppet, "add 0 1000000");
    gatord_select(server, 1000, ALL);
    for (int i = 1; i <= 100; i++) /* it ends rising: the wire cannot take back what it has told */
        puppet_do(puppet, "add 0 -1; add 0 %d", i + 1);
    gatord_select(server, 0, 0);
    assert_equal(server->sums[0], 5050);
}

Test(plain_counters, growth_beyond_32_bits_arrives_before_the_capture_ends)
{
    declare("counter c n");
    gatord_select(server, NEVER_US, ALL);
    puppet_do(puppet, "add 0 0x10000000001");
    gatord_select(server, 0, 0);
    assert_equal(server->sums[0], 0x10000000001);
}

Test(plain_counters, growth_arrives_before_the_process_exits)
{
    declare("counter c n");
    gatord_select(server, NEVER_US, ALL);
    child_send(puppet, "add 0 0x500000005\nexit");
    gatord_await_close(server);
    assert_equal(server->sums[0], 0x500000005);
}

Test(plain_counters, floating_ones_come_as_multiples_of_their_resolution)
{
    declare("counter c total 2; counter c level 3");
    cr_assert_eq(counter_at(0)->multiplier, 0.001);
    gatord_select(server, NEVER_US, ALL);
    for (int i = 0; i < 10; i++) {
        puppet_do(puppet, "add_double 0 0.0004; set_double 1 36.6");
        gatord_catch_up(server);
    }
    assert_equal(server->sums[0], 4);
    assert_equal(server->lasts[1], 36600);
}

Test(plain_counters, a_floating_total_counts_on_after_it_was_not_a_number)
{
    const char *const values[] = {"1", "nan", "2", "inf", "3"};
    declare("counter c total 2");
    gatord_select(server, NEVER_US, ALL);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        puppet_do(puppet, "set_double 0 %s", values[i]);
        gatord_catch_up(server);
    }
    assert_equal(server->sums[0], 3000);
}

Test(plain_counters, levels_saturate)
{
    declare("counter c high 1; counter c low 1; set 0 0x100000000; set 1 -1");
    gatord_select(server, NEVER_US, ALL);
    next_sample_time();
    assert_equal(server->lasts[0], UINT32_MAX);
    assert_equal(server->lasts[1], 0);
}

Test(plain_counters, each_core_has_a_uid_of_its_own)
{
    declare("counter - first; device npu 4; group pmu-a 2; counter hw cycles 1 k/s 1 1 4");
    const tl_pipe_counter *cycles = counter_at(1);
    assert_equal(cycles->max_uid, 4);
    assert_equal(cycles->class, TL_PIPE_ABSOLUTE);
    assert_text(cycles->units.data, "k_s");
    assert_text(tl_directory_device(&server->directory, cycles->device)->name.data, "npu");
    assert_text(tl_directory_set(&server->directory, cycles->counter_set)->name.data, "pmu_a");

    puppet_do(puppet, "set 1 10 0; set 1 13 3; set 1 99 4");
    gatord_select(server, NEVER_US, ALL);
    next_sample_time();
    cr_assert_arr_eq(server->lasts, ((int64_t[]){0, 10, 0, 0, 13, 0}), 6 * sizeof(int64_t));
}

Test(plain_counters, twins_on_the_wire_are_told_apart_and_the_older_keeps_its_name)
{
    declare("counter a-b n; counter a_b n; group s-t 1; group s.t 1; "
            "counter c n 0 - 0 1; counter c n 0 - 0 2; "
            "counter c %C3%A9; counter c \\xC3\\xA9; "
            "device %FF 1; device \\xFF 1; counter c n 0 - 1; counter c n 0 - 2; "
            "counter a-b n%20#1; counter - n; counter application n");

    assert_equal(server->directory.n_counters, 11);
    assert_text(counter_at(0)->name.data, "n");
    assert_text(counter_at(1)->name.data, "n #1");
}

Test(plain_counters, one_declared_during_a_capture_is_announced_and_loses_nothing)
{
    gatord_set_timeline(server, true);
    puppet_do(puppet, "counter c late; add 0 42");
    gatord_await(server, TL_PACKET_COUNTER_DIRECTORY);
    gatord_select(server, NEVER_US, ALL);
    next_sample_time();
    assert_equal(server->sums[0], 42);
}
