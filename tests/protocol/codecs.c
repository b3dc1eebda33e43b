#include "protocol/counters.h"
#include "protocol/handshake.h"
#include "protocol/timeline.h"
#include "tests/protocol/wire.h"

Test(codecs, strings_are_padded_and_keep_to_what_the_wire_allows)
{
    tl_auto_buffer out = {0};
    tl_put_string(&out, TEXT("ps"));
    tl_put_string(&out, TEXT("\xFF"));
    tl_put_name_string(&out, TEXT("a-1"));
    assert_hex(&out, "03000000 70730000 05000000 5c784646 00000000 04000000 615f3100");

    tl_reader in = tl_reader_of(out.data, out.size - 1);
    assert_same_text(tl_read_string(&in), TEXT("ps"));
    assert_same_text(tl_read_string(&in), TEXT("\\xFF"));
    cr_assert(tl_read_string(&in).size == 0 && in.failed);
}

Test(codecs, metadata_survives_a_round_trip_and_no_truncation_of_it_does)
{
    for (int is_big = 0; is_big < 2; is_big++) {
        tl_auto_buffer out = {.big_endian = is_big};
        tl_metadata sent, got;
        tl_metadata_init(&sent);
        sent.pid = 0x01020304;
        sent.info = TEXT("info");
        sent.hardware_version = TEXT("hw");
        sent.software_version = TEXT("x " TL_EXTENSION_TOKEN);
        sent.process_name = TEXT("name");
        tl_metadata_encode(&out, &sent);
        cr_assert_arr_eq(out.data + 8, is_big ? "\x45\x49\x54\x34" : "\x34\x54\x49\x45", 4);

        tl_reader body = packet_in(&out).body;
        cr_assert_null(tl_metadata_decode(body, &got));
        assert_equal(got.pid, sent.pid);
        assert_equal(got.max_data_length, sent.max_data_length);
        assert_same_text(got.info, sent.info);
        assert_same_text(got.hardware_version, sent.hardware_version);
        assert_same_text(got.process_name, sent.process_name);
        cr_assert_arr_eq(got.versions, sent.versions, 13 * sizeof *got.versions);
        cr_assert(tl_metadata_offers_extension(&got));
        while (body.left-- > 0)
            cr_assert(tl_metadata_decode(body, &got));
    }
}

Test(codecs, a_new_major_version_is_refused_unless_its_packet_has_no_body_to_differ_in)
{
    for (size_t i = 0; i < 13; i++) {
        tl_auto_buffer out = {0};
        tl_metadata metadata;
        tl_metadata_init(&metadata);
        uint32_t header = metadata.versions[i].header;
        metadata.versions[i].version = TL_PIPE_VERSION(2, 0, 0);
        tl_metadata_encode(&out, &metadata);
        assert_equal(!tl_metadata_decode(packet_in(&out).body, &metadata),
                     header == TL_PACKET_ACTIVATE || header == TL_PACKET_DEACTIVATE);
    }
}

Test(codecs, only_the_ack_of_a_tapline_server_has_a_body)
{
    for (int is_big = 0; is_big < 2; is_big++) {
        tl_auto_buffer plain = {.big_endian = is_big}, extended = plain;
        tl_ack_encode(&plain, 0);
        tl_ack_encode(&extended, TL_FEATURE_SHARED_MEMORY);
        assert_hex(&plain, is_big ? "00010000 00000000" : "00000100 00000000");
        assert_equal(tl_ack_features(packet_in(&plain).body), 0);
        assert_equal(tl_ack_features(packet_in(&extended).body), TL_FEATURE_SHARED_MEMORY);
    }
}

static void check_selection(tl_selection sent, bool is_big, const char *hex)
{
    tl_auto_buffer out = {.big_endian = is_big};
    uint16_t uid;
    tl_selection_encode(&out, &sent, (uint16_t[]){0x0102}, 1);
    assert_hex(&out, hex);

    tl_selection got = tl_selection_decode(packet_in(&out));
    cr_assert(got.period_us == sent.period_us && got.object == sent.object);
    cr_assert(tl_selection_next(&got, &uid) && uid == 0x0102 && !tl_selection_next(&got, &uid));
}

Test(codecs, selections_have_their_layout)
{
    const tl_selection periodic = {TL_PACKET_PERIODIC_SELECTION, 1000};
    const tl_selection job = {TL_PACKET_JOB_SELECTION, .object = 7};
    check_selection(periodic, false, "00000400 06000000 e8030000 0201");
    check_selection(periodic, true, "00040000 00000006 000003e8 0102");
    check_selection(job, false, "00000500 0a000000 0700000000000000 0201");
    check_selection(job, true, "00050000 0000000a 0000000000000007 0102");
}

