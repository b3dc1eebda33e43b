/* Whole streams: real ones, cut anywhere, and damaged. */
#include "protocol/counters.h"
#include "protocol/directory.h"
#include "protocol/handshake.h"
#include "protocol/timeline.h"
#include "tests/protocol/wire.h"

static tl_problem recode_timeline(tl_reader body, tl_buffer *out)
{
    size_t mark = tl_packet_begin(out, TL_PACKET_TIMELINE);
    for (tl_message message; body.left > 0; tl_message_encode(out, &message)) {
        tl_problem problem = tl_message_decode(&body, TL_THREAD_ID_SIZE, &message);
        if (problem)
            return problem;
    }
    tl_packet_end(out, mark);
    return NULL;
}

static void recode_selection(tl_selection selection, tl_buffer *out)
{
    uint16_t uids[64];
    size_t count = 0;
    while (count < G_N_ELEMENTS(uids) && tl_selection_next(&selection, &uids[count]))
        count++;
    tl_selection_encode(out, &selection, uids, count);
}

static tl_problem recode_capture(tl_packet packet, tl_buffer *out)
{
    tl_counter_capture capture;
    tl_counter_value values[64];
    size_t count = 0;
    tl_problem problem = tl_counter_capture_decode(packet, &capture);
    while (count < G_N_ELEMENTS(values) && tl_counter_capture_next(&capture, &values[count]))
        count++;
    tl_counter_capture_encode(out, &capture, values, count);
    return problem;
}

/* Decodes a packet, and encodes what came of it. */
static tl_problem recode(tl_packet packet, tl_buffer *out)
{
    tl_auto_directory directory = {0};
    tl_message_directory messages;
    tl_metadata metadata;
    tl_problem problem = NULL;

    switch (packet.header) {
    case TL_PACKET_METADATA:
        problem = tl_metadata_decode(packet.body, &metadata);
        if (!problem)
            tl_metadata_encode(out, &metadata);
        return problem;
    case TL_PACKET_COUNTER_DIRECTORY:
        problem = tl_directory_decode(packet.body, &directory);
        if (!problem)
            tl_directory_encode(out, &directory);
        return problem;
    case TL_PACKET_MESSAGE_DIRECTORY:
        tl_message_directory_encode(out);
        return tl_message_directory_decode(packet.body, &messages);
    case TL_PACKET_TIMELINE:
        return recode_timeline(packet.body, out);
    case TL_PACKET_PERIODIC_CAPTURE:
        return recode_capture(packet, out);
    case TL_PACKET_PERIODIC_SELECTION:
        recode_selection(tl_selection_decode(packet), out);
        return NULL;
    default:
        return "a client does not send this";
    }
}

/* Feeds the framer pieces of random sizes. */
static tl_problem recode_stream(const tl_buffer *in, tl_buffer *out, GRand *random)
{
    __attribute__((cleanup(tl_framer_clear))) tl_framer framer = {0};
    tl_problem problem = NULL;

    for (size_t fed = 0, piece; fed < in->size && !problem; fed += piece) {
        piece = 1 + below(random, 1u << below(random, 10));
        piece = MIN(piece, in->size - fed);
        tl_put_bytes(&framer.bytes, in->data + fed, piece);
        for (tl_packet packet; !problem && tl_framer_next(&framer, &packet);)
            problem = recode(packet, out);
    }
    return problem ? problem : framer.problem;
}

Test(streams, those_of_arm_nn_are_encoded_to_the_same_bytes_by_way_of_the_other_order)
{
    const char *const names[] = {"handshake",  "slow_ack",        "counters",    "timeline",
                                 "reactivate", "seed_activation", "late_capture"};
    g_autofree char *folder = shared_file("data/armnn");
    g_autoptr(GRand) random = g_rand_new_with_seed(2);

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_strdup_printf("%s/%s.c2s.bin", folder, names[i]);
        g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
        tl_auto_buffer real = {0}, expected = {0}, big = {.big_endian = true}, little = {0};
        tl_put_bytes(&real, g_mapped_file_get_contents(file), g_mapped_file_get_length(file));

        /* Arm NN echoes "stop" as a period of 0, where we send the empty body. */
        for (tl_reader in = tl_reader_of(real.data, real.size); in.left > 0;) {
            uint32_t header = tl_read_u32(&in), size = tl_read_u32(&in);
            const uint8_t *body = tl_read_bytes(&in, size);
            size_t mark = tl_packet_begin(&expected, header);
            if (header != TL_PACKET_PERIODIC_SELECTION || size != 4 ||
                memcmp(body, "\0\0\0", 4) != 0)
                tl_put_bytes(&expected, body, size);
            tl_packet_end(&expected, mark);
        }
        cr_assert_null(recode_stream(&real, &big, random), "%s", names[i]);
        cr_assert_null(recode_stream(&big, &little, random), "%s", names[i]);
        assert_bytes(tl_reader_of(little.data, little.size), expected.data, expected.size);
    }
}

static void put_session(tl_buffer *out)
{
    tl_pipe_counter counter = {0, 3, 1, 1, .multiplier = 1, TEXT("n"), TEXT("d"), TEXT("u")};
    tl_metadata metadata;
    tl_metadata_init(&metadata);
    tl_metadata_encode(out, &metadata);
    tl_directory_encode(out,
                        &(tl_directory){&(tl_pipe_device){1, 4, TEXT("d")},
                                        &(tl_pipe_counter_set){1, 1, TEXT("s")},
                                        &(tl_pipe_category){TEXT("c"), 1}, &counter, 1, 1, 1, 1});
    tl_message_directory_encode(out);
    tl_known_labels_encode(out);
    tl_counter_capture_encode(out, &(tl_counter_capture){TL_PACKET_PERIODIC_CAPTURE},
                              &(tl_counter_value){0, 1}, 1);
}

Test(streams, damaged_ones_are_refused_or_read_as_something_sound)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int n_refused = 0;

    for (int round = 0; round < 5000; round++) {
        tl_auto_buffer in = {.big_endian = round % 2}, out = {0}, again = {0};
        put_session(&in);
        for (int i = 0; i <= round % 4; i++)
            in.data[below(random, in.size)] = (uint8_t)g_rand_int(random);

        if (recode_stream(&in, &out, random))
            n_refused++;
        else if (out.size > 0 && out.data[2] == 0) /* it still starts with metadata */
            assert_equal(recode_stream(&out, &again, random) == NULL, true);
    }
    cr_assert(n_refused > 500 && n_refused < 4500, "%d", n_refused);
}

Test(streams, the_framer_skips_a_sequence_number_and_refuses_an_endless_packet)
{
    tl_framer framer = {.knows_order = true};
    tl_packet packet;

    put_hex(&framer.bytes, "07000104 01000001 99999999 2a 00000200 ffffff7f");
    cr_assert(tl_framer_next(&framer, &packet));
    assert_equal(packet.header, TL_PACKET_TIMELINE);
    assert_bytes(packet.body, "*", 1);
    cr_assert_not(tl_framer_next(&framer, &packet));
    assert_contains(framer.problem, "16 MiB");
    tl_framer_clear(&framer);
}
