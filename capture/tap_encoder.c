#include "capture/tap_encoder.h"

enum {
    SMALLEST_BUSY_BLOCK = 16 << 10
};

static uint32_t add_name(tl_name_map *names, uint32_t name)
{
    uint32_t stored = tl_catalog_intern(names->to, tl_text_of(tl_catalog_name(names->from, name)));
    g_array_set_size(names->known, names->from->names->len);
    g_array_index(names->known, uint32_t, name) = stored + 1;
    return stored;
}

static inline uint32_t map_name(tl_name_map *names, uint32_t name)
{
    uint32_t known = name < names->known->len ? g_array_index(names->known, uint32_t, name) : 0;
    return tl_likely(known) ? known - 1 : add_name(names, name);
}

static void start_block(tl_event_encoder *self, const tl_event *events, size_t count)
{
    size_t first = 0;
    while (first < count && !tl_event_has_time(&events[first]))
        first++;

    /* Events with no time, such as a loss, belong to the time before: a range must find them there.
     */
    if (first < count && (!self->has_time || (first == 0 && events[0].time > self->last_time)))
        self->last_time = events[first].time;
    self->has_time |= first < count;
    self->first_time = self->last_time;
    self->guesses = (tl_guesses){0};

    tl_buffer *out = &self->opening;
    tl_put_u8(out, self->in_step);
    if (self->in_step) {
        tl_put_zigzag(out, self->first_time - self->step_start);
        tl_put_zigzag(out, self->step_number);
    }
    tl_put_varint(out, tl_stack_size(&self->stack));
    for (size_t i = 0; i < tl_stack_size(&self->stack); i++) {
        const tl_frame *frame = &self->stack.frames[i];
        tl_put_zigzag(out, self->first_time - frame->start);
        tl_put_varint(out, frame->kind);
        tl_put_varint(out, frame->name);
    }
}

static void put_time(tl_event_encoder *self, int64_t time)
{
    self->n_backward_steps += time < self->last_time;
    time = TL_MAX(time, self->last_time);

    uint64_t step = (uint64_t)time - (uint64_t)self->last_time;
    self->last_time = time;
    self->has_time = true;
    tl_put_u8(&self->columns[TL_COLUMN_TIME_LOW], (uint8_t)(step < 0x80 ? step : step | 0x80));
    if (step >= 0x80)
        tl_put_varint(&self->columns[TL_COLUMN_TIME_HIGH], step >> 7);
}

static void put_arg_value(tl_buffer *values, const tl_event *arg)
{
    if (arg->kind == TL_VALUE_INT)
        tl_put_zigzag(values, arg->integer);
    else if (arg->kind == TL_VALUE_UINT)
        tl_put_varint(values, arg->bits);
    else if (arg->kind == TL_VALUE_DOUBLE)
        tl_put_u64(values, arg->bits);
    else
        tl_put_bytes(values, arg->text, strlen(arg->text) + 1);
}

/* For an end, or the begin of a host span. */
static inline uint8_t *store_span_code(uint8_t *out, uint32_t *guesses, uint32_t *context,
                                       uint32_t is_begin, uint32_t name)
{
    uint32_t code = TL_CODE_GUESSED + tl_only_if(name != guesses[*context], 1 + name);
    *context = tl_guesses_learn(guesses, *context, is_begin, name);
    return tl_store_varint(out, tl_only_if(is_begin, code)); /* an end's is 0 */
}

