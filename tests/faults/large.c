/* Past 4 GiB, where 32-bit sizes and offsets end. */
#include "capture/tap_block.h"
#include "tests/capture/script.h"
#include "tests/faults/probes.h"

#include <fcntl.h>
#include <unistd.h>

#define FOUR_GIB (INT64_C(4) << 30)

enum {
    NAME_SIZE = 4095,
    SPANS_A_BATCH = 1000,
    N_SPANS = 1100 * SPANS_A_BATCH,
    PIPE_SIZE = 1 << 20,
};

SANDBOXED_SUITE(large);

static void save_long_named_spans(const char *path)
{
    g_autofree char *name = g_strnfill(NAME_SIZE, 'x');
    g_autoptr(script) made = script_new();
    uint32_t thread = script_thread(made, 1, 1, "");
    tl_event events[2 * SPANS_A_BATCH], begin = BEGIN(0, name), end = END(0);

    for (int64_t time = 0; time < 2 * N_SPANS;) {
        for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
            events[i] = i % 2 ? end : begin;
            events[i].time = time++;
        }
        script_add(made, thread, events, G_N_ELEMENTS(events));
    }
    script_save(made, path, 0);
}

Test(large, an_export_of_over_4_gib_goes_down_a_pipe_whole_and_in_flat_memory)
{
    static char bytes[PIPE_SIZE];
    save_long_named_spans("a.tap");
    g_autoptr(child) export =
        child_start(ARGV(TAPLINE, "export", "a.tap", "--format", "chrome", "-o", "-"));
    fcntl(fileno(export->out), F_SETPIPE_SZ, PIPE_SIZE);

    int64_t size = 0, n_long_lines = 0, line_start = 0, early_kib = 0, late_kib = 0;
    for (ssize_t got; (got = read(fileno(export->out), bytes, sizeof bytes)) > 0; size += got) {
        for (char *at = bytes; (at = memchr(at, '\n', (size_t)(bytes + got - at))); at++) {
            n_long_lines += size + (at - bytes) - line_start > NAME_SIZE;
            line_start = size + (at - bytes);
        }
        if (!early_kib && size > FOUR_GIB / 16)
            early_kib = status_kib(export->pid, "VmHWM");
        if (!late_kib && size > FOUR_GIB)
            late_kib = status_kib(export->pid, "VmHWM");
    }
    assert_ends(export, 0, "");
    cr_assert_gt(size, FOUR_GIB);
    assert_equal(n_long_lines, N_SPANS);
    cr_assert(IS_SANITIZED || late_kib - early_kib < 4 << 10,
              "it grew from %" PRId64 " to %" PRId64 " KiB", early_kib, late_kib);
}

/* Puts holes between a file's header and the rest, as blocks that lie before the time 0. */
static void stretch(const char *from, const char *to)
{
    g_autofree char *bytes = NULL;
    size_t size;
    tl_block header;
    cr_assert(g_file_get_contents(from, &bytes, &size, NULL));
    cr_assert(tl_block_parse_header((uint8_t *)bytes + TL_TAP_SIGNATURE_SIZE, &header));
    size_t start = TL_TAP_SIGNATURE_SIZE + TL_BLOCK_HEADER_SIZE + header.size;

    tl_auto_buffer filler = {0};
    size_t mark = tl_block_begin(&filler);
    tl_buffer_element(&filler, PIPE_SIZE, 1);
    tl_block_end(&filler, mark, (tl_block){TL_BLOCK_SAMPLES, .first_time = -1, .last_time = -1});

    int fd = open(to, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    off_t offset = write(fd, bytes, start);
    for (; offset < FOUR_GIB; offset += (off_t)filler.size)
        assert_equal(pwrite(fd, filler.data, TL_BLOCK_HEADER_SIZE, offset), TL_BLOCK_HEADER_SIZE);
    assert_equal(pwrite(fd, bytes + start, size - start, offset), size - start);
    close(fd);
}

Test(large, blocks_that_lie_past_4_gib_are_found)
{
    g_autoptr(script) made = script_ticking(5);
    script_save(made, "small.tap", 1);
    stretch("small.tap", "large.tap");

    g_autoptr(tl_source) source = open_source("large.tap");
    source->from = 0;
    size_t n_events = 0;
    for (tl_batch batch; source->next(source, &batch);)
        n_events += batch.n_events;
    assert_equal(n_events, 2 * 100);
    cr_assert(source->ending, "%s", source->damage);
}
