#include "capture/formats/xspace.h"
#include "tests/xspace/reading.h"

#define EPOCH_NS INT64_C(1771595639214724894)

SANDBOXED_SUITE(xspace_import);

static void assert_totals(const reading *read, tl_span_kind kind, const json_t *expected,
                          const char *name)
{
    int64_t count = 0, total = 0;
    for (guint i = 0; i < read->spans->len; i++) {
        const tl_span *span = span_at(read, i);
        if (span->kind == kind &&
            (!name || strcmp(name, tl_catalog_name(read->source->catalog, span->name)) == 0)) {
            count++;
            total += tl_span_duration(span);
        }
    }
    assert_equal(count, int_at(expected, "count"));
    assert_equal(total, int_at(expected, "total_ps"));
}

static void assert_device(const tl_device *device, const json_t *stats)
{
    const char *vendor = json_string_value(json_object_get(stats, "device_vendor"));
    assert_text(device->vendor, vendor ? vendor : "");
    assert_equal(device->clock_khz, int_at(stats, "clock_rate"));
    assert_equal(device->cores, int_at(stats, "core_count"));
    assert_equal(device->memory_bandwidth, int_at(stats, "memory_bandwidth"));
    assert_equal(device->memory_size, int_at(stats, "memory_size"));
    assert_equal(device->capability_major, int_at(stats, "compute_cap_major"));
    assert_equal(device->capability_minor, int_at(stats, "compute_cap_minor"));
}

static void assert_gives_its_counts(const char *name)
{
    g_autofree char *expected_path = shared_file("data/traces/expected.json");
    g_autofree char *relative = g_strconcat("data/traces/", name, NULL);
    g_autofree char *path = shared_file(relative);
    g_autoptr(json_t) all = json_load_file(expected_path, 0, NULL);
    json_t *count = json_object_get(json_object_get(json_object_get(all, "files"), name), "count");

    g_autoptr(reading) read = read_file(path);
    g_autoptr(json_t) origin = json_loads(read->source->header->origin, 0, NULL);
    for (const char *const *key = ARGV("hostnames", "planes", "events"); *key; key++)
        cr_assert(json_equal(json_object_get(origin, *key), json_object_get(count, *key)));
    cr_assert_null(read->source->damage);
    assert_equal(read->spans->len, int_at(count, "events"));
    assert_equal(read->source->catalog->devices->len, 8);
    assert_device(read->source->catalog->devices->pdata[0],
                  json_object_get(count, "device0_stats"));

    const json_t *kernels = json_object_get(count, "kernels");
    assert_totals(read, TL_KIND_KERNEL, kernels, NULL);
    assert_totals(read, TL_KIND_MEMCPY, json_object_get(count, "memcpy"), NULL);
    for (size_t i = 0; i < length_at(kernels, "top"); i++) {
        const json_t *row = json_array_get(json_object_get(kernels, "top"), i);
        assert_totals(read, TL_KIND_KERNEL, row, text_at(row, "name"));
    }

    assert_equal(read->steps->len, length_at(count, "steps"));
    for (guint i = 0; i < read->steps->len; i++) {
        const tl_step *step = &g_array_index(read->steps, tl_step, i);
        const json_t *row = json_array_get(json_object_get(count, "steps"), i);
        assert_equal(step->number, int_at(row, "group_id"));
        assert_equal(tl_step_duration(step), int_at(row, "step_ps"));
    }
}

Test(xspace_import, a_tensorflow_profile_gives_its_counts)
{
    assert_gives_its_counts("tf_v100.xplane.pb");
}

Test(xspace_import, a_jax_profile_gives_its_counts)
{
    assert_gives_its_counts("jax_mi300.xplane.pb");
}