static void check_capture(tl_counter_capture sent, bool is_big, const char *hex)
{
    tl_auto_buffer out = {.big_endian = is_big};
    tl_counter_capture got;
    tl_counter_value value;
    tl_counter_capture_encode(&out, &sent, &(tl_counter_value){1, 2}, 1);
    assert_hex(&out, hex);

    tl_packet packet = packet_in(&out);
    cr_assert_null(tl_counter_capture_decode(packet, &got));
    cr_assert(got.timestamp == sent.timestamp && got.object == sent.object);
    cr_assert(tl_counter_capture_next(&got, &value) && value.uid == 1 && value.value == 2);
    packet.body.left--;
    cr_assert(tl_counter_capture_decode(packet, &got));
}

Test(codecs, captures_have_their_layout)
{
    check_capture((tl_counter_capture){TL_PACKET_PERIODIC_CAPTURE, 9}, false,
                  "0000000c 0e000000 0900000000000000 0100 02000000");
    check_capture((tl_counter_capture){TL_PACKET_PERIODIC_CAPTURE, 9}, true,
                  "0c000000 0000000e 0000000000000009 0001 00000002");
    check_capture((tl_counter_capture){TL_PACKET_JOB_CAPTURE_BEFORE, 9, 7}, false,
                  "0000080c 16000000 0900000000000000 0700000000000000 0100 02000000");
    check_capture((tl_counter_capture){TL_PACKET_JOB_CAPTURE_AFTER, 9, 7}, true,
                  "0c090000 00000016 0000000000000009 0000000000000007 0001 00000002");
}

Test(codecs, timeline_messages_have_their_sizes_and_survive_a_round_trip)
{
    const tl_message messages[] = {
        {TL_MESSAGE_LABEL, 1, .label = TEXT("four")},
        {TL_MESSAGE_ENTITY, 2},
        {TL_MESSAGE_EVENT_CLASS, 3, .class_name = 4},
        {TL_MESSAGE_RELATIONSHIP, 5, .relationship = {TL_RELATION_LABEL, 6, 7, 8}},
        {TL_MESSAGE_EVENT, 9, .event = {10, 11}},
    };
    const size_t sizes[] = {24, 12, 20, 40, 24};

    for (size_t i = 0; i < 2 * G_N_ELEMENTS(messages); i++) {
        tl_auto_buffer out = {.big_endian = i % 2}, again = out;
        tl_message got;
        tl_message_encode(&out, &messages[i / 2]);
        assert_equal(out.size, sizes[i / 2]);

        tl_reader in = {out.data, out.size, out.big_endian};
        cr_assert_null(tl_message_decode(&in, 4, &got));
        tl_message_encode(&again, &got);
        assert_bytes(tl_reader_of(again.data, again.size), out.data, out.size);
        cr_assert(tl_message_decode(&(tl_reader){out.data, out.size - 4, out.big_endian}, 4, &got));
    }
}

Test(codecs, an_event_may_have_a_thread_id_of_eight_bytes)
{
    tl_auto_buffer bytes = {0};
    tl_message got;
    put_hex(&bytes, "04000000 0100000000000000 0000000002000000 0300000000000000");
    cr_assert_null(tl_message_decode(&(tl_reader){bytes.data, bytes.size}, 8, &got));
    cr_assert(got.event.thread == UINT64_C(2) << 32 && got.guid == 3);
}

Test(codecs, the_message_directory_is_sent_in_443_bytes_and_read_in_447_too)
{
    for (int is_big = 0; is_big < 2; is_big++) {
        tl_auto_buffer out = {.big_endian = is_big};
        tl_message_directory_encode(&out);
        assert_equal(packet_in(&out).body.left, 443);
        tl_put_u32(&out, 0);

        for (size_t size = 443; size <= 447; size += 4) {
            tl_message_directory got;
            cr_assert_null(
                tl_message_directory_decode((tl_reader){out.data + 8, size, is_big}, &got));
            assert_equal(got.n_declarations, 5);
            assert_same_text(got.declarations[3].argument_types, TEXT("Ipppp"));
            assert_same_text(got.declarations[4].argument_names,
                             TEXT("timestamp,threadId,eventGuid"));
        }
    }
}

Test(codecs, the_well_known_set_has_the_guids_of_arm_nn)
{
    const uint64_t guids[] = {0x909d3eebf6bfcd62, 0xc5031b33ccac0e68, 0xc135b893a52252f6,
                              0x96e857c526d091b7, 0xfd94d6a03f278213, 0x8192f722ec25eca4,
                              0xebab89e049576b4c, 0xccdad13e4a72da0d, 0xd9f0b6a9af97c96e,
                              0xea0290c68091f947, 0xda5964ee8508c01b, 0xd0893523889c4742,
                              0x8d2ac15ccaa455b3, 0xd9d7a6fe9f9c626d, 0xee499457a86532ef,
                              0xa9ab7c9a29ac3388, 0x960c28b8cccdcd90};

    for (int is_big = 0; is_big < 2; is_big++) {
        tl_auto_buffer out = {.big_endian = is_big};
        tl_known_labels_encode(&out);
        tl_reader body = packet_in(&out).body;
        assert_equal(body.left, 452);
        for (size_t i = 0; i < G_N_ELEMENTS(guids); i++) {
            tl_message got;
            cr_assert_null(tl_message_decode(&body, 4, &got));
            assert_equal(got.guid, guids[i]);
        }
    }
}
