/* Files that are built to do harm. Where that is time, the file is so large that a reader which is
 * not linear runs into the timeout. */
#include "capture/formats/export.h"
#include "capture/formats/protobuf.h"
#include "capture/formats/xspace.h"
#include "capture/tap_block.h"
#include "tests/capture/script.h"
#include "tests/json/imported.h"
#include "tests/xspace/builder.h"

SANDBOXED_SUITE(found_in_files);

static tl_totals totals_of(tl_source *source)
{
    return tl_walk(source, &(tl_visitor){0});
}

static tl_source *import_built(xspace *built)
{
    g_autoptr(GBytes) bytes = xspace_bytes(built);
    return tl_xspace_import(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL);
}

static json_t *export_json_argument(const char *text)
{
    g_autoptr(script) made = script_new();
    SCRIPT(made, script_thread(made, 1, 1, ""), BEGIN(0, "a"),
           {{.text = text}, {script_name(made, "key")}, TL_EVENT_ARG, TL_VALUE_JSON}, END(1));
    script_save(made, "in.tap", 0);
    json_decref(TAPLINE_JSON("export", "in.tap", "-o", "out.json", "--force"));

    g_autoptr(tl_source) again = open_source("out.json");
    cr_assert_null(again->damage, "%s", text);
    g_autoptr(json_t) trace = json_load_file("out.json", 0, NULL);
    const json_t *span = row_named(trace, "traceEvents", "a");
    cr_assert(span, "%s", text);
    return json_incref(json_object_get(json_object_get(span, "args"), "key"));
}

Test(found_in_files, an_argument_that_only_claims_to_be_json_is_exported_as_text)
{
    g_autofree char *opening = g_strnfill(198, '['), *closing = g_strnfill(198, ']');
    g_autofree char *deep = g_strconcat(opening, closing, NULL);
    for (const char *const *text =
             ARGV("", "[1,", "[1,]", "1},{", "{1:2}", "{\"a\"}", "[1}", "01", "nul", "\"a", "\"\\",
                  "\"\\x\"", "\"\\u12\"", "\"\n\"", deep);
         *text; text++) {
        g_autoptr(json_t) value = export_json_argument(*text);
        assert_text(json_string_value(value), *text);
    }

    for (const char *const *text =
             ARGV("[]", "{}", "null", " [ -1.5e3 , true ] ", "{\"a\" : [{}, \"\\u00e9\\\"\"]}");
         *text; text++) {
        g_autoptr(json_t) value = export_json_argument(*text);
        g_autoptr(json_t) expected = json_loads(*text, JSON_DECODE_ANY, NULL);
        cr_assert(json_equal(value, expected), "%s", *text);
    }
}

/* A file of a hundred spans on track 0 of the first of two processes, without its ending. */
static void put_unfinished_file(tl_buffer *out)
{
    g_autoptr(script) made = script_ticking(5);
    script_thread(made, 2, 2, "");
    script_save(made, "in.tap", 0);
    g_autoptr(GString) file = read_unpacked("in.tap");
    tl_reader ending_size =
        tl_reader_of(file->str + file->len - sizeof(uint32_t), sizeof(uint32_t));
    tl_put_bytes(out, file->str, file->len - TL_BLOCK_HEADER_SIZE - tl_read_u32(&ending_size));
}

/* Its last block has so many stray ends, and one more code. */
static tl_source *open_with_last_block(size_t n_ends, uint8_t last_code)
{
    g_autofree uint8_t *column = g_malloc0(n_ends + 1);
    column[n_ends] = last_code;

    tl_auto_buffer out = {0};
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    put_unfinished_file(&out);
    size_t mark = tl_block_begin(&out);
    tl_put_uint(&out, 0, 3); /* track 0, with nothing open */
    for (int i = 0; i < TL_EVENT_COLUMN_COUNT; i++)
        tl_column_put(&out, zstd, column, i <= TL_COLUMN_TIME_LOW ? n_ends + 1 : 0,
                      TL_COLUMN_REPEATS);
    tl_block_end(&out, mark, (tl_block){TL_BLOCK_EVENTS});
    ZSTD_freeCCtx(zstd);
    return try_bytes(out.data, out.size, NULL);
}

Test(found_in_files, a_block_that_unpacks_to_millions_of_events_is_damage)
{
    g_autoptr(tl_source) source = open_with_last_block(2 << 20, TL_EVENT_END);
    tl_totals totals = totals_of(source);
    assert_equal(totals.spans, 100);
    assert_equal(totals.cut_spans, 0);
    assert_contains(source->damage, "malformed block");
}

Test(found_in_files, a_block_that_is_malformed_halfway_reads_the_same_each_time)
{
    g_autoptr(tl_source) source = open_with_last_block(3000, TL_EVENT_TYPE_COUNT);
    tl_totals first = totals_of(source), second = totals_of(source);
    assert_equal(second.spans, 100);
    assert_equal(second.cut_spans, first.cut_spans);
    assert_contains(source->damage, "malformed block");
}

static tl_source *open_with_definitions(const void *packed, size_t size)
{
    tl_auto_buffer out = {0};
    put_unfinished_file(&out);
    size_t mark = tl_block_begin(&out);
    tl_column_put(&out, NULL, packed, size, TL_COLUMN_REPEATS); /* too short to be packed */
    tl_block_end(&out, mark, (tl_block){TL_BLOCK_DEFINITIONS});
    return try_bytes(out.data, out.size, NULL);
}