static xspace *build_sample(void)
{
    xspace *x = xspace_new();
    XPLANE(x, "/host:CPU");
    xspace_line(x, 5, "main", 1);
    xspace_share_stats(x, "op", XSTATS(XINT("flops", 8), XINT("n", 1)));
    XEVENT(x, "train", 0, 900, XINT("_r", 1), XINT("step", 77));
    XEVENT(x, "op", 10, 100, XINT("n", -2), XDOUBLE("ratio", 0.5), XTEXT("text", "a"),
           XREF("ref", "b"), XBYTES("raw", "\x01\xff"), XGZIP("packed", "c"),
           XUINT("bytes_accessed", 64));
    XEVENT(x, "launch", 20, 10, XUINT("correlation_id", 3));
    XPLANE(x, "/device:GPU:2", XDOUBLE("peak_teraflops_per_second", 1.5));
    xspace_line(x, 7, "Stream #7", 1);
    XEVENT(
        x, "gemm", 100, 50, XINT("correlation_id", 3),
        XREF("kernel_details", "regs:32 static_shared:4\ndynamic_shared:8 grid:2,3,4 block:128"));
    XEVENT(x, "copy", 200, 5, XTEXT("memcpy_details", "kind_src:device size:112 dest:4"));
    XEVENT(x, "Memset", 300, 5);
    XEVENT(x, "bare", 400, 5);
    xspace_line(x, (int32_t)XSPACE_FIRST_DERIVED_LINE + 3, "XLA Ops", 1);
    XEVENT(x, "fusion", 100, 50);
    xspace_hostname(x, "box");
    return x;
}