static void encode_event(tl_event_encoder *self, tl_name_map *names, const tl_event *event)
{
    tl_buffer *codes = &self->columns[TL_COLUMN_CODES], *values = &self->columns[TL_COLUMN_VALUES];
    bool has_name = tl_event_has_name(event);
    uint32_t name = has_name ? map_name(names, event->name) : 0;

    if (event->type == TL_EVENT_END ||
        (event->type == TL_EVENT_BEGIN && event->kind == TL_KIND_HOST)) {
        uint8_t code[TL_VARINT_MAX];
        uint8_t *end =
            store_span_code(code, self->guesses.names, &self->guesses.context, event->type, name);
        tl_put_bytes(codes, code, (size_t)(end - code));
    } else {
        tl_put_u8(codes, (uint8_t)event->type);
        if (has_name) {
            tl_put_u8(codes, (uint8_t)event->kind);
            tl_put_varint(codes, name);
        }
    }
    if (tl_event_has_time(event))
        put_time(self, event->time);

    switch ((tl_event_type)event->type) {
    case TL_EVENT_BEGIN:
        tl_stack_push(&self->stack, (tl_frame){self->last_time, name, event->kind});
        break;
    case TL_EVENT_LOST_BEGIN:
        tl_stack_push(&self->stack, (tl_frame){self->last_time, 0, TL_KIND_LOST});
        break;
    case TL_EVENT_END:
        tl_stack_pop(&self->stack);
        break;
    case TL_EVENT_LOST_END: {
        const tl_frame *frame = tl_stack_pop(&self->stack);
        self->n_lost += frame && frame->kind != TL_KIND_LOST;
        break;
    }
    case TL_EVENT_DETACH:
        tl_stack_pop(&self->stack);
        tl_put_varint(values, event->async);
        break;
    case TL_EVENT_ASYNC_END:
        self->flags |= TL_BLOCK_ENDS_DETACHED_SPAN;
        tl_put_varint(values, event->async);
        break;
    case TL_EVENT_STEP_BEGIN:
        self->in_step = true;
        self->step_start = self->last_time;
        break;
    case TL_EVENT_STEP_NUMBER:
        self->step_number = event->integer;
        tl_put_zigzag(values, event->integer);
        break;
    case TL_EVENT_STEP_END:
        self->in_step = false;
        break;
    case TL_EVENT_ARG:
        put_arg_value(values, event);
        break;
    case TL_EVENT_LOSS:
        self->n_lost += event->bits;
        tl_put_zigzag(values, event->integer);
        break;
    case TL_EVENT_WAIT:
    case TL_EVENT_LEFT_OUT:
        tl_put_zigzag(values, event->integer);
        break;
    case TL_EVENT_CUT:
    case TL_EVENT_TRACK_END:
        self->stack.depth = 0;
        self->in_step = false;
        break;
    case TL_EVENT_TYPE_COUNT:
        break;
    }
}

/* The hot loop: does what encode_event() does for begins and ends of host spans, with no branch to
 * tell them apart. It stops at any event that needs more, and returns how many it took. */
static __attribute__((noinline)) size_t
encode_spans(tl_event_encoder *self, const tl_name_map *names, const tl_event *events, size_t count)
{
    tl_buffer *columns = self->columns;
    uint8_t *code = tl_buffer_room(&columns[TL_COLUMN_CODES], count * TL_VARINT_MAX);
    uint8_t *low = tl_buffer_room(&columns[TL_COLUMN_TIME_LOW], count);
    uint8_t *high = tl_buffer_room(&columns[TL_COLUMN_TIME_HIGH], count * TL_VARINT_MAX);
    if (!code || !low || !high || self->stack.depth >= self->stack.capacity)
        return 0;

    const uint32_t *known = (const uint32_t *)names->known->data;
    const uint32_t n_known = names->known->len;
    tl_frame *frames = self->stack.frames;
    const uint64_t capacity = self->stack.capacity;
    uint64_t depth = self->stack.depth;
    int64_t last_time = self->last_time;
    uint32_t context = self->guesses.context;
    size_t taken = 0;

    for (; taken < count; taken++) {
        const uint32_t is_begin = events[taken].type;
        const int64_t time = events[taken].time;
        if (tl_unlikely((is_begin / 2 | events[taken].kind) || events[taken].name >= n_known))
            break;
        const uint32_t name = known[tl_only_if(is_begin, events[taken].name)] - 1;
        const uint64_t next_depth = depth + 2 * (uint64_t)is_begin - 1;
        if (tl_unlikely(name == UINT32_MAX || time < last_time || next_depth >= capacity))
            break;

        code = store_span_code(code, self->guesses.names, &context, is_begin, name);
        uint64_t step = (uint64_t)time - (uint64_t)last_time;
        low[taken] = (uint8_t)(step < 0x80 ? step : step | 0x80);
        if (step >= 0x80)
            high = tl_store_varint(high, step >> 7);

        /* An end writes just above the top, where it does no harm. */
        frames[depth].start = last_time = time;
        frames[depth].name = name;
        frames[depth].kind = TL_KIND_HOST;
        depth = next_depth;
    }

    self->guesses.context = context;
    columns[TL_COLUMN_CODES].size = (size_t)(code - columns[TL_COLUMN_CODES].data);
    columns[TL_COLUMN_TIME_LOW].size += taken;
    columns[TL_COLUMN_TIME_HIGH].size = (size_t)(high - columns[TL_COLUMN_TIME_HIGH].data);
    self->stack.depth = depth;
    self->last_time = last_time;
    return taken;
}

