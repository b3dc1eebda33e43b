/* The agent's states and commands, as a server that is not tapline's sees them. */
#include "tests/agent/gatord.h"

#include <poll.h>

SANDBOXED_SUITE(plain_session);

static const uint32_t commands_but_ack[] = {
    TL_PACKET_REQUEST_DIRECTORY,
    TL_PACKET_PERIODIC_SELECTION,
    TL_PACKET_JOB_SELECTION,
    TL_PACKET_DEACTIVATE,
    TL_PACKET_ACTIVATE,
    TL_PACKET_METADATA,
    0x12340000,
};

static void assert_messages(const observer *seen, int labels, int classes, int entities,
                            int relationships)
{
    assert_equal(seen->n_messages[TL_MESSAGE_LABEL], labels);
    assert_equal(seen->n_messages[TL_MESSAGE_EVENT_CLASS], classes);
    assert_equal(seen->n_messages[TL_MESSAGE_ENTITY], entities);
    assert_equal(seen->n_messages[TL_MESSAGE_RELATIONSHIP], relationships);
    assert_equal(seen->n_messages[TL_MESSAGE_EVENT], 0);
}

Test(plain_session, connects_only_once_it_is_initialised)
{
    g_autoptr(gatord) server = gatord_listen();
    g_autoptr(child) puppet = child_start(ARGV(PUPPET));

    puppet_do(puppet, "counter c n; add 0 1; entity layer l; spans a 3");
    assert_equal(poll(&(struct pollfd){server->listener, POLLIN}, 1, 0), 0);
    puppet_do(puppet, "init; init");
    gatord_accept(server);
    assert_equal(poll(&(struct pollfd){server->listener, POLLIN}, 1, 0), 0);

    tl_metadata metadata;
    cr_assert_null(tl_metadata_decode(server->packet.body, &metadata));
    assert_equal(metadata.pid, puppet->pid);
    assert_equal(metadata.n_versions, 13);
    assert_text(metadata.process_name.data, "puppet");
    cr_assert(tl_metadata_offers_extension(&metadata));
}

Test(plain_session, finds_a_server_that_starts_later)
{
    gatord_free(gatord_listen());
    g_autoptr(child) puppet = puppet_start();
    assert_equal(puppet_do(puppet, "spans a 3; recording"), false);

    g_autoptr(gatord) server = gatord_listen();
    gatord_accept(server);
    gatord_send(server, TL_PACKET_ACK);
    gatord_await(server, TL_PACKET_COUNTER_DIRECTORY);
}

Test(plain_session, drops_commands_and_repeats_its_metadata_until_the_ack)
{
    g_autoptr(gatord) server = gatord_listen();
    g_autoptr(child) puppet = puppet_start();
    gatord_accept(server);

    for (size_t i = 0; i < G_N_ELEMENTS(commands_but_ack); i++)
        gatord_send(server, commands_but_ack[i]);
    gatord_expect(server, TL_PACKET_METADATA);
    gatord_send(server, TL_PACKET_ACK);
    gatord_await(server, TL_PACKET_COUNTER_DIRECTORY);

    gatord_send(server, TL_PACKET_PERIODIC_SELECTION);
    gatord_expect(server, TL_PACKET_PERIODIC_SELECTION);
    assert_equal(puppet_do(puppet, "recording"), false);
}

Test(plain_session, answers_each_command_once_it_is_active)
{
    g_autoptr(gatord) server = gatord_listen();
    g_autoptr(child) puppet = gatord_start_puppet(server);

    gatord_send(server, TL_PACKET_ACK);
    for (size_t i = 0; i < G_N_ELEMENTS(commands_but_ack); i++)
        gatord_send(server, commands_but_ack[i]);
    gatord_send(server, TL_PACKET_PERIODIC_SELECTION);

    const uint32_t answers[] = {TL_PACKET_COUNTER_DIRECTORY,  TL_PACKET_MESSAGE_DIRECTORY,
                                TL_PACKET_PERIODIC_SELECTION, TL_PACKET_MESSAGE_DIRECTORY,
                                TL_PACKET_TIMELINE,           TL_PACKET_PERIODIC_SELECTION};
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
        gatord_expect(server, answers[i]);
    assert_equal(puppet_do(puppet, "recording"), true);
}

Test(plain_session, takes_commands_in_pieces_and_skips_unknown_bodies)
{
    g_autoptr(gatord) server = gatord_listen();
    g_autoptr(child) puppet = gatord_start_puppet(server);
    tl_auto_buffer out = {0};

    size_t body = tl_packet_begin(&out, 0x12340000);
    tl_packet_put_empty(&out, TL_PACKET_ACTIVATE);
    tl_packet_end(&out, body);
    tl_packet_put_empty(&out, TL_PACKET_REQUEST_DIRECTORY);
    for (size_t i = 0; i < out.size; i++) {
        gatord_send_bytes(server, out.data + i, 1);
        assert_equal(puppet_do(puppet, "recording"), false);
    }
    gatord_expect(server, TL_PACKET_COUNTER_DIRECTORY);
}

