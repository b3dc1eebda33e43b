#include "tests/export/samples.h"

static const char *ascii_then(char text[static 160], const char *ending)
{
    text[0] = 'a';
    for (int byte = 1; byte < 128; byte++)
        text[byte] = (char)byte;
    g_strlcpy(text + 128, ending, 32);
    return text;
}

const char *odd_text(void)
{
    static char text[160];
    return ascii_then(text, "z\xFF\xFE");
}

const char *odd_text_made_valid(void)
{
    static char text[160];
    return ascii_then(text, "z\uFFFD\uFFFD");
}

void save_awkward_capture(const char *path)
{
    g_autoptr(script) made = script_new();
    const char *odd = odd_text();

    SCRIPT(made, script_thread(made, 10, 11, odd), BEGIN(0, "never ends"), ARG("early", 1),
           BEGIN(0, odd), TEXT_ARG(odd, odd), END(10), ARG("late", 2), BEGIN(20, "loses its end"),
           BEGIN(21, "=1+1"), END(22), EVENT(LOSS, 40), EVENT(LOST_END, 0), EVENT(WAIT, 7),
           EVENT(TRACK_END, 0));
    SCRIPT(made, script_thread(made, 10, 11, "heir"), STEP(100, 1), BEGIN(100, "outer twin"),
           BEGIN(100, "inner twin"), BEGIN_AS(TL_KIND_API, 110, "graph launch"),
           ARG("correlation", 1), END(120), END(130), END(130), BEGIN(140, "crosses a step"),
           STEP_END(150), END(160), BEGIN_AS(TL_KIND_ASYNC, 170, "request"), DETACH(1),
           BEGIN_AS(TL_KIND_ASYNC, 180, "request"), DETACH(2), ASYNC_END(190, 1),
           ASYNC_END(200, 2));
    SCRIPT(made, script_stream(made, 10, 1, 7), BEGIN_AS(TL_KIND_KERNEL, 125, "first"),
           ARG("correlation", 1), END(135), BEGIN_AS(TL_KIND_KERNEL, 135, "second"),
           ARG("correlation", 1), DETACH(3), BEGIN_AS(TL_KIND_KERNEL, 140, "beside it"),
           ASYNC_END(145, 3), END(150));
    script_sample(made, (tl_sample){50, {.integer = -4}, script_counter(made, 0, odd, false)});
    script_save(made, path, 0);
}

void assert_same_json(const char *const *argv, const char *const *other_argv, const char *key)
{
    g_autoptr(json_t) one = run_for_json(argv), other = run_for_json(other_argv);
    const size_t flags = JSON_ENCODE_ANY | JSON_INDENT(1);
    g_autofree char *text = json_dumps(key ? json_object_get(one, key) : one, flags);
    g_autofree char *other_text = json_dumps(key ? json_object_get(other, key) : other, flags);
    cr_assert(text && other_text, "there is no %s", key);

    size_t same = 0;
    while (text[same] && text[same] == other_text[same])
        same++;
    size_t from = same - MIN(same, 200);
    cr_assert(text[same] == other_text[same], "%s of %s:\n%.400s\n\nand of %s:\n%.400s", argv[1],
              argv[2], text + from, other_argv[2], other_text + from);
}
