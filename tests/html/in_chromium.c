/* The traces that checks.mjs looks at in a browser. */
#include "tests/html/pages.h"
#include "tests/support/traces.h"

#include <sys/stat.h>
#include <unistd.h>

SANDBOXED_SUITE(page_in_chromium);

static void add_work(json_t *args, int64_t flops, int64_t bytes)
{
    json_object_update_new(
        args, json_pack("{sI sI}", "flops", (json_int_t)flops, "bytes", (json_int_t)bytes));
}

Test(page_in_chromium, sorts_searches_and_zooms)
{
    const int64_t lock_times[] = {100, 3100, 90}, epoch = INT64_C(1) << 52;
    g_autoptr(json_t) trace = json_array();
    int64_t at = epoch;

    for (int i = 0; i < 3; i++) {
        const int64_t lock = lock_times[i];
        trace_step(trace, epoch * 4 + i, at, 900 + lock);
        trace_span(trace, "forward", 1, at, 600 + lock);
        add_work(trace_span(trace, "aten::mm", 1, at + 100, 400), 1000000, 1000);
        trace_kernel(trace, "_ZN2ns4gemmEPfi", 7, at + 110, at + 120, 300);
        trace_span(trace, "lock", 1, at + 500, lock);
        trace_span(trace, "backward", 1, at + 600 + lock, 250);
        trace_sample(trace, "depth", at, i);
        at += 900 + lock;
    }
    trace_save(trace);
    make_page(TRACE, "--peak-tflops", "1", "--peak-gbs", "100");
    check_in_chromium("controls");
}

Test(page_in_chromium, shows_markup_in_names_as_text)
{
    /* checks.mjs has the same. */
    const char *names[] = {
        "</script><script>alert(1)</script>", "<!--<script>",
        "\"'><img src=x onerror=alert(2)>",   "&lt;b&gt; \\u003c ${alert(3)} `\xe2\x80\xa8",
        "@SCRIPT@ </style> ]]> -->",          "__proto__"};
    g_autoptr(json_t) trace = json_array();

    for (int step = 1; step <= 2; step++) {
        trace_step(trace, step, step * 10000, 6000 + step * 100);
        for (int i = 0; i < (int)G_N_ELEMENTS(names); i++) {
            const int64_t at = step * 10000 + i * 1000;
            add_work(trace_span(trace, names[i], 1, at, 900 + step), 1000 << i, 1000);
            trace_kernel(trace, names[i], 7, at + 10, at + 500, 100);
            trace_sample(trace, names[i], at, step);
        }
    }
    json_array_append_new(trace, json_pack("{ss ss si si s{ss}}", "ph", "M", "name", "thread_name",
                                           "pid", 9, "tid", 1, "args", "name", names[0]));
    trace_save(trace);
    assert_equal(rename(TRACE, names[2]), 0);
    make_page(names[2]);
    check_in_chromium("markup");
}

Test(page_in_chromium, shows_the_caveats_and_leaves_out_empty_sections)
{
    g_autoptr(json_t) trace = json_array();
    struct stat status;

    trace_span(trace, "kept", 1, 0, 100);
    trace_span(trace, "cut off", 1, 100, 100);
    trace_save(trace);
    cr_assert(stat(TRACE, &status) == 0 && truncate(TRACE, status.st_size - 20) == 0);
    make_page(TRACE);
    check_in_chromium("sparse");
}

Test(page_in_chromium, fits_a_real_trace_in_a_wide_and_a_narrow_window)
{
    g_autofree char *path = trace_path("kineto_a100_ddp.json.gz");
    make_page(path);
    check_in_chromium("a100");
}

/* As long as any that is kept, and each byte costs six. It lives until the next call. */
static const char *costly_name(char sort, int number)
{
    static char name[4001];
    memset(name, '<', sizeof name - 1);
    name[g_snprintf(name, 16, "%c%d", sort, number)] = ' ';
    return name;
}

/* Each list has names of its own, so that none is paid for by another. */
static json_t *costly_trace(void)
{
    enum {
        STEP = 1000000
    };
    json_t *trace = json_array();

    trace_sample(trace, "extreme", 0, -1.7e308);
    trace_sample(trace, "extreme", STEP, 1.7e308);
    for (int step = 0; step < 2; step++) {
        const int64_t start = step * STEP;
        trace_step(trace, step, start, STEP - step * 5); /* the slowest, and the median */
        for (int i = 0; i < 300; i++) {
            const int id = step * 300 + i;
            const int64_t at = start + i * 1000;
            add_work(trace_span(trace, costly_name('w', id), 1, at, 400 + i), 1000 + i, 1000);
            trace_kernel(trace, costly_name('k', id), i, at + 1, at + 2, 10);
            trace_span(trace, costly_name('t', id), 2 + i, at, 5000);
            trace_sample(trace, costly_name('c', i), at, id / 7.0);
        }
    }
    for (int depth = 0; depth < 4096; depth++)
        trace_span(trace, depth < 100 ? costly_name('d', depth) : "deep", 999, 2 * STEP + depth,
                   2 * (4096 - depth));
    for (int i = 0; i < 1999; i++) {
        trace_step(trace, 2 + i, (3 + i) * (int64_t)STEP, STEP - (i % 2 ? 1 : 10));
        trace_span(trace, "thread", 1000 + i, 0, 1);
    }
    return trace;
}

Test(page_in_chromium, stays_under_5_mb_and_says_what_it_left_out)
{
    g_autoptr(json_t) trace = costly_trace();
    struct stat status;

    trace_save(trace);
    make_page(TRACE);
    assert_equal(stat(PAGE, &status), 0);
    cr_assert(status.st_size > 3500 * 1000, "%jd bytes is no worst case", (intmax_t)status.st_size);
    cr_assert(status.st_size < 5000 * 1000, "it has %jd bytes", (intmax_t)status.st_size);
    check_in_chromium("crowded");
}
