#include "capture/tap_decoder.h"

#include "common/stack.h"

void tl_event_decoder_clear(tl_event_decoder *decoder)
{
    for (size_t i = 0; i < TL_EVENT_COLUMN_COUNT; i++)
        tl_buffer_clear(&decoder->scratch[i]);
    tl_buffer_clear(&decoder->opening);
}

static uint32_t read_below(tl_reader *in, uint32_t limit)
{
    uint64_t value = tl_read_varint(in);
    in->failed |= value >= limit;
    return in->failed ? 0 : (uint32_t)value;
}

static void reopen(tl_event_decoder *self, tl_event event)
{
    tl_put_bytes(&self->opening, &event, sizeof event);
}

static void read_opening(tl_event_decoder *self, tl_reader *in)
{
    self->opening.size = 0;
    if (tl_read_u8(in)) {
        int64_t start = tl_wrapping_subtract(self->time, tl_read_zigzag(in));
        reopen(self, (tl_event){.type = TL_EVENT_STEP_BEGIN, .time = start});
        reopen(self, (tl_event){.type = TL_EVENT_STEP_NUMBER, .integer = tl_read_zigzag(in)});
    }
    for (uint32_t depth = read_below(in, TL_MAX_DEPTH + 1); depth > 0; depth--) {
        tl_event begin = {.time = tl_wrapping_subtract(self->time, tl_read_zigzag(in))};
        begin.kind = (uint16_t)read_below(in, TL_KIND_COUNT);
        begin.name = read_below(in, self->catalog->names->len);
        begin.type = begin.kind == TL_KIND_LOST ? TL_EVENT_LOST_BEGIN : TL_EVENT_BEGIN;
        reopen(self, begin);
    }
}

bool tl_event_decoder_start(tl_event_decoder *decoder, const tl_block *block, tl_reader payload)
{
    decoder->time = block->first_time;
    decoder->track = read_below(&payload, decoder->catalog->tracks->len);
    read_opening(decoder, &payload);
    for (size_t i = 0; i < TL_EVENT_COLUMN_COUNT; i++)
        decoder->columns[i] = tl_column_read(&payload, decoder->zstd, &decoder->scratch[i]);

    decoder->failed = payload.failed || decoder->opening.failed;
    return !decoder->failed;
}

static inline int64_t read_time(int64_t before, tl_reader *low, tl_reader *high)
{
    uint64_t step = tl_read_u8(low);
    if (step >= 0x80)
        step = (step & 0x7F) | tl_read_varint(high) << 7;
    return tl_wrapping_add(before, (int64_t)step);
}

static void read_arg_value(tl_reader *values, tl_event *arg)
{
    if (arg->kind == TL_VALUE_INT) {
        arg->integer = tl_read_zigzag(values);
    } else if (arg->kind == TL_VALUE_UINT) {
        arg->bits = tl_read_varint(values);
    } else if (arg->kind == TL_VALUE_DOUBLE) {
        arg->bits = tl_read_u64(values);
    } else {
        size_t size = values->left > 0 ? strnlen((const char *)values->next, values->left) : 0;
        arg->text = (const char *)tl_read_bytes(values, size + 1);
    }
}

/* All but the time of an event whose code is its type. */
static tl_event decode_rare_event(tl_event_decoder *self, tl_reader *codes, uint64_t type)
{
    tl_reader *values = &self->columns[TL_COLUMN_VALUES];
    tl_event event = {.type = (uint16_t)type};

    codes->failed |= type >= TL_EVENT_TYPE_COUNT;
    if (type == TL_EVENT_BEGIN || type == TL_EVENT_ARG) {
        uint32_t n_kinds = type == TL_EVENT_ARG ? TL_VALUE_TYPE_COUNT : TL_KIND_COUNT;
        event.kind = (uint16_t)read_below(codes, n_kinds);
        event.name = read_below(codes, self->catalog->names->len);
    }

    if (type == TL_EVENT_ARG)
        read_arg_value(values, &event);
    else if (type == TL_EVENT_DETACH || type == TL_EVENT_ASYNC_END)
        event.async = (uint32_t)tl_read_varint(values);
    else if (type == TL_EVENT_STEP_NUMBER || type == TL_EVENT_LOSS || type == TL_EVENT_WAIT)
        event.integer = tl_read_zigzag(values);
    return event;
}

size_t tl_event_decoder_next(tl_event_decoder *decoder, tl_event *events, size_t capacity)
{
    /* Copies, so that the compiler can keep them in registers. */
    tl_reader codes = decoder->columns[TL_COLUMN_CODES];
    tl_reader low = decoder->columns[TL_COLUMN_TIME_LOW];
    tl_reader high = decoder->columns[TL_COLUMN_TIME_HIGH];
    const uint64_t code_limit = TL_FIRST_NAME_CODE + (uint64_t)decoder->catalog->names->len;
    int64_t time = decoder->time;
    size_t count = 0;

    for (; count < capacity && codes.left > 0 && !codes.failed; count++) {
        uint64_t code = tl_read_varint(&codes);
        if (tl_unlikely(code - 1 < TL_FIRST_NAME_CODE - 1)) {
            tl_reader rest = codes;
            events[count] = decode_rare_event(decoder, &rest, code);
            codes = rest;
            if (tl_event_has_time(&events[count]))
                events[count].time = time = read_time(time, &low, &high);
            continue;
        }

        codes.failed |= code >= code_limit;
        time = read_time(time, &low, &high);
        events[count] = (tl_event){.time = time,
                                   .name = (uint32_t)(code - TL_FIRST_NAME_CODE) * (code != 0),
                                   .type = code != 0};
    }

    decoder->columns[TL_COLUMN_CODES] = codes;
    decoder->columns[TL_COLUMN_TIME_LOW] = low;
    decoder->columns[TL_COLUMN_TIME_HIGH] = high;
    decoder->time = time;
    for (size_t i = 0; i < TL_EVENT_COLUMN_COUNT; i++)
        decoder->failed |= decoder->columns[i].failed;
    return decoder->failed ? 0 : count;
}