Test(found_in_files, a_definition_with_a_field_numbered_zero_is_damage)
{
    const uint8_t one_track[] = {0x1A, 3, 0x80, 0, 0}; /* the key is padded to two bytes */
    g_autoptr(tl_source) source = open_with_definitions(one_track, sizeof one_track);
    assert_equal(totals_of(source).spans, 100);
    assert_contains(source->damage, "malformed block");
}

Test(found_in_files, a_track_that_moves_to_another_process_is_damage)
{
    tl_track moved = TL__TRACK__INIT;
    moved.process = 1;
    Tl__Definitions definitions = TL__DEFINITIONS__INIT;
    definitions.tracks = (tl_track *[]){&moved};
    definitions.n_tracks = 1;
    g_autoptr(GBytes) packed = tl_message_pack(&definitions);

    g_autoptr(tl_source) source =
        open_with_definitions(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    assert_equal(totals_of(source).spans, 100);
    assert_equal(source->catalog->processes->len, 2);
    assert_equal(tl_catalog_track(source->catalog, 0)->process, 0);
    assert_contains(source->damage, "malformed block");
}

/* "bA" and "ab" are the same to GLib's hash of strings, and so is any run of them. */
Test(found_in_files, names_and_values_that_are_made_to_collide_are_read_in_linear_time)
{
    enum {
        BITS = 18
    };
    g_autoptr(GString) trace = g_string_new("[");
    for (int i = 0; i < 1 << BITS; i++) {
        char text[2 * BITS + 1];
        for (int bit = 0; bit < BITS; bit++)
            strcpy(text + 2 * bit, i >> bit & 1 ? "bA" : "ab"); // NOLINT(*insecureAPI.strcpy)
        g_string_append_printf(trace, "{'ph':'B','ts':%d,'name':'%s','args':{'v':'%s'}},", i, text,
                               text);
    }

    g_autoptr(tl_source) source = open_text(trace->str);
    assert_equal(totals_of(source).open_spans, 1 << BITS);
}

Test(found_in_files, ids_that_differ_only_in_their_upper_half_are_read_in_linear_time)
{
    enum {
        COUNT = 400000
    };
    g_autoptr(xspace) x = xspace_new();
    XPLANE(x, "/host:CPU");
    xspace_line(x, 1, "main", 0);
    for (int64_t i = 0; i < COUNT; i++)
        XEVENT(x, "op", i, 1, XINT("group_id", i << 32));

    g_autoptr(tl_source) source = import_built(x);
    assert_equal(totals_of(source).spans, COUNT);
}

static void assert_shortened(const char *text)
{
    assert_equal(strlen(text), 512);
}

Test(found_in_files, a_long_name_that_many_tracks_or_counters_share_is_shortened)
{
    g_autofree char *name = g_strnfill(10000, 'n');
    g_autofree char *trace = g_strdup_printf(
        "[{'ph':'M','name':'thread_name','args':{'name':'%s'}},{'ph':'X','ts':1,'dur':1},"
        "{'ph':'C','ts':1,'name':'%s','id':'%s','args':{'a':1,'b':2}}]",
        name, name, name);
    g_autoptr(tl_source) from_json = open_text(trace);
    assert_shortened(tl_catalog_track(from_json->catalog, 0)->name);
    assert_shortened(tl_catalog_counter(from_json->catalog, 1)->category);
    assert_shortened(tl_catalog_counter(from_json->catalog, 1)->counter_set);

    g_autoptr(xspace) x = xspace_new();
    XPLANE(x, name);
    xspace_line(x, 1, "main", 0);
    XEVENT(x, "TraceContext", 0, 9, XTEXT("graph_type", name));
    XEVENT(x, "op", 1, 1);
    g_autoptr(tl_source) from_xspace = import_built(x);
    g_autoptr(tl_index) index = tl_index_build(from_xspace);
    const tl_step *step = &g_array_index(tl_index_steps(index), tl_step, 0);
    assert_equal(strlen(tl_catalog_track(from_xspace->catalog, 0)->name), 512 + strlen(" main"));
    assert_equal(strlen(tl_catalog_name(from_xspace->catalog, step->name)), 512 + strlen(" 0"));
}

typedef enum {
    LONG_NAME,
    SHARED_TEXT,
    SHARED_NUMBERS,
    REFERRED_TEXT,
    N_WAYS_TO_SHARE,
} way_to_share;

Test(found_in_files, an_xspace_stops_where_it_has_repeated_far_more_than_it_holds)
{
    enum {
        N_EVENTS = 10000,
        N_NUMBERS = 1000
    };
    g_autofree char *text = g_strnfill(60000, 't');
    g_autofree xstat *numbers = g_new0(xstat, N_NUMBERS + 1);
    for (int i = 0; i < N_NUMBERS; i++)
        numbers[i] = (xstat)XINT("n", i);

    for (way_to_share way = 0; way < N_WAYS_TO_SHARE; way++) {
        g_autoptr(xspace) x = xspace_new();
        XPLANE(x, "/host:CPU");
        xspace_line(x, 1, "main", 0);
        if (way == SHARED_TEXT || way == SHARED_NUMBERS)
            xspace_share_stats(x, "op", way == SHARED_TEXT ? XSTATS(XTEXT("key", text)) : numbers);
        for (int i = 0; i < N_EVENTS; i++)
            xspace_event(x, way == LONG_NAME ? text : "op", i, 1,
                         way == REFERRED_TEXT ? XSTATS(XREF("key", text)) : XSTATS());

        g_autoptr(tl_source) source = import_built(x);
        assert_contains(source->damage, "repeats far more than it holds");
        uint64_t spans = totals_of(source).spans;
        cr_assert(spans > 0 && spans < N_EVENTS);
    }
}
