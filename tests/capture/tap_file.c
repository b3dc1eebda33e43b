#include "capture/tap_block.h"
#include "tests/capture/describe.h"
#include "tests/capture/script.h"
#include "tests/support/recorder.h"

#include <zlib.h>

SANDBOXED_SUITE(tap_file);

static void write_file(const char *path, const char *bytes, size_t size)
{
    if (!g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
        cr_assert_fail("cannot write %s", path);
}

static GString *read_file(const char *path)
{
    g_autofree char *bytes = NULL;
    size_t size;
    cr_assert(g_file_get_contents(path, &bytes, &size, NULL));
    return g_string_new_len(bytes, (gssize)size);
}

Test(tap_file, gives_back_every_event_wherever_its_blocks_end)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        g_autoptr(script) made = script_random(seed, 200);
        script_save(made, "a.tap", seed % 5);
        g_autoptr(tl_source) read = open_source("a.tap");
        assert_same_lines(describe_events(read), describe_events(&made->source), DECIMAL(seed));
        cr_assert(read->ending && !read->damage);
    }
}

Test(tap_file, gives_back_tracks_that_fill_several_blocks)
{
    g_autoptr(script) made = script_random(1, 15000);
    script_save(made, "a.tap", 0);
    g_autoptr(tl_source) read = open_source("a.tap");
    assert_same_lines(describe_events(read), describe_events(&made->source), "events");
}

Test(tap_file, keeps_apart_inputs_that_number_their_definitions_alike)
{
    script *inputs[] = {script_random(1, 100), script_random(2, 300), script_random(3, 50)};
    inputs[1]->source.catalog->names->pdata[1] = "its own first name";
    scripts_save(inputs, G_N_ELEMENTS(inputs), "a.tap", 7);

    GPtrArray *expected = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++) {
        g_ptr_array_extend_and_steal(expected, describe_events(&inputs[i]->source));
        script_free(inputs[i]);
    }
    g_autoptr(tl_source) read = open_source("a.tap");
    assert_same_lines(describe_events(read), expected, "events");
}

Test(tap_file, keeps_times_from_the_least_to_the_greatest)
{
    g_autoptr(script) made = script_new();
    SCRIPT(made, script_thread(made, 1, 1, ""), BEGIN(INT64_MIN, "a"), BEGIN(-1, "b"), END(127),
           END(INT64_MAX));
    script_save(made, "a.tap", 0);
    g_autoptr(tl_source) read = open_source("a.tap");
    assert_same_lines(describe_events(read), describe_events(&made->source), "events");
}

Test(tap_file, says_so_when_a_clock_stepped_back)
{
    g_autoptr(script) made = script_new();
    SCRIPT(made, script_thread(made, 1, 1, ""), BEGIN(100, "a"), END(90));
    script_save(made, "a.tap", 0);

    g_autoptr(json_t) report = TAPLINE_JSON("report", "a.tap");
    assert_equal(int_at(row_named(report, "ops", "a"), "total_ns"), 0);
    g_autoptr(outcome) info = run_to_end(ARGV(TAPLINE, "info", "a.tap"));
    assert_contains(info->out, "its clock stepped back");
}

/* Returns how many lines it gave. */
static guint assert_prefix_or_error(const char *bytes, size_t size, const GPtrArray *whole)
{
    write_file("harmed.tap", bytes, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(tl_source) source = tl_source_open("harmed.tap", NULL, &error);
    if (!source) {
        assert_contains(error->message, "cannot read harmed.tap: ");
        return 0;
    }

    g_autoptr(GPtrArray) lines = describe_batches(source);
    assert_contains(source->damage, " at byte ");
    assert_equal(!source->ending && lines->len <= whole->len, true);
    for (guint i = 0; i < lines->len; i++)
        assert_text(lines->pdata[i], whole->pdata[i]);
    return lines->len;
}

static GPtrArray *save_small_capture(void)
{
    g_autoptr(script) made = script_random(7, 8);
    script_save(made, "a.tap", 3);
    g_autoptr(tl_source) source = open_source("a.tap");
    return describe_batches(source);
}

Test(tap_file, cut_at_any_byte_gives_what_came_before_and_says_it_is_incomplete)
{
    g_autoptr(GPtrArray) whole = save_small_capture();
    g_autoptr(GString) file = read_file("a.tap");
    guint most = 0;
    for (size_t size = 0; size < file->len; size++) {
        guint count = assert_prefix_or_error(file->str, size, whole);
        assert_equal(count >= most, true);
        most = count;
    }
    assert_equal(most, whole->len);
}

Test(tap_file, with_any_byte_changed_gives_what_came_before_and_says_it_is_incomplete)
{
    g_autoptr(GPtrArray) whole = save_small_capture();
    g_autoptr(GString) file = read_file("a.tap");
    uint8_t *bytes = (uint8_t *)file->str;
    for (size_t at = 0; at < file->len; at++) {
        bytes[at] ^= (uint8_t)(1 << at % 8);
        assert_prefix_or_error(file->str, file->len, whole);
        bytes[at] ^= (uint8_t)(1 << at % 8);
    }
}

static void save_with_signature(size_t offset, char value)
{
    g_ptr_array_unref(save_small_capture());
    g_autoptr(GString) file = read_file("a.tap");
    const unsigned checked = TL_TAP_SIGNATURE_SIZE - 4;

    file->str[offset] = value;
    uint32_t checksum = htole32((uint32_t)crc32(0, (uint8_t *)file->str, checked));
    memcpy(file->str + checked, &checksum, sizeof checksum);
    write_file("a.tap", file->str, file->len);
}

Test(tap_file, of_a_newer_version_or_with_an_unknown_required_feature_is_refused)
{
    save_with_signature(8, TL_TAP_VERSION + 1);
    assert_tapline(1, "newer tapline", "info", "a.tap");
    save_with_signature(12, 1);
    assert_tapline(1, "newer tapline", "info", "a.tap");
}

Test(tap_file, with_an_unknown_optional_feature_is_read)
{
    save_with_signature(16, 1);
    g_autoptr(json_t) info = TAPLINE_JSON("info", "a.tap");
    cr_assert(json_is_true(json_object_get(info, "complete")));
}

Test(tap_file, read_in_a_range_of_time_gives_what_a_whole_reading_does)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        g_autoptr(script) made = script_random(seed, 200);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        script_save(made, "a.tap", 1 + seed % 4);
        g_autoptr(tl_source) read = open_source("a.tap");

        for (int i = 0; i < 20; i++) {
            int64_t from = g_rand_int_range(random, 0, (int)script_end_time(made));
            tl_filter range = {from, from + (1 << g_rand_int_range(random, 4, 18))};
            g_autofree char *what =
                g_strdup_printf("seed %u, %" PRId64 " to %" PRId64, seed, range.from, range.until);
            assert_same_lines(describe_walk(read, &range, IN_FULL),
                              describe_walk(&made->source, &range, IN_FULL), what);
        }
    }
}

