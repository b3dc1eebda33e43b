/* Other profilers' files, against an independent count. */
#include "tests/json/imported.h"

SANDBOXED_SUITE(json_real_traces);

typedef struct {
    int64_t count, total, min, max, bytes, first_start;
} tally;

typedef struct {
    const tl_catalog *catalog;
    tally by_kind[TL_KIND_COUNT];
    GHashTable *kernels; /* tallies by name */
    json_t *steps;
} census;

static void add_to(tally *sum, const tl_span *span)
{
    int64_t duration = tl_span_duration(span);
    bool is_first = sum->count++ == 0;
    sum->total += duration;
    sum->min = is_first ? duration : MIN(sum->min, duration);
    sum->max = MAX(sum->max, duration);
    sum->first_start = is_first ? span->start : MIN(sum->first_start, span->start);
}

static void count_span(void *context, const tl_span *span)
{
    census *self = context;
    if (span->fate == TL_FATE_DETACHED)
        return;

    int64_t bytes = 0;
    tl_arg_integer(tl_find_arg(self->catalog, span->args, span->n_args, TL_ARG_BYTES), &bytes);
    self->by_kind[span->kind].bytes += bytes;
    add_to(&self->by_kind[span->kind], span);
    cr_assert(span->self >= 0);

    char *name = (char *)tl_catalog_name(self->catalog, span->name);
    if (span->kind == TL_KIND_KERNEL) {
        if (!g_hash_table_contains(self->kernels, name))
            g_hash_table_insert(self->kernels, name, g_new0(tally, 1));
        add_to(g_hash_table_lookup(self->kernels, name), span);
    }
}

static void count_step(void *context, const tl_step *step)
{
    json_array_append_new(((census *)context)->steps,
                          json_pack("{sI sI}", "step", (json_int_t)step->number, "host_ns",
                                    (json_int_t)tl_step_duration(step)));
}

static void check_total(const tally *actual, const json_t *expected)
{
    cr_assert(actual);
    assert_equal(actual->count, int_at(expected, "count"));
    assert_equal(actual->total, int_at(expected, "total_ns"));
}

static void check_kernels(const census *found, const json_t *expected)
{
    check_total(&found->by_kind[TL_KIND_KERNEL], expected);
    assert_equal(found->by_kind[TL_KIND_KERNEL].first_start, int_at(expected, "first_start_ns"));
    assert_equal(g_hash_table_size(found->kernels), int_at(expected, "distinct_names"));

    const json_t *top = json_object_get(expected, "top");
    assert_equal(json_array_size(top), 5);
    for (size_t i = 0; i < json_array_size(top); i++) {
        const json_t *row = json_array_get(top, i);
        const tally *kernel = g_hash_table_lookup(found->kernels, text_at(row, "name"));
        check_total(kernel, row);
        assert_equal(kernel->min, int_at(row, "min_ns"));
        assert_equal(kernel->max, int_at(row, "max_ns"));
    }
}

static void check_work(tl_source *source, const json_t *count)
{
    g_autoptr(GHashTable) kernels = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(json_t) steps = json_array();
    census found = {source->catalog, .kernels = kernels, .steps = steps};
    tl_walk(source, &(tl_visitor){count_span, count_step, .context = &found});

    check_kernels(&found, json_object_get(count, "kernels"));
    for (tl_span_kind kind = TL_KIND_MEMCPY; kind <= TL_KIND_MEMSET; kind++) {
        const json_t *expected = json_object_get(count, tl_span_kind_name(kind));
        check_total(&found.by_kind[kind], expected);
        assert_equal(found.by_kind[kind].bytes, int_at(expected, "bytes"));
    }

    const json_t *expected = json_object_get(count, "steps");
    assert_equal(json_array_size(steps), json_array_size(expected));
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i), *right = json_array_get(expected, i);
        assert_equal(int_at(step, "step"), int_at(right, "step"));
        assert_equal(int_at(step, "host_ns"), int_at(right, "host_ns"));
    }
}

static void check_machine(const tl_source *source, const json_t *count)
{
    const tl_catalog *catalog = source->catalog;
    const json_t *rank = json_object_get(count, "rank");
    assert_equal(catalog->processes->len, 1);
    assert_equal(tl_catalog_process(catalog, 0)->rank,
                 json_is_null(rank) ? -1 : json_integer_value(rank));
    assert_equal(source->header->world_size,
                 json_integer_value(json_object_get(count, "world_size")));
    assert_equal(catalog->devices->len, int_at(count, "device_count"));

    if (catalog->devices->len > 0) {
        const tl_device *device = catalog->devices->pdata[0];
        const json_t *expected = json_object_get(count, "device0");
        assert_text(device->name, text_at(expected, "name"));
        assert_equal(device->capability_major, int_at(expected, "computeMajor"));
        assert_equal(device->capability_minor, int_at(expected, "computeMinor"));
        assert_equal(device->cores, int_at(expected, "numSms"));
    }
}

