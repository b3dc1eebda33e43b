#include "capture/tap_decoder.h"

#include "common/stack.h"

/* Far above what a writer makes, yet a few packed bytes cannot be many millions of events. */
enum {
    MAX_CODE_BYTES = 1 << 20
};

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
        int64_t start = self->time - tl_read_zigzag(in);
        reopen(self, (tl_event){.type = TL_EVENT_STEP_BEGIN, .time = start});
        reopen(self, (tl_event){.type = TL_EVENT_STEP_NUMBER, .integer = tl_read_zigzag(in)});
    }
    for (uint32_t depth = read_below(in, TL_MAX_DEPTH + 1); depth > 0; depth--) {
        tl_event begin = {.time = self->time - tl_read_zigzag(in)};
        begin.kind = (uint16_t)read_below(in, TL_KIND_COUNT);
        begin.name = read_below(in, self->catalog->names->len);
        begin.type = begin.kind == TL_KIND_LOST ? TL_EVENT_LOST_BEGIN : TL_EVENT_BEGIN;
        reopen(self, begin);
    }
}

bool tl_event_decoder_start(tl_event_decoder *decoder, const tl_block *block, tl_reader payload)
{
    decoder->time = block->first_time;
    decoder->guesses = (tl_guesses){0};
    decoder->track = read_below(&payload, decoder->catalog->tracks->len);
    read_opening(decoder, &payload);
    for (size_t i = 0; i < TL_EVENT_COLUMN_COUNT; i++)
        decoder->columns[i] = tl_column_read(&payload, decoder->zstd, &decoder->scratch[i]);

    decoder->failed = payload.failed || decoder->opening.failed ||
                      decoder->columns[TL_COLUMN_CODES].left > MAX_CODE_BYTES;
    return !decoder->failed;
}

static inline int64_t later_time(int64_t before, uint64_t step, tl_reader *high)
{
    if (step >= 0x80)
        step = (step & 0x7F) | tl_read_varint(high) << 7;
    return before + (int64_t)step;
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

/* For an end, or the begin of a host span. */
static inline void decode_span(uint32_t *guesses, uint32_t *context, uint32_t code, tl_event *ret)
{
    uint32_t is_begin = code != TL_EVENT_END;
    uint32_t name = tl_only_if(code == TL_CODE_GUESSED, guesses[*context]) |
                    tl_only_if(code > TL_CODE_GUESSED, code - TL_CODE_FIRST_NAME);

    *context = tl_guesses_learn(guesses, *context, is_begin, name);
    ret->name = name;
    ret->type = (uint16_t)is_begin;
    ret->kind = TL_KIND_HOST;
}

static bool is_span_code(uint32_t code)
{
    return code - 1 >= TL_CODE_GUESSED - 1;
}

static uint32_t code_limit(const tl_event_decoder *self)
{
    return TL_CODE_FIRST_NAME + self->catalog->names->len;
}

static void decode_event(tl_event_decoder *self, tl_event *ret)
{
    tl_reader *codes = &self->columns[TL_COLUMN_CODES], *values = &self->columns[TL_COLUMN_VALUES];
    uint32_t code = read_below(codes, code_limit(self));

    *ret = (tl_event){.type = (uint16_t)code};
    if (is_span_code(code)) {
        decode_span(self->guesses.names, &self->guesses.context, code, ret);
    } else if (tl_event_has_name(ret)) {
        ret->kind =
            (uint16_t)read_below(codes, code == TL_EVENT_ARG ? TL_VALUE_TYPE_COUNT : TL_KIND_COUNT);
        ret->name = read_below(codes, self->catalog->names->len);
    }
    codes->failed |= ret->type >= TL_EVENT_TYPE_COUNT;

    if (code == TL_EVENT_ARG)
        read_arg_value(values, ret);
    else if (code == TL_EVENT_DETACH || code == TL_EVENT_ASYNC_END)
        ret->async = (uint32_t)tl_read_varint(values);
    else if (code == TL_EVENT_STEP_NUMBER || code == TL_EVENT_LOSS || code == TL_EVENT_WAIT ||
             code == TL_EVENT_LEFT_OUT)
        ret->integer = tl_read_zigzag(values);

    if (tl_event_has_time(ret))
        ret->time = self->time =
            later_time(self->time, tl_read_u8(&self->columns[TL_COLUMN_TIME_LOW]),
                       &self->columns[TL_COLUMN_TIME_HIGH]);
}

/* The hot loop: does what decode_event() does for spans whose code is one byte. */
static size_t decode_spans(tl_event_decoder *self, tl_event *events, size_t capacity)
{
    tl_reader *codes = &self->columns[TL_COLUMN_CODES], *low = &self->columns[TL_COLUMN_TIME_LOW];
    const uint8_t *code = codes->next, *step = low->next;
    const size_t limit = TL_MIN(capacity, TL_MIN(codes->left, low->left));
    const uint32_t first_long_code = TL_MIN(0x80, code_limit(self));
    uint32_t context = self->guesses.context;
    int64_t time = self->time;
    size_t count = 0;

    for (; count < limit && code[count] < first_long_code && is_span_code(code[count]); count++) {
        time = later_time(time, step[count], &self->columns[TL_COLUMN_TIME_HIGH]);
        decode_span(self->guesses.names, &context, code[count], &events[count]);
        events[count].time = time;
    }

    tl_read_bytes(codes, count);
    tl_read_bytes(low, count);
    self->guesses.context = context;
    self->time = time;
    return count;
}

size_t tl_event_decoder_next(tl_event_decoder *decoder, tl_event *events, size_t capacity)
{
    const tl_reader *codes = &decoder->columns[TL_COLUMN_CODES];
    size_t count = 0;

    while (count < capacity && codes->left > 0 && !codes->failed) {
        size_t n_spans = decode_spans(decoder, events + count, capacity - count);
        if (n_spans == 0)
            decode_event(decoder, &events[count++]);
        count += n_spans;
    }

    for (size_t i = 0; i < TL_EVENT_COLUMN_COUNT; i++)
        decoder->failed |= decoder->columns[i].failed;
    return decoder->failed ? 0 : count;
}
