/* Recordings of real Arm NN, through the real daemon and command line. See armnn/README.md. */
#include "tests/daemon/mock_client.h"

#include <sys/socket.h>
#include <unistd.h>

#define DATA_DIR SOURCE_DIR "/tests/daemon/armnn/"

SANDBOXED_SUITE(armnn_replay);

static void send_in_pieces(mock *client, const char *bytes, size_t size, size_t piece)
{
    for (size_t at = 0; at < size; at += piece) {
        tl_put_bytes(&client->out, bytes + at, MIN(piece, size - at));
        mock_send(client);
    }
}

/* Each key of `expected` must have the same value in `actual`. */
static void assert_includes(const json_t *actual, json_t *expected, const char *recording)
{
    const char *key;
    json_t *value;
    json_object_foreach(expected, key, value)
    {
        cr_assert(json_equal(json_object_get(actual, key), value), "%s: %s differs: %s, not %s",
                  recording, key, json_dumps(actual, 0), json_dumps(expected, 0));
    }
}

static json_t *sum_up_steps(const json_t *report)
{
    json_int_t count = (json_int_t)length_at(report, "steps"), total = 0, least = 0, most = 0;
    for (json_int_t i = 0; i < count; i++) {
        const json_t *step = json_array_get(json_object_get(report, "steps"), (size_t)i);
        int64_t duration = int_at(step, "dur_ns");
        assert_equal(int_at(step, "number"), i);
        total += duration;
        least = i == 0 ? duration : MIN(least, duration);
        most = MAX(most, duration);
    }
    return json_pack("{sI sI sI sI}", "count", count, "total_ns", total, "min_ns", least, "max_ns",
                     most);
}

static void assert_matches(const json_t *report, json_t *expected, const char *recording)
{
    const char *name;
    json_t *row, *layers = json_object_get(expected, "layers");
    int64_t n_spans = 0, n_samples = 0;
    json_object_foreach(layers, name, row)
    {
        assert_includes(row_named(report, "ops", name), row, recording);
        n_spans += int_at(row, "count");
    }

    g_autoptr(json_t) steps = sum_up_steps(report);
    assert_includes(steps, json_object_get(expected, "steps"), recording);

    for (size_t i = 0; (row = json_array_get(json_object_get(expected, "counters"), i)); i++) {
        if (int_at(row, "samples") > 0)
            assert_includes(row_named(report, "counters", text_at(row, "name")), row, recording);
        n_samples += int_at(row, "samples");
    }

    g_autoptr(json_t) info = TAPLINE_JSON("info", MOCK_CAPTURE);
    assert_equal(int_at(info, "spans"), n_spans);
    assert_equal(int_at(info, "samples"), n_samples);
    assert_equal(int_at(info, "open_spans"), 0);
}

static json_t *replay(const char *recording, size_t piece)
{
    g_autofree char *path = g_strconcat(DATA_DIR, recording, ".bin", NULL), *bytes = NULL;
    size_t size;
    cr_assert(g_file_get_contents(path, &bytes, &size, NULL));
    tl_reader length = tl_reader_of(bytes + 4, 4);
    size_t first = TL_PACKET_HEADER_SIZE + tl_read_u32(&length);

    /* With the smallest buffer, the daemon never finds more than a few pieces together. */
    g_autoptr(mock) client = mock_connect(false);
    setsockopt(client->fd, SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int));
    send_in_pieces(client, bytes, first, piece);
    mock_expect(client, TL_PACKET_ACK);
    mock_obey(client, false);

    g_autoptr(child) recorder = mock_start_recorder(client);
    send_in_pieces(client, bytes + first, size - first, piece);
    return mock_finish_recorder(client, recorder);
}

static void replay_all(size_t piece)
{
    g_autoptr(json_t) all = json_load_file(DATA_DIR "expected.json", 0, NULL);
    assert_equal(json_object_size(all), 7);
    sandbox_start_daemon();

    const char *recording;
    json_t *expected;
    json_object_foreach(all, recording, expected)
    {
        g_autoptr(json_t) report = replay(recording, piece);
        assert_matches(report, expected, recording);
    }
}

Test(armnn_replay, every_recording_gives_its_expected_values)
{
    replay_all(1 << 20);
}

Test(armnn_replay, every_recording_gives_the_same_a_byte_at_a_time)
{
    replay_all(1);
}
