#include "daemon/step_window.h"

#include "tests/support/check.h"

#include <fcntl.h>
#include <unistd.h>

#define ADD(window, track, ...)                                                                    \
    step_window_add(window, &(tl_batch){track, (tl_event[]){__VA_ARGS__},                          \
                                        sizeof((tl_event[]){__VA_ARGS__}) / sizeof(tl_event)})
#define EVENT(what, value)                                                                         \
    {                                                                                              \
        .type = TL_EVENT_##what, .integer = (value)                                                \
    }

Test(step_window, tells_of_loss_that_may_lie_in_the_window_and_of_none_after_it)
{
    tl_catalog *catalog = tl_catalog_new();
    tl_catalog_add(catalog->processes, &(tl_process)TL__PROCESS__INIT);
    for (int i = 0; i < 3; i++)
        tl_catalog_add(catalog->tracks, &(tl_track)TL__TRACK__INIT);

    int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    int64_t start = INT64_MAX;
    tl_tap_writer *writer = tl_tap_writer_new(fd, &(tl_header)TL__HEADER__INIT);
    tl_tap_input *input = tl_tap_input_new(writer, catalog);
    step_window *window = step_window_new(1, &start, input);

    ADD(window, 0, EVENT(STEP_BEGIN, 100), EVENT(STEP_NUMBER, 0), EVENT(STEP_END, 200),
        EVENT(BEGIN, 300), EVENT(LOSS, 100));
    ADD(window, 1, EVENT(BEGIN, 50), EVENT(LOSS, 10));
    ADD(window, 2, EVENT(LOSS, 1));
    tl_tap_input_close(input, step_window_close(window));
    assert_equal(tl_tap_writer_lost_events(writer), 11);

    tl_tap_writer_free(writer);
    tl_catalog_free(catalog);
    close(fd);
}
