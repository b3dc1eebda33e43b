/* Clocks that jump, in the program and in the daemon. */
#include "common/clock.h"
#include "tests/agent/puppeteer.h"
#include "tests/faults/probes.h"

#include <fcntl.h>
#include <unistd.h>

#define HOUR (3600 * TL_SECOND)

SANDBOXED_SUITE(clocks);

static void shift_clock(int64_t shift)
{
    int fd = open("clock_shift", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_equal(write(fd, &shift, sizeof shift), sizeof shift);
    close(fd);
}

static child *start_with_fake_clock(child *(*start)(void))
{
    shift_clock(0);
    g_autofree char *options =
        g_strconcat("verify_asan_link_order=0:", getenv("ASAN_OPTIONS"), NULL);
    setenv("ASAN_OPTIONS", options, true);
    setenv("LD_PRELOAD", BUILD_DIR "/tests/faults/libfake_clock.so", true);
    child *started = start();
    unsetenv("LD_PRELOAD");
    return started;
}

static void check_length(void *source, const tl_span *span)
{
    int64_t length = tl_span_duration(span);
    cr_assert_geq(length, 0);
    cr_assert(length < HOUR / 2 || strcmp(name_of(source, span), "across") == 0);
}

static char *caveats_after(child *recorder, uint64_t n_spans)
{
    json_decref(recorder_interrupt(recorder, "out.tap"));
    assert_equal(walk_capture("out.tap", check_length).spans, n_spans);
    return caveats_of("out.tap");
}

Test(clocks, a_step_back_and_an_hour_forward_are_noted_and_make_no_negative_span)
{
    sandbox_start_daemon();
    setenv("TAPLINE_CLOCK", "raw", true);
    g_autoptr(child) puppet = start_with_fake_clock(puppet_start);
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(puppet->pid));

    puppet_do(puppet, "spans before 5; begin across");
    shift_clock(-10 * TL_SECOND);
    puppet_do(puppet, "end; spans behind 5; begin across");
    shift_clock(HOUR);
    puppet_do(puppet, "end; spans ahead 5");

    g_autofree char *caveats = caveats_after(recorder, 17);
    assert_contains(caveats, "its clock stepped back");
    cr_assert(g_regex_match_simple("its clock jumped 3(600|5..) s ahead", caveats, 0, 0), "%s",
              caveats);
}

/* A suspend moves the processor's counter and the system's clock apart. */
Test(clocks, a_jump_of_the_machine_is_noted_in_the_capture_that_it_falls_in_and_no_other)
{
    if (tl_clock_choose() != TL_CLOCK_COUNTER)
        cr_skip_test("the kernel does not use the processor's counter");
    start_with_fake_clock(sandbox_start_daemon);
    g_autoptr(child) puppet = puppet_start();
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--pid", DECIMAL(puppet->pid));

    puppet_do(puppet, "begin across");
    shift_clock(HOUR);
    puppet_do(puppet, "end; spans after 5");
    g_autofree char *caveats = caveats_after(recorder, 6);
    assert_contains(caveats, "clocks jumped apart");

    g_autoptr(child) next = START_RECORDER("out.tap", "--force", "--pid", DECIMAL(puppet->pid));
    puppet_do(puppet, "spans later 5");
    g_autofree char *later_caveats = caveats_after(next, 5);
    assert_text(later_caveats, "");
}