void tl_event_encoder_add(tl_event_encoder *encoder, tl_name_map *names, const tl_event *events,
                          size_t count)
{
    if (encoder->n_events == 0 && count > 0)
        start_block(encoder, events, count);
    encoder->n_events += count;
    map_name(names, 0); /* the name in an end */

    for (size_t i = 0; i < count;) {
        if (events[i].type <= TL_EVENT_BEGIN && encoder->has_time)
            i += encode_spans(encoder, names, events + i, count - i);
        if (i < count)
            encode_event(encoder, names, &events[i++]);
    }
}

size_t tl_event_encoder_size(const tl_event_encoder *encoder)
{
    size_t size = 0;
    for (size_t i = 0; i < TL_EVENT_COLUMN_COUNT; i++)
        size += encoder->columns[i].size;
    return size;
}

static void clear_block(tl_event_encoder *self)
{
    tl_buffer_clear(&self->opening);
    for (size_t i = 0; i < TL_EVENT_COLUMN_COUNT; i++)
        tl_buffer_clear(&self->columns[i]);
    self->n_events = 0;
    self->flags = 0;
}

/* Where events come fast and a code is a byte, the guesses have taken what repeats. */
static tl_column_style style_of(const tl_event_encoder *self, tl_event_column column)
{
    bool are_codes_plain =
        self->n_events >= SMALLEST_BUSY_BLOCK &&
        self->columns[TL_COLUMN_CODES].size - self->n_events < self->n_events / 16;
    return column == TL_COLUMN_TIME_LOW || (column == TL_COLUMN_CODES && are_codes_plain)
               ? TL_COLUMN_NOISY
               : TL_COLUMN_REPEATS;
}

void tl_event_encoder_finish(tl_event_encoder *encoder, uint32_t track, ZSTD_CCtx *zstd,
                             tl_buffer *out)
{
    size_t mark = tl_block_begin(out);
    tl_put_varint(out, track);
    tl_put_bytes(out, encoder->opening.data, encoder->opening.size);
    out->failed |= encoder->opening.failed;

    for (tl_event_column i = 0; i < TL_EVENT_COLUMN_COUNT; i++) {
        const tl_buffer *column = &encoder->columns[i];
        tl_column_put(out, zstd, column->data, column->size, style_of(encoder, i));
        out->failed |= column->failed;
    }
    tl_block_end(out, mark,
                 (tl_block){TL_BLOCK_EVENTS, 0, encoder->first_time, encoder->last_time,
                            .flags = encoder->flags});
    clear_block(encoder);
}

void tl_event_encoder_clear(tl_event_encoder *encoder)
{
    clear_block(encoder);
    tl_stack_clear(&encoder->stack);
}
