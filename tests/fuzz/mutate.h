/* Mutations that keep the lengths around them right. Blind ones seldom get past the first. */
#pragma once
#include "common/buffer.h"
#include "common/reader.h"

#include <glib.h>

/* Appends a changed copy of `in` to `out`. */
typedef void mutation(tl_buffer *out, tl_reader in, GRand *random);

mutation mutate_bytes;
mutation mutate_protobuf;

/* Takes one part from the front of `in`, and appends it to `out`: changed, or with no `random` as
 * it is. False, with nothing appended, if there is no whole part. */
typedef bool part_copier(tl_buffer *out, tl_reader *in, GRand *random);

/* For a run of parts: changes, drops or repeats one of them. */
void mutate_parts(tl_buffer *out, tl_reader in, GRand *random, part_copier *copy);

/* The body of an LLVMFuzzerCustomMutator(). Now and then it is blind, to break the lengths too. */
size_t mutate_input(mutation *mutate, uint8_t *bytes, size_t size, size_t max_size, unsigned seed);

static inline bool one_in(GRand *random, int count)
{
    return g_rand_int_range(random, 0, count) == 0;
}

static inline void put_rest(tl_buffer *out, tl_reader in)
{
    tl_put_bytes(out, in.next, in.left);
}
