#include "capture/tap_samples.h"

enum {
    MAX_SAMPLES = 1 << 20
};

void tl_samples_encode(tl_buffer *out, ZSTD_CCtx *zstd, const GArray *samples)
{
    const tl_sample *all = (const tl_sample *)samples->data;
    tl_block block = {TL_BLOCK_SAMPLES, 0, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < samples->len; i++) {
        block.first_time = TL_MIN(block.first_time, all[i].time);
        block.last_time = TL_MAX(block.last_time, all[i].time);
    }

    tl_auto_buffer counters = {0}, times = {0}, values = {0};
    int64_t time = block.first_time;
    for (size_t i = 0; i < samples->len; time = all[i++].time) {
        tl_put_varint(&counters, all[i].counter);
        tl_put_zigzag(&times, all[i].time - time);
        tl_put_zigzag(&values, all[i].value.integer);
    }

    size_t mark = tl_block_begin(out);
    const tl_buffer *columns[] = {&counters, &times, &values};
    for (size_t i = 0; i < TL_COUNT(columns); i++) {
        tl_column_put(out, zstd, columns[i]->data, columns[i]->size, TL_COLUMN_REPEATS);
        out->failed |= columns[i]->failed;
    }
    tl_block_end(out, mark, block);
}

bool tl_samples_decode(const tl_block *block, tl_reader payload, ZSTD_DCtx *zstd,
                       uint32_t n_counters, GArray *samples)
{
    tl_auto_buffer counter_bytes = {0}, time_bytes = {0}, value_bytes = {0};
    tl_reader counters = tl_column_read(&payload, zstd, &counter_bytes);
    tl_reader times = tl_column_read(&payload, zstd, &time_bytes);
    tl_reader values = tl_column_read(&payload, zstd, &value_bytes);

    g_array_set_size(samples, 0);
    for (int64_t time = block->first_time; counters.left > 0;) {
        uint64_t counter = tl_read_varint(&counters);
        time += tl_read_zigzag(&times);
        tl_sample sample = {time, {.integer = tl_read_zigzag(&values)}, (uint32_t)counter};
        if (counters.failed || times.failed || values.failed || counter >= n_counters ||
            samples->len == MAX_SAMPLES)
            return false;
        g_array_append_val(samples, sample);
    }
    return !payload.failed;
}