Test(plain_session, starts_afresh_after_the_server_hangs_up_in_any_state)
{
    g_autoptr(gatord) server = gatord_listen();
    g_autoptr(child) puppet = puppet_start();
    gatord_accept(server);

    for (int round = 1; round <= 2; round++) {
        gatord_hang_up(server);
        puppet_do(puppet, "spans unseen 1000; await_recording 0");
        gatord_accept(server);
        gatord_send(server, TL_PACKET_ACK);
        gatord_set_timeline(server, true);
        puppet_do(puppet, "spans seen 10");
        gatord_catch_up(server);
        assert_equal(observer_count(server->timeline, "seen"), 10 * round);
    }
    assert_equal(observer_count(server->timeline, "unseen"), 0);
}

Test(plain_session, hangs_up_on_a_stream_that_cannot_be_framed_and_lives_on)
{
    g_autoptr(gatord) server = gatord_listen();
    g_autoptr(child) puppet = gatord_start_puppet(server);

    gatord_send_bytes(server, "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF", TL_PACKET_HEADER_SIZE);
    gatord_await_close(server);
    puppet_finish(puppet);
}

Test(plain_session, opens_the_timeline_with_the_sizes_and_the_well_known_labels)
{
    g_autoptr(gatord) server = gatord_listen();
    G_GNUC_UNUSED g_autoptr(child) puppet = gatord_start_puppet(server);
    tl_message_directory directory;

    gatord_send(server, TL_PACKET_ACTIVATE);
    gatord_expect(server, TL_PACKET_MESSAGE_DIRECTORY);
    cr_assert_null(tl_message_directory_decode(server->packet.body, &directory));
    assert_equal(directory.stream_version, 4);
    assert_equal(directory.pointer_size, 8);
    assert_equal(directory.thread_id_size, sizeof(int));

    gatord_expect(server, TL_PACKET_TIMELINE);
    assert_messages(server->timeline, 15, 2, 0, 0);
    g_ptr_array_add(server->timeline->label_texts, NULL);
    g_autofree char *labels = g_strjoinv(" ", (char **)server->timeline->label_texts->pdata);
    assert_text(labels, "name type index backendId child execution_of processId layer workload "
                        "network connection inference workload_execution "
                        "start_of_life end_of_life");
}

Test(plain_session, sends_structure_declared_while_off_once_however_often_it_is_activated)
{
    g_autoptr(gatord) server = gatord_listen();
    g_autoptr(child) puppet = gatord_start_puppet(server);

    puppet_do(puppet, "entity");
    gatord_set_timeline(server, true);
    assert_messages(server->timeline, 15, 2, 1, 0);

    gatord_set_timeline(server, false);
    puppet_do(puppet, "entity network; entity layer input; entity layer normalization; "
                      "entity layer output; link 2 child 3; link 2 child 4; link 2 child 5; "
                      "link 3 connection 4; link 4 connection 5; "
                      "entity workload; label 6 backendId CpuRef; link 4 child 6");
    gatord_catch_up(server);
    assert_messages(server->timeline, 15, 2, 1, 0);

    for (int i = 0; i < 3; i++)
        gatord_set_timeline(server, true);
    /* One entity more than Arm NN sends: the bare one is declared again, as all structure is. */
    assert_messages(server->timeline, 34, 4, 7, 15);
}

Test(plain_session, has_the_message_counts_that_arm_nn_has_for_the_same_network)
{
    g_autofree char *path = shared_file("data/armnn/seed_activation.c2s.bin");
    g_autofree char *bytes = NULL;
    g_autoptr(observer) seen = observer_new();
    tl_auto_buffer backend = {0};
    tl_framer framer = {0};
    size_t size;

    cr_assert(g_file_get_contents(path, &bytes, &size, NULL));
    tl_put_bytes(&framer.bytes, bytes, size);
    /* In Arm NN's own test, a mock backend adds this when the ack arrives. */
    tl_message_encode(&backend, &(tl_message){TL_MESSAGE_ENTITY, 4256});
    observer_take(seen, tl_reader_of(backend.data, backend.size));

    for (tl_packet packet; tl_framer_next(&framer, &packet);) {
        bool is_first = seen->n_messages[TL_MESSAGE_LABEL] == 0;
        if (packet.header == TL_PACKET_TIMELINE)
            observer_take(seen, packet.body);
        if (packet.header == TL_PACKET_TIMELINE && is_first)
            assert_messages(seen, 15, 2, 1, 0);
    }
    assert_messages(seen, 34, 4, 6, 15);
    tl_framer_clear(&framer);
}

Test(plain_session, exits_without_waiting_for_a_server_that_does_not_read)
{
    g_autoptr(gatord) server = gatord_listen();
    g_autoptr(child) puppet = gatord_start_puppet(server);

    gatord_set_timeline(server, true);
    puppet_do(puppet, "spans a 1000000");
    int64_t start = g_get_monotonic_time();
    child_send(puppet, "exit 7");
    assert_equal(child_wait(puppet), 7);
    cr_assert_lt(g_get_monotonic_time() - start, 5 * G_TIME_SPAN_SECOND);
}

Test(plain_session, ends_with_the_last_thread_and_sends_what_it_recorded)
{
    g_autoptr(gatord) server = gatord_listen();
    g_autoptr(child) puppet = gatord_start_puppet(server);

    puppet_do(puppet, "counter c n");
    gatord_set_timeline(server, true);
    gatord_select(server, 1000, 1);
    child_send(puppet, "spans a 5\npthread_exit");
    gatord_await_close(server);
    assert_equal(child_wait(puppet), 0);
    assert_equal(observer_count(server->timeline, "a"), 5);
}
