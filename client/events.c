/* The events that are too rare or too long for the inline path. */
#include "client/tapline.h"
#include "client/writer.h"
#include "common/event.h"

_Static_assert((int)TAPLINE_INT == TL_VALUE_INT && (int)TAPLINE_UINT == TL_VALUE_UINT &&
                   (int)TAPLINE_DOUBLE == TL_VALUE_DOUBLE && (int)TAPLINE_STRING == TL_VALUE_TEXT,
               "an argument's type goes into the ring as it is");

void tapline_annotate(tapline_arg arg)
{
    if (!tapline_recording() || (unsigned)arg.type > TL_VALUE_TEXT)
        return;

    tl_record record = {TL_RECORD_ARG, 2, {arg.key | (uint64_t)arg.type << 32, arg.value.u}};
    if (arg.type == TAPLINE_STRING) {
        record.n_words = 1;
        record.text = tl_text_shorten(arg.value.s, TL_RING_MAX_TEXT);
    }
    tl_write(TL_SPOILS_SPAN, &record);
}

void tapline_flops(uint64_t count)
{
    if (tapline_recording())
        tapline_annotate(tapline_uint(TAPLINE_NAME("flops"), count));
}

void tapline_bytes(uint64_t count)
{
    if (tapline_recording())
        tapline_annotate(tapline_uint(TAPLINE_NAME("bytes"), count));
}

static void annotate_all(const tapline_arg *args, size_t n_args)
{
    for (size_t i = 0; args && i < n_args; i++)
        tapline_annotate(args[i]);
}

void tapline_instant_with(tapline_name name, const tapline_arg *args, size_t n_args)
{
    if (!tapline_recording())
        return;
    tl_write(TL_OPENS_SPAN, &(tl_record){TL_RECORD_INSTANT, 1, {name}});
    annotate_all(args, n_args);
    tapline_end();
}

void tapline_instant(tapline_name name)
{
    tapline_instant_with(name, NULL, 0);
}

void tapline_trigger(const char *reason)
{
    if (!tapline_recording())
        return;
    tapline_arg why = tapline_string(TAPLINE_NAME(TL_TRIGGER_REASON), reason ? reason : "");
    tapline_instant_with(TAPLINE_NAME(TL_TRIGGER_NAME), &why, 1);
}

static tapline_async next_async_id(void)
{
    static _Atomic tapline_async last;
    tapline_async id;
    do
        id = atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
    while (id == 0);
    return id;
}

/* It begins as any span does, and is then taken off the thread's stack. */
tapline_async tapline_async_begin_with(tapline_name name, const tapline_arg *args, size_t n_args)
{
    if (!tapline_recording())
        return 0;
    if (!tl_write(TL_OPENS_SPAN, &(tl_record){TL_RECORD_ASYNC_BEGIN, 1, {name}})) {
        tapline_end();
        return 0;
    }

    annotate_all(args, n_args);
    tapline_async id = next_async_id();
    return tl_write(TL_CLOSES_SPAN, &(tl_record){TL_RECORD_DETACH, 1, {id}}) ? id : 0;
}

tapline_async tapline_async_begin(tapline_name name)
{
    return tapline_async_begin_with(name, NULL, 0);
}

void tapline_async_end(tapline_async span)
{
    if (span && tapline_recording())
        tl_write(TL_LOSES_EVENT, &(tl_record){TL_RECORD_ASYNC_END, 1, {span}});
}

void tapline_step_end(void)
{
    if (tapline_recording() && tl_writer_set_in_step(false))
        tl_write(TL_LOSES_EVENT, &(tl_record){TL_RECORD_STEP_END});
}

void tapline_step_begin(int64_t number)
{
    tapline_step_end();
    if (tapline_recording() &&
        tl_write(TL_LOSES_EVENT, &(tl_record){TL_RECORD_STEP_BEGIN, 1, {(uint64_t)number}}))
        tl_writer_set_in_step(true);
}
