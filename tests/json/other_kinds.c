#include "tests/json/imported.h"

SANDBOXED_SUITE(json_other_kinds);

#define BYTES(text) text, sizeof(text) - 1

Test(json_other_kinds, a_file_that_is_no_trace_is_told_for_what_it_is_gzipped_or_not)
{
    const struct {
        const char *bytes;
        size_t size;
        const char *message;
    } cases[] = {
        {BYTES(""), "it is empty"},
        {BYTES(" \r\n"), "it is blank"},
        {BYTES("PK\3\4\0\0"), "a zip archive"},
        {BYTES("\x28\xB5\x2F\xFD\0"), "zstd"},
        {BYTES("\xFF\xFE[\0]\0"), "UTF-16"},
        {BYTES("{\0}\0"), "UTF-16"},
        {BYTES("\0[\0]"), "UTF-16"},
        {BYTES("\x0A\x04\x40\x01\x50\x01\x0A\x02\x50\x01"), "a Perfetto protobuf trace"},
        {BYTES("<!doctype html>"), "HTML"},
        {BYTES("{\"name\": \"x\"}"), "JSON, but not a trace"},
        {BYTES("{\"traceEvents\": 1}"), "JSON, but not a trace"},
        {BYTES("[1, {\"name\": \"x\"}]"), "JSON, but not a trace"},
        {BYTES("{\"ph\": \"i\"}\n{\"ph\": \"i\"}\n"), "JSON Lines"},
        {BYTES("\nname,ts\n"),
         "not a tapline capture, a Chrome or PyTorch JSON trace, or an XSpace"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) plain = NULL, packed = NULL;
        cr_assert_null(try_bytes(cases[i].bytes, cases[i].size, &plain), "case %zu", i);
        assert_contains(plain->message, cases[i].message);

        remove("trace");
        append_gzip_member("trace", cases[i].bytes, cases[i].size);
        cr_assert_null(tl_source_open("trace", NULL, &packed));
        assert_text(packed->message, plain->message);
    }
}

Test(json_other_kinds, a_folder_is_told_for_one)
{
    g_autoptr(outcome) result = run_to_end(ARGV(TAPLINE, "report", "."));
    assert_equal(result->status, 1);
    assert_contains(result->err, "it is a folder");
}

/* A report walks its source more than once. */
static void assert_same_however_it_arrives(const char *path)
{
    g_autoptr(json_t) direct = TAPLINE_JSON("report", path);
    const char *scripts[] = {
        "cat \"$1\" | \"$0\" report --json /dev/stdin",
        "gzip -1 <\"$1\" | \"$0\" report --json /dev/stdin",
        "gzip -1 <\"$1\" >packed && \"$0\" report --json packed",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_autoptr(json_t) other = run_for_json(ARGV("sh", "-c", scripts[i], TAPLINE, path));
        cr_assert(json_equal(direct, other), "%s: %s", path, scripts[i]);
    }
}

Test(json_other_kinds, json_and_tap_may_be_gzipped_or_come_down_a_pipe)
{
    g_autofree char *text = with_quotes(kineto_sample);
    write_bytes("trace.json", text, strlen(text));
    g_autoptr(outcome) export =
        run_to_end(ARGV(TAPLINE, "export", "trace.json", "--format", "tap", "-o", "trace.tap"));
    cr_assert(export->status == 0, "%s", export->err);

    assert_same_however_it_arrives("trace.json");
    assert_same_however_it_arrives("trace.tap");
}

Test(json_other_kinds, an_xspace_may_be_gzipped_or_come_down_a_pipe)
{
    g_autofree char *path = trace_path("jax_mi300.xplane.pb");
    assert_same_however_it_arrives(path);
}

static uint64_t last_done, last_total;

static void on_progress(uint64_t done, uint64_t total)
{
    cr_assert_geq(done, last_done);
    last_done = done;
    last_total = total;
}

Test(json_other_kinds, importing_tells_its_progress_through_the_packed_file)
{
    g_autofree char *path = trace_path("kineto_2rank_nccl/rank0.json.gz");
    g_autoptr(tl_source) source = tl_source_open(path, on_progress, NULL);
    cr_assert(source);
    assert_equal(last_total, 124247);
    assert_equal(last_done, last_total);
}
