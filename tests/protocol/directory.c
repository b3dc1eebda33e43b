#include "protocol/directory.h"

#include "tests/protocol/wire.h"

enum {
    MOST = 5
};

static const char every_kind_of_record[] =
    "00000100 18000000 00000100 1c000000 00000100 20000000 0c000000 18000000 24000000"
    "02000100 08000000 04000000 64657600 04000200 08000000 04000000 73657400"
    "00000200 0c000000 14000000 10000000 48000000 04000000 63617400"
    "05000600 02000100 00000100 00000000 00000440"
    "20000000 28000000 30000000 02000000 61000000 02000000 64000000 02000000 75000000"
    "07000700 02000100 00000100 00000000 00000440"
    "20000000 28000000 30000000 02000000 62000000 02000000 64000000 02000000 75000000";

static void assert_same_counter(const tl_pipe_counter *a, const tl_pipe_counter *b)
{
    assert_equal(a->uid, b->uid);
    assert_equal(a->max_uid, b->max_uid);
    assert_equal(a->device, b->device);
    assert_equal(a->counter_set, b->counter_set);
    assert_equal(a->class, b->class);
    assert_equal(a->interpolation, b->interpolation);
    assert_equal(a->multiplier == b->multiplier, true);
    assert_same_text(a->name, b->name);
    assert_same_text(a->description, b->description);
    assert_same_text(a->units, b->units);
}

static void assert_decodes_to(tl_reader body, const tl_directory *sent)
{
    tl_auto_directory got;
    cr_assert_null(tl_directory_decode(body, &got));
    cr_assert(got.n_devices == sent->n_devices && got.n_sets == sent->n_sets &&
              got.n_categories == sent->n_categories && got.n_counters == sent->n_counters);

    for (size_t i = 0; i < sent->n_devices; i++) {
        const tl_pipe_device *device = tl_directory_device(&got, sent->devices[i].uid);
        assert_equal(device->cores, sent->devices[i].cores);
        assert_same_text(device->name, sent->devices[i].name);
    }
    for (size_t i = 0; i < sent->n_sets; i++) {
        const tl_pipe_counter_set *set = tl_directory_set(&got, sent->sets[i].uid);
        assert_equal(set->count, sent->sets[i].count);
        assert_same_text(set->name, sent->sets[i].name);
    }
    for (size_t i = 0; i < sent->n_categories; i++) {
        assert_equal(got.categories[i].n_counters, sent->categories[i].n_counters);
        assert_same_text(got.categories[i].name, sent->categories[i].name);
    }
    for (size_t i = 0; i < sent->n_counters; i++)
        assert_same_counter(&got.counters[i], &sent->counters[i]);
}

Test(directory, has_the_bytes_that_gatord_accepts)
{
    tl_pipe_counter counters[] = {
        {5, 6, 1, 2, TL_PIPE_ABSOLUTE, TL_PIPE_LINEAR, 2.5, TEXT("a"), TEXT("d"), TEXT("u")},
        {7, 7, 1, 2, TL_PIPE_ABSOLUTE, TL_PIPE_LINEAR, 2.5, TEXT("b"), TEXT("d"), TEXT("u")}};
    tl_directory sent = {&(tl_pipe_device){1, 2, TEXT("dev")},
                         &(tl_pipe_counter_set){2, 4, TEXT("set")},
                         &(tl_pipe_category){TEXT("cat"), 2},
                         counters,
                         1,
                         1,
                         1,
                         2};
    tl_auto_buffer expected = {0}, out = {0};

    put_hex(&expected, every_kind_of_record);
    tl_directory_encode(&out, &sent);
    assert_bytes(packet_in(&out).body, expected.data, expected.size);
    assert_decodes_to(packet_in(&out).body, &sent);
}

Test(directory, is_refused_with_the_reason)
{
    const struct {
        size_t offset;
        uint32_t value;
        const char *reason;
    } faults[] = {{4, 9999, "past its end"},       {96, 0x00040005, "reversed"},
                  {100, 0x00090002, "lacks"},      {100, 0x00010009, "lacks"},
                  {96, 0x00070005, "share a uid"}, {112, 0x7FF80000, "not a number"}};

    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        tl_auto_buffer body = {0};
        tl_auto_directory got;
        put_hex(&body, every_kind_of_record);
        tl_patch_u32(&body, faults[i].offset, faults[i].value);
        assert_contains(tl_directory_decode(tl_reader_of(body.data, body.size), &got),
                        faults[i].reason);
    }
}

static tl_text random_name(GRand *random)
{
    return (tl_text){&"abcdefghijklmnopqrstuvwxyz_0123456789"[below(random, 20)],
                     below(random, 10)};
}

static uint16_t small(GRand *random, size_t limit)
{
    return (uint16_t)below(random, limit);
}

Test(directory, any_survives_a_round_trip_field_by_field)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        tl_pipe_device devices[MOST];
        tl_pipe_counter_set sets[MOST];
        tl_pipe_category categories[MOST];
        tl_pipe_counter counters[MOST * MOST];
        tl_directory sent = {devices,
                             sets,
                             categories,
                             counters,
                             below(random, MOST),
                             below(random, MOST),
                             below(random, MOST)};

        for (size_t i = 0; i < MOST; i++) {
            devices[i] = (tl_pipe_device){(uint16_t)(sent.n_devices - i), small(random, 999),
                                          random_name(random)};
            sets[i] = (tl_pipe_counter_set){(uint16_t)(sent.n_sets - i), small(random, 999),
                                            random_name(random)};
            categories[i] = (tl_pipe_category){random_name(random), below(random, MOST)};
            sent.n_counters += i < sent.n_categories ? categories[i].n_counters : 0;
        }
        for (size_t i = 0; i < sent.n_counters; i++)
            counters[i] = (tl_pipe_counter){(uint16_t)(i * 300),
                                            (uint16_t)(i * 300 + small(random, 300)),
                                            small(random, sent.n_devices + 1),
                                            small(random, sent.n_sets + 1),
                                            small(random, 2),
                                            small(random, 2),
                                            g_rand_double(random),
                                            random_name(random),
                                            random_name(random),
                                            random_name(random)};

        tl_auto_buffer out = {.big_endian = round % 2};
        tl_directory_encode(&out, &sent);
        assert_decodes_to(packet_in(&out).body, &sent);
    }
}
