#include "tests/fuzz/mutate.h"

#include "capture/formats/protobuf.h"
#include "tests/fuzz/fuzz.h"

enum {
    MOST_GROWTH = 128
};

void mutate_bytes(tl_buffer *out, tl_reader in, GRand *random)
{
    (void)random;
    uint8_t *room = tl_buffer_room(out, in.left + MOST_GROWTH);
    require(room);
    if (in.left > 0)
        memcpy(room, in.next, in.left);
    out->size += LLVMFuzzerMutate(room, in.left, in.left + MOST_GROWTH);
}

void mutate_parts(tl_buffer *out, tl_reader in, GRand *random, part_copier *copy)
{
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(tl_reader));
    tl_auto_buffer ignored = {0};
    for (tl_reader at = in, rest = in; copy(&ignored, &rest, NULL); at = rest)
        g_array_append_val(starts, at);
    if (starts->len == 0) {
        mutate_bytes(out, in, random);
        return;
    }

    tl_reader chosen = g_array_index(starts, tl_reader, g_rand_int(random) % starts->len);
    tl_reader other = g_array_index(starts, tl_reader, g_rand_int(random) % starts->len);
    tl_put_bytes(out, in.next, in.left - chosen.left);
    if (one_in(random, 16))
        copy(out, &other, NULL);
    else
        copy(one_in(random, 16) ? &ignored : out, &chosen, random);
    put_rest(out, chosen);
}

static bool is_message(tl_reader in)
{
    tl_pb_field field = {0};
    while (tl_pb_next(&in, &field))
        continue;
    return !in.failed && !field.is_cut;
}

static uint64_t other_number(uint64_t number, GRand *random)
{
    uint64_t power = UINT64_C(1) << g_rand_int_range(random, 0, 64);
    const uint64_t choices[] = {number + 1, number - 1, number ^ power, power,
                                power - 1,  -power,     power % 61};
    return choices[g_rand_int(random) % G_N_ELEMENTS(choices)];
}

static void put_changed_field(tl_buffer *out, tl_pb_field field, GRand *random)
{
    unsigned number =
        one_in(random, 32) ? (unsigned)g_rand_int_range(random, 1, 16) : (unsigned)field.number;
    if (field.wire == TL_WIRE_VARINT) {
        tl_pb_uint(out, number, other_number(field.value, random));
    } else if (field.wire == TL_WIRE_BYTES) {
        bool descends = is_message(field.body) && !one_in(random, 16);
        size_t mark = tl_pb_begin(out, number);
        (descends ? mutate_protobuf : mutate_bytes)(out, field.body, random);
        tl_pb_end(out, mark);
    } else {
        tl_pb_fixed64(out, number, other_number(field.value, random));
    }
}

static bool copy_field(tl_buffer *out, tl_reader *in, GRand *random)
{
    const uint8_t *start = in->next;
    tl_pb_field field;
    if (!tl_pb_next(in, &field))
        return false;

    if (random)
        put_changed_field(out, field, random);
    else
        tl_put_bytes(out, start, (size_t)(in->next - start));
    return true;
}

void mutate_protobuf(tl_buffer *out, tl_reader in, GRand *random)
{
    mutate_parts(out, in, random, copy_field);
}

size_t mutate_input(mutation *mutate, uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    tl_auto_buffer changed = {0};
    if (!one_in(random, 8))
        mutate(&changed, tl_reader_of(bytes, size), random);
    if (changed.size == 0 || changed.size > max_size)
        return LLVMFuzzerMutate(bytes, size, max_size);

    memcpy(bytes, changed.data, changed.size);
    return changed.size;
}
