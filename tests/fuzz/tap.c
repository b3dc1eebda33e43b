/* The input is a .tap file. The mutator unpacks a block, changes it, and mends its checksums. */
#include "capture/tap_block.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/uses.h"

static ZSTD_DCtx *zstd;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    zstd = ZSTD_createDCtx();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(tl_source) source = scratch_open_bytes(bytes, size);
    if (source)
        use_source(source, size);
    return 0;
}

/* A changed column is stored unpacked. */
static bool copy_column(tl_buffer *out, tl_reader *in, GRand *random, mutation *mutate)
{
    const uint8_t *start = in->next;
    tl_auto_buffer scratch = {0}, changed = {0};
    tl_reader column = tl_column_read(in, zstd, &scratch);
    if (column.failed)
        return false;
    if (!random) {
        tl_put_bytes(out, start, (size_t)(in->next - start));
        return true;
    }

    mutate(&changed, column, random);
    tl_put_varint(out, changed.size);
    if (changed.size > 0)
        tl_put_varint(out, changed.size);
    tl_put_bytes(out, changed.data, changed.size);
    return true;
}

static bool copy_plain_column(tl_buffer *out, tl_reader *in, GRand *random)
{
    return copy_column(out, in, random, mutate_bytes);
}

static bool copy_message_column(tl_buffer *out, tl_reader *in, GRand *random)
{
    return copy_column(out, in, random, mutate_protobuf);
}

/* An event block starts with its track, then the step and the spans that are open. */
static size_t size_before_columns(tl_reader payload)
{
    tl_reader in = payload;
    tl_read_varint(&in);
    for (int n_numbers = tl_read_u8(&in) ? 2 : 0; n_numbers > 0; n_numbers--)
        tl_read_varint(&in);
    for (uint64_t n_numbers = 3 * tl_read_varint(&in); n_numbers > 0 && !in.failed; n_numbers--)
        tl_read_varint(&in);
    return payload.left - in.left;
}

static void mutate_payload(tl_buffer *out, uint16_t type, tl_reader payload, GRand *random)
{
    size_t opening_size = type == TL_BLOCK_EVENTS ? size_before_columns(payload) : 0;
    tl_reader columns = tl_reader_at(payload, opening_size);
    bool has_message = type != TL_BLOCK_EVENTS && type != TL_BLOCK_SAMPLES;

    if (opening_size > 0 && one_in(random, 5)) {
        mutate_bytes(out, tl_reader_of(payload.next, opening_size), random);
        put_rest(out, columns);
    } else if (one_in(random, 16)) {
        mutate_bytes(out, payload, random);
    } else {
        tl_put_bytes(out, payload.next, opening_size);
        mutate_parts(out, columns, random, has_message ? copy_message_column : copy_plain_column);
    }
}

static bool copy_block(tl_buffer *out, tl_reader *in, GRand *random)
{
    tl_block block;
    const uint8_t *header = tl_read_bytes(in, TL_BLOCK_HEADER_SIZE);
    if (!header || !tl_block_parse_header(header, &block))
        return false;
    tl_reader payload = tl_reader_of(tl_read_bytes(in, block.size), block.size);
    if (in->failed)
        return false;

    bool changes_header = random && one_in(random, 8);
    if (changes_header)
        LLVMFuzzerMutate((uint8_t *)&block, sizeof block, sizeof block);

    size_t mark = tl_block_begin(out);
    if (random && !changes_header)
        mutate_payload(out, block.type, payload, random);
    else
        put_rest(out, payload);
    tl_block_end(out, mark, block);
    return true;
}

static void mutate_file(tl_buffer *out, tl_reader in, GRand *random)
{
    tl_tap_put_signature(out);
    mutate_parts(out, tl_reader_at(in, MIN(in.left, TL_TAP_SIGNATURE_SIZE)), random, copy_block);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    return mutate_input(mutate_file, bytes, size, max_size, seed);
}