Test(xspace_import, stats_of_every_type_become_arguments)
{
    g_autoptr(xspace) x = build_sample();
    g_autoptr(reading) read = read_built(x);
    static const char *const expected[][3] = {
        {"op", "flops", "8"},
        {"op", "n", "-2"},
        {"op", "ratio", "0.5"},
        {"op", "text", "a"},
        {"op", "ref", "b"},
        {"op", "raw", "01ff"},
        {"op", "packed", "c"},
        {"op", TL_ARG_BYTES, "64"},
        {"train", TL_ARG_STEP, "0"},
        {"train", "step (stat)", "77"},
        {"gemm", TL_ARG_CORRELATION, "3"},
        {"gemm", TL_ARG_REGISTERS, "32"},
        {"gemm", TL_ARG_SHARED_MEMORY, "4"},
        {"gemm", TL_ARG_DYNAMIC_SHARED_MEMORY, "8"},
        {"gemm", TL_ARG_GRID, "[2,3,4]"},
        {"gemm", TL_ARG_BLOCK, "[128,1,1]"},
        {"copy", TL_ARG_BYTES, "112"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_text(arg_of(read, expected[i][0], expected[i][1]), expected[i][2]);
}

Test(xspace_import, an_event_has_the_kind_that_its_line_and_stats_imply)
{
    g_autoptr(xspace) x = build_sample();
    g_autoptr(reading) read = read_built(x);
    assert_equal(span_named(read, "op")->kind, TL_KIND_HOST);
    assert_equal(span_named(read, "launch")->kind, TL_KIND_API);
    assert_equal(span_named(read, "gemm")->kind, TL_KIND_KERNEL);
    assert_equal(span_named(read, "copy")->kind, TL_KIND_MEMCPY);
    assert_equal(span_named(read, "Memset")->kind, TL_KIND_MEMSET);
    assert_equal(span_named(read, "bare")->kind, TL_KIND_KERNEL);
    assert_equal(span_named(read, "fusion")->kind, TL_KIND_DERIVED);

    const tl_device *device = read->source->catalog->devices->pdata[0];
    assert_equal(device->index, 2);
    cr_assert(device->peak_tflops == 1.5);
    assert_text(read->source->header->host, "box");
}

Test(xspace_import, timestamps_since_the_epoch_keep_their_picoseconds_and_their_date)
{
    g_autoptr(xspace) x = xspace_new();
    XPLANE(x, "/host:CPU");
    xspace_line(x, 1, "late", EPOCH_NS + 2);
    XEVENT(x, "second", 7, 1);
    XEVENT(x, "beyond all time", INT64_MAX, INT64_MAX);
    xspace_line(x, 2, "early", EPOCH_NS);
    XEVENT(x, "first", 3000, 1);

    g_autoptr(reading) read = read_built(x);
    assert_equal(span_named(read, "first")->start - span_named(read, "second")->start, 993);
    assert_equal(read->source->header->start_wall_ns, EPOCH_NS + 2);
    assert_text(read->source->header->host, "localhost");
    assert_contains(((tl_note *)read->source->catalog->notes->pdata[0])->text, "usable time: 1");
}

Test(xspace_import, other_formats_are_not_taken_for_it)
{
    g_autoptr(xspace) x = build_sample();
    xspace_save(x, "a.xplane.pb");
    assert_tapline(0, "", "export", "a.xplane.pb", "--format", "perfetto", "-o", "a.pftrace");
    g_autoptr(GMappedFile) trace = g_mapped_file_new("a.pftrace", false, NULL);
    cr_assert_not(tl_xspace_sniff((uint8_t *)g_mapped_file_get_contents(trace),
                                  g_mapped_file_get_length(trace)));

    for (const char *const *text = ARGV("", "\n", "\n{\"traceEvents\": []}", "\n\n[]", "\"a\"");
         *text; text++)
        cr_assert_not(tl_xspace_sniff((const uint8_t *)*text, strlen(*text)), "%s", *text);
}

/* From a copy of just that size, so that a sanitizer sees any reading past the end. */
static reading *read_if_recognised(const uint8_t *bytes, size_t size)
{
    g_autofree uint8_t *copy = g_memdup2(bytes, size);
    tl_source *source = tl_xspace_import(copy, size, NULL);
    return source ? read_source(source) : NULL;
}

Test(xspace_import, a_cut_file_gives_what_came_before_and_says_where)
{
    g_autoptr(xspace) x = build_sample();
    g_autoptr(GBytes) whole = xspace_bytes(x);
    guint n_spans = 0, n_unnoticed = 0;

    for (size_t size = 8; size < g_bytes_get_size(whole); size++) {
        g_autoptr(reading) read = read_if_recognised(g_bytes_get_data(whole, NULL), size);
        cr_assert(read && read->spans->len >= n_spans && read->spans->len <= n_spans + 1);
        n_spans = read->spans->len;
        n_unnoticed += !read->source->damage;
        if (read->source->damage) {
            size_t at = strtoul(strrchr(read->source->damage, ' '), NULL, 10);
            cr_assert(at <= size && at + 10 >= size, "%s, of %zu", read->source->damage, size);
            assert_contains(read->source->damage, "cut short");
        }
    }
    assert_equal(n_spans, 8);
    assert_equal(n_unnoticed, 2); /* a cut between planes leaves a valid file */
}

Test(xspace_import, damage_in_a_line_keeps_the_earlier_events_with_their_names)
{
    g_autoptr(xspace) x = xspace_new();
    XPLANE(x, "/host:CPU");
    xspace_line(x, 1, "main", 0);
    XEVENT(x, "before", 0, 1);
    XEVENT(x, "hit", 2, 1, XTEXT("note", "HERE"));
    XEVENT(x, "after", 4, 1);
    size_t size;
    g_autofree char *bytes = g_bytes_unref_to_data(xspace_bytes(x), &size);
    char *key = (char *)memmem(bytes, size, "HERE", 4) - 2;
    *key = 0;
    cr_assert(g_file_set_contents("a.xplane.pb", bytes, (gssize)size, NULL));

    g_autoptr(json_t) report = TAPLINE_JSON("report", "a.xplane.pb");
    g_autoptr(json_t) info = TAPLINE_JSON("info", "a.xplane.pb");
    g_autofree char *reason = g_strdup_printf("the file is damaged at byte %td", key - bytes);
    assert_equal(length_at(report, "ops"), 1);
    assert_equal(count_of(report, "before"), 1);
    cr_assert(json_is_false(json_object_get(info, "complete")));
    assert_text(text_at(info, "reason"), reason);
}

Test(xspace_import, whatever_is_read_from_a_mutated_file_is_well_formed_and_exports)
{
    g_autoptr(xspace) x = build_sample();
    g_autoptr(GBytes) whole = xspace_bytes(x);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    size_t size = g_bytes_get_size(whole);
    FILE *sink = fopen("/dev/null", "we");

    for (int round = 0; round < 3000; round++) {
        g_autofree uint8_t *bytes = g_memdup2(g_bytes_get_data(whole, NULL), size);
        for (int n = g_rand_int_range(random, 1, 5); n > 0; n--)
            bytes[g_rand_int(random) % size] = (uint8_t)g_rand_int(random);

        g_autoptr(reading) read = read_if_recognised(bytes, size);
        for (guint i = 0; read && i < read->spans->len; i++) {
            const tl_span *span = span_at(read, i);
            cr_assert(span->start <= span->end && span->fate == TL_FATE_FINISHED);
            cr_assert(
                g_utf8_validate(tl_catalog_name(read->source->catalog, span->name), -1, NULL));
        }
        if (read && round % 10 == 0)
            cr_assert(tl_export_xspace(read->source, sink, &(tl_totals){0}, NULL));
    }
    fclose(sink);
}
