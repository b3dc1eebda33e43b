/* Both C and C++: each way of naming a span, in a program that knows only the public header. */
#include <tapline.h>

static inline __attribute__((always_inline)) void span_named(const char *text)
{
    TAPLINE_SPAN(text);
}

static void from_function(void)
{
    TAPLINE_SPAN(__func__);
}

int main(void)
{
    static char buffer[] = "buffer0";

    tapline_init();
    span_named("parameter0");
    span_named("parameter1");
    from_function();
    for (int i = 0; i < 2; i++, buffer[6]++) {
        TAPLINE_SPAN(buffer);
        TAPLINE_SPAN(i == 0 ? "choice0" : "choice1");
        TAPLINE_SPAN("literal");
    }

    tapline_arg size = tapline_uint(TAPLINE_NAME("bytes"), 3);
    tapline_async_end(tapline_async_begin_with(TAPLINE_NAME("async"), &size, 1));
    tapline_instant_with(TAPLINE_NAME("instant"), &size, 1);
    tapline_counter_add(tapline_counter_new("c", "n", "u", TAPLINE_DELTA), 4);
    return 0;
}
