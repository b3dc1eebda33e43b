/* The same trace, as editors and scripts save it. */
#include "tests/json/imported.h"

SANDBOXED_SUITE(json_resaved);

static char *describe_all(tl_source *source)
{
    g_autofree char *events = describe(source);
    g_autoptr(json_t) origin = json_loads(source->header->origin, 0, NULL);
    json_object_del(origin, "uncompressed_bytes");
    g_autofree char *counts = json_dumps(origin, JSON_SORT_KEYS);

    cr_assert(!source->damage, "%s", source->damage);
    return g_strdup_printf("%s %s %" PRId64 " %d %u\n%s", source->header->format, counts,
                           source->header->start_wall_ns,
                           tl_catalog_process(source->catalog, 0)->rank,
                           source->catalog->devices->len, events);
}

static void assert_file_gives(const char *path, const char *expected, const char *how)
{
    g_autoptr(tl_source) source = open_trace(path);
    g_autofree char *actual = describe_all(source);
    cr_assert(strcmp(actual, expected) == 0, "it differs when saved with %s", how);
    remove(path);
}

static void assert_text_gives(const char *text, const char *expected, const char *how)
{
    write_bytes("resaved", text, strlen(text));
    assert_file_gives("resaved", expected, how);
}

static void assert_same_when_resaved(const char *text)
{
    size_t size = strlen(text);
    g_autoptr(tl_source) original = try_bytes(text, size, NULL);
    g_autofree char *expected = describe_all(original);

    g_autofree char *marked = g_strconcat("\xEF\xBB\xBF \n", text, "\n\n", NULL);
    assert_text_gives(marked, expected, "a byte-order mark");

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autofree char *windows = g_strjoinv("\r\n", lines);
    assert_text_gives(windows, expected, "CRLF");

    g_autoptr(json_t) tree = json_loads(text, 0, NULL);
    const size_t styles[] = {JSON_COMPACT, JSON_INDENT(4) | JSON_SORT_KEYS,
                             JSON_ENSURE_ASCII | JSON_ESCAPE_SLASH};
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++) {
        g_autofree char *dumped = json_dumps(tree, styles[i]);
        assert_text_gives(dumped, expected, "another layout");
    }

    g_autoptr(GRegex) whole =
        g_regex_new("(\"(?:ts|dur|pid|tid|rank|correlation)\": *[1-9]\\d*),", G_REGEX_RAW, 0, NULL);
    g_autofree char *scientific = g_regex_replace(whole, text, -1, 0, "\\g<1>00.0E-2,", 0, NULL);
    cr_assert_gt(strlen(scientific), size);
    assert_text_gives(scientific, expected, "exponents");

    append_gzip_member("members", text, 1);
    append_gzip_member("members", text + 1, size / 2 - 1);
    append_gzip_member("members", "", 0);
    append_gzip_member("members", text + size / 2, size - size / 2);
    assert_file_gives("members", expected, "several gzip members");
}

Test(json_resaved, a_small_trace_gives_the_same_result)
{
    g_autofree char *text = with_quotes(kineto_sample);
    assert_same_when_resaved(text);
}

Test(json_resaved, a_real_trace_gives_the_same_result)
{
    g_autofree char *path = trace_path("kineto_a100_sync.json.gz");
    g_autoptr(GString) text = read_unpacked(path);
    assert_same_when_resaved(text->str);
}