Test(tap_file, read_in_a_range_counts_the_loss_in_it_and_no_other)
{
    g_autoptr(script) made = script_new();
    uint32_t one = script_thread(made, 1, 1, ""), other = script_thread(made, 1, 2, "");
    SCRIPT(made, one, BEGIN(10, "a"), END(20));
    SCRIPT(made, one, EVENT(LOSS, 3), BEGIN(500, "a"), END(510));
    SCRIPT(made, other, BEGIN(30, "a"), END(40));
    SCRIPT(made, other, BEGIN(600, "a"), END(610));
    SCRIPT(made, other, EVENT(LOSS, 100), ASYNC_END(700, 1));
    script_save(made, "a.tap", 1);

    g_autoptr(tl_source) read = open_source("a.tap");
    read->filter = &(tl_filter){0, 100};
    assert_equal(tl_walk(read, &(tl_visitor){0}).lost_events, 3);
}

static void count_events(void *count, const tl_batch *batch)
{
    *(size_t *)count += batch->n_events;
}

Test(tap_file, read_in_a_short_range_is_mostly_skipped)
{
    g_autoptr(script) made = script_ticking(5);
    script_save(made, "a.tap", 1);

    g_autoptr(tl_source) read = open_source("a.tap");
    size_t n_events = 0;
    read->filter = &(tl_filter){500, 519};
    assert_equal(tl_walk(read, &(tl_visitor){.context = &n_events, .batch = count_events}).spans,
                 2);
    assert_equal(n_events, 4);
}

/* version1.tap holds this. Never write it again: it stands for the files that users have. */
static script *make_fixture(void)
{
    script *made = script_new();
    uint32_t host = script_thread(made, 40, 41, "main"), gpu = script_stream(made, 40, 0, 7);
    SCRIPT(made, host, STEP(1000, 3), BEGIN(1000, "forward"), TEXT_ARG("model", "tiny"),
           BEGIN_AS(TL_KIND_API, 1100, "launch"), ARG("correlation", -5), END(1300));
    SCRIPT(made, gpu, BEGIN_AS(TL_KIND_KERNEL, 1400, "gemm"), ARG("correlation", -5), END(901400));
    SCRIPT(made, host, BEGIN_AS(TL_KIND_ASYNC, 1500, "request"), DETACH(9), EVENT(WAIT, 40));
    for (int64_t time = 2000; time < 9000; time += 1000)
        SCRIPT(made, host, BEGIN(time, "relu"), END(time + 10), BEGIN(time + 20, "relu"),
               END(time + 40), BEGIN(time + 50, "relu"), END(time + 80));
    SCRIPT(made, host, END(9000), STEP_END(9000), ASYNC_END(9500, 9), BEGIN(9600, "lost"),
           EVENT(LOSS, 4), EVENT(LOST_END, 0), EVENT(LOST_BEGIN, 0), END(9700), BEGIN(9800, "cut"),
           EVENT(CUT, 0), BEGIN(9900, "open"), EVENT(TRACK_END, 0));
    script_sample(made,
                  (tl_sample){1200, {.integer = -3}, script_counter(made, 0, "depth", false)});
    script_sample(made, (tl_sample){1100, {.real = 0.5}, script_counter(made, 0, "load", true)});
    return made;
}

Test(tap_file, of_version_1_reads_as_it_did_when_it_was_written)
{
    const char *path = SOURCE_DIR "/tests/capture/version1.tap";
    g_autoptr(script) made = make_fixture();
    g_autoptr(tl_source) read = open_source(path);
    assert_same_lines(describe_events(read), describe_events(&made->source), path);

    g_autoptr(json_t) report = TAPLINE_JSON("report", path);
    assert_equal(count_of(report, "relu"), 21);
    assert_equal(int_at(row_named(report, "ops", "forward"), "self_ns"), 8000 - 200 - 7 * 60);
    assert_equal(total_in(path, "lost_events"), 5);
    assert_equal(total_in(path, "open_spans"), 1);
}