static void check_origin(const char *name, const char *format, size_t n_values)
{
    g_autofree char *path = trace_path(name);
    g_autoptr(json_t) count = trace_expects(name, "count");
    g_autoptr(json_t) info = TAPLINE_JSON("info", path);
    assert_text(text_at(info, "format"), format);

    const char *key;
    json_t *value;
    size_t n_compared = 0;
    json_object_foreach(json_object_get(info, "origin"), key, value)
    {
        const json_t *expected = json_object_get(count, key);
        cr_assert(!expected || json_equal(value, expected), "%s of %s", key, name);
        n_compared += expected != NULL;
    }
    assert_equal(n_compared, n_values);
}

static void check_kineto(const char *name)
{
    check_origin(name, "kineto", 7);

    g_autofree char *path = trace_path(name);
    g_autoptr(json_t) count = trace_expects(name, "count");
    g_autoptr(tl_source) source = open_trace(path);
    cr_assert(!source->damage && source->catalog->notes->len == 0);
    check_machine(source, count);
    check_work(source, count);
}

Test(json_real_traces, two_ranks_give_their_counts)
{
    check_kineto("kineto_2rank_nccl/rank0.json.gz");
    check_kineto("kineto_2rank_nccl/rank1.json.gz");
}

Test(json_real_traces, recent_kineto_gives_its_counts)
{
    check_kineto("kineto_a100_ddp.json.gz");
    check_kineto("kineto_a100_sync.json.gz");
    check_kineto("kineto_b200_eager.json.gz");
}

Test(json_real_traces, kineto_of_2020_gives_its_counts)
{
    check_kineto("kineto_2020_array.json.gz");
}

Test(json_real_traces, the_large_trace_gives_its_counts)
{
    check_kineto("kineto_v100_large.json.gz");
}

Test(json_real_traces, chromes_traces_give_their_counts)
{
    check_origin("chrome69_devtools.json", "chrome", 9);
    check_origin("unterminated_array.json", "chrome", 9);
}

typedef struct {
    const tl_catalog *catalog;
    const json_t *expected;
    int64_t count, longest;
    json_t *args; /* of the longest */
} probe;

static void probe_trace(const char *name, void (*visit)(void *, const tl_span *), probe *self)
{
    g_autofree char *path = trace_path(name);
    g_autoptr(tl_source) source = open_trace(path);
    self->catalog = source->catalog;
    tl_walk(source, &(tl_visitor){visit, .context = self});
}

static void check_total_and_self(void *context, const tl_span *span)
{
    probe *self = context;
    const json_t *times = json_object_get(json_object_get(self->expected, "total_and_self_us"),
                                          tl_catalog_name(self->catalog, span->name));
    assert_equal(tl_span_duration(span), 1000 * json_integer_value(json_array_get(times, 0)));
    assert_equal(span->self, 1000 * json_integer_value(json_array_get(times, 1)));
    self->count++;
}

Test(json_real_traces, self_times_are_those_of_speedscopes_test)
{
    g_autoptr(json_t) expected = trace_expects("unterminated_array.json", "upstream_test");
    probe found = {.expected = expected};
    probe_trace("unterminated_array.json", check_total_and_self, &found);
    assert_equal(found.count, 4);
}

static void count_inside_range(void *context, const tl_span *span)
{
    probe *self = context;
    const json_t *range = json_object_get(self->expected, "range_us");
    self->count += span->start >= 1000 * json_integer_value(json_array_get(range, 0)) &&
                   span->end <= 1000 * json_integer_value(json_array_get(range, 1));
}

Test(json_real_traces, a_range_holds_as_many_slices_as_in_htas_test)
{
    g_autoptr(json_t) expected = trace_expects("kineto_2rank_nccl/rank0.json.gz", "upstream_test");
    probe found = {.expected = expected};
    probe_trace("kineto_2rank_nccl/rank0.json.gz", count_inside_range, &found);
    assert_equal(found.count, int_at(expected, "slices_wholly_inside_range"));
}

static void keep_longest_collective(void *context, const tl_span *span)
{
    probe *self = context;
    if (!g_str_has_prefix(tl_catalog_name(self->catalog, span->name), "ncclKernel"))
        return;
    self->count++;
    if (tl_span_duration(span) <= self->longest)
        return;

    self->longest = tl_span_duration(span);
    json_object_clear(self->args);
    for (const tl_event *arg = span->args; arg < span->args + span->n_args; arg++)
        if (json_object_get(self->expected, tl_catalog_name(self->catalog, arg->name)))
            json_object_set_new(self->args, tl_catalog_name(self->catalog, arg->name),
                                tl_event_has_text(arg) ? json_string(arg->text)
                                                       : json_integer(arg->integer));
}

Test(json_real_traces, collectives_have_the_arguments_of_htas_test)
{
    g_autoptr(json_t) expected = trace_expects("kineto_a100_ddp.json.gz", "upstream_test");
    g_autoptr(json_t) args = json_object();
    probe found = {.expected = json_object_get(expected, "longest_of_them"), .args = args};
    probe_trace("kineto_a100_ddp.json.gz", keep_longest_collective, &found);

    assert_equal(found.count, int_at(expected, "kernels_named_ncclKernel"));
    cr_assert(json_equal(args, found.expected));
}
