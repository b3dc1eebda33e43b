#include "capture/formats/xspace_model.h"
#include "capture/formats/xspace_writer.h"
#include "tests/cli/workload.h"
#include "tests/export/samples.h"
#include "tests/xspace/reading.h"

#include <math.h>

#define PYTHON (SOURCE_DIR "/build-tools/venv/bin/python")
#define OUT "host.xplane.pb"

SANDBOXED_SUITE(xspace_export);

static void export(const char *file)
{
    assert_tapline(0, "", "export", file, "--format", "xspace", "--force", "-o", OUT);
}

/* Events must come by start, and nest. Returns how many there are. */
static guint assert_lines_are_in_order(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    g_autoptr(tl_catalog) catalog = tl_catalog_new();
    g_autoptr(tl_xspace) space = tl_xspace_parse((uint8_t *)g_mapped_file_get_contents(file),
                                                 g_mapped_file_get_length(file), catalog);
    cr_assert(!space->damage && !space->defines_groups);

    g_autofree const tl_xevent **open = g_new(const tl_xevent *, space->events->len);
    size_t depth = 0, n_misplaced = 0;
    for (guint i = 0; i < space->events->len; i++) {
        const tl_xevent *event = tl_xspace_event(space, i);
        if (i > 0 && event[-1].line != event->line)
            depth = 0;
        n_misplaced += depth > 0 && event->start < event[-1].start;
        while (depth > 0 && open[depth - 1]->end <= event->start)
            depth--;
        n_misplaced += depth > 0 && event->end > open[depth - 1]->end;
        open[depth++] = event;
    }
    assert_equal(n_misplaced, 0);
    return space->events->len;
}

static void assert_survives_a_round_trip(const char *file)
{
    export(file);
    assert_lines_are_in_order(OUT);
    assert_reports_agree(file, OUT);
}

Test(xspace_export, real_traces_read_back_with_the_same_ops_and_steps)
{
    for (const char *const *name = ARGV("tf_v100.xplane.pb", "jax_mi300.xplane.pb",
                                        "kineto_a100_ddp.json.gz", "kineto_a100_sync.json.gz",
                                        "kineto_2020_array.json.gz", "chrome69_devtools.json");
         *name; name++) {
        g_autofree char *relative = g_strconcat("data/traces/", *name, NULL);
        g_autofree char *path = shared_file(relative);
        assert_survives_a_round_trip(path);
    }
}

Test(xspace_export, spans_that_overlap_at_random_are_put_on_lines_where_they_nest)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(xspace) x = xspace_new();
    XPLANE(x, "/host:CPU");
    for (int i = 0; i < 2000; i++) {
        if (i % 500 == 0)
            xspace_line(x, i, "thread", 0);
        XEVENT(x, i % 3 ? "a" : "b", 1000 * g_rand_int_range(random, 0, 900),
               1000 * g_rand_int_range(random, 0, 30));
    }
    xspace_save(x, "in.xplane.pb");
    assert_survives_a_round_trip("in.xplane.pb");
}

Test(xspace_export, a_capture_of_many_sorted_runs_comes_out_whole_and_in_order)
{
    sandbox_start_daemon();
    assert_tapline(0, "", "run", "--strict", "-o", "in.tap", "--", FLOOD, "600000", "3", "0");
    assert_survives_a_round_trip("in.tap");
}

static void write_trace(const char *events)
{
    g_autofree char *text = g_strdelimit(g_strdup(events), "'", '"');
    cr_assert(g_file_set_contents("in.json", text, -1, NULL));
}

Test(xspace_export, arguments_named_like_the_stats_of_xprof_are_renamed_and_open_spans_stay_open)
{
    write_trace("[{'ph':'B','name':'hung','pid':1,'tid':1,'ts':0},"
                " {'ph':'X','name':'a::b','pid':1,'tid':1,'ts':1,'dur':2,"
                "  'args':{'group_id':5,'_r':1,'step':9}}]");
    assert_survives_a_round_trip("in.json");

    g_autoptr(reading) read = read_file(OUT);
    assert_text(arg_of(read, "a::b", "group_id (arg)"), "5");
    assert_text(arg_of(read, "a::b", "step"), "9");
    assert_equal(span_named(read, "hung")->fate, TL_FATE_OPEN);
    assert_steps(read, "");
}

Test(xspace_export, a_capture_too_long_for_picoseconds_is_refused_but_a_part_of_it_is_not)
{
    write_trace("[{'ph':'X','name':'a','pid':1,'tid':1,'ts':0,'dur':1},"
                " {'ph':'X','name':'a','pid':1,'tid':1,'ts':9000000000000,'dur':1}]");
    assert_tapline(1, "26 days", "export", "in.json", "-o", OUT);
    assert_tapline(0, "", "export", "in.json", "--to", "1s", "-o", "part.xplane.pb");
}

Test(xspace_export, a_missing_temporary_folder_is_named)
{
    write_trace("[{'ph':'X','name':'a','pid':1,'tid':1,'ts':0,'dur':1}]");
    assert_runs(ARGV("env", "TMPDIR=missing", TAPLINE, "export", "in.json", "-o", OUT), 1,
                "temporary file in missing");
}

/* Returns the size of what it wrote. */
static long write_within(uint64_t limit, GError **error)
{
    g_autoptr(tl_xwriter) writer = tl_xwriter_new(limit);
    tl_xwriter_plane *plane = tl_xwriter_add_plane(writer, 0, XSPACE_HOST_PLANE);
    tl_xwriter_line *line = tl_xwriter_add_line(plane, 1, "main");
    uint32_t metadata = tl_xwriter_add_metadata(plane, 1, "a", "a", "host");
    for (uint64_t i = 0; i < 100; i++) {
        tl_xwriter_begin_event(writer, line, metadata, i, 1, 0);
        tl_xwriter_end_event(writer);
    }

    FILE *file = fopen(OUT, "we");
    tl_xwriter_finish(writer, file, error);
    long size = ftell(file);
    fclose(file);
    return size;
}

Test(xspace_export, one_byte_past_the_limit_is_refused_with_advice)
{
    long size = write_within(TL_XSPACE_MAX_SIZE, NULL);
    assert_equal(write_within((uint64_t)size, NULL), size);

    g_autoptr(GError) error = NULL;
    assert_equal(write_within((uint64_t)size - 1, &error), 0);
    assert_contains(error->message, "--from");
}

static json_t *ask_xprof(void)
{
    if (!g_file_test(PYTHON, G_FILE_TEST_IS_EXECUTABLE))
        cr_skip_test("there is no %s", PYTHON);
    g_autoptr(outcome) probe = run_to_end(ARGV(PYTHON, "-c", "import xprof"));
    if (probe->status != 0)
        cr_skip_test("the xprof package is not installed");

    return run_for_json(ARGV(PYTHON, (SOURCE_DIR "/tests/xspace/ask_xprof.py"), OUT,
                             "overview_page", "kernel_stats", "framework_op_stats"));
}

static const json_t *table_of(const json_t *answer, const char *tool, size_t table,
                              const char *part)
{
    return json_object_get(json_array_get(json_object_get(answer, tool), table), part);
}

#define STEP_ROWS(answer) table_of(answer, "overview_page", 1, "rows")

static int64_t scaled(const json_t *row, const char *key, double factor)
{
    cr_assert(json_is_number(json_object_get(row, key)), "there is no %s", key);
    return llround(json_number_value(json_object_get(row, key)) * factor);
}

/* Adds up a column over the rows in which `key` is `name`, or over all if that is NULL. */
static int64_t sum_of(const json_t *rows, const char *key, const char *name, const char *column,
                      double factor)
{
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!name || strcmp(text_at(json_array_get(rows, i), key), name) == 0)
            sum += scaled(json_array_get(rows, i), column, factor);
    return sum;
}

static void assert_same_kernels(const json_t *answer, const json_t *report)
{
    const json_t *rows = table_of(answer, "kernel_stats", 0, "rows");
    const json_t *ops = json_object_get(report, "ops");
    for (size_t i = 0; i < json_array_size(ops); i++) {
        const json_t *op = json_array_get(ops, i);
        if (strcmp(text_at(op, "kind"), "kernel") != 0)
            continue;
        const char *name = text_at(op, "name");
        assert_equal(sum_of(rows, "kernel_name", name, "occurrences", 1), int_at(op, "count"));
        assert_equal(sum_of(rows, "kernel_name", name, "total_duration_us", 1e3),
                     int_at(op, "total_ns"));
    }
    assert_equal(sum_of(rows, NULL, NULL, "occurrences", 1),
                 sum_of(ops, "kind", "kernel", "count", 1));
}

/* From the start of a step's first work on a device to the end of its last. */
static int64_t device_span_ns(const reading *read, const tl_step *step)
{
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (guint i = 0; i < read->spans->len; i++) {
        const tl_span *span = span_at(read, i);
        if (span->step == step && tl_is_device_work(span->kind)) {
            first = MIN(first, span->start);
            last = MAX(last, span->end);
        }
    }
    return tl_source_ns(read->source, last - first);
}

static void assert_steps_are_device_spans(const json_t *answer, const char *file)
{
    g_autoptr(reading) read = read_file(file);
    assert_equal(json_array_size(STEP_ROWS(answer)), read->steps->len);
    for (guint i = 0; i < read->steps->len; i++)
        assert_equal(scaled(json_array_get(STEP_ROWS(answer), i), "stepTimeMs", 1e6),
                     device_span_ns(read, &g_array_index(read->steps, tl_step, i)));
}

Test(xspace_export, xprof_shows_the_steps_and_kernels_of_a_kineto_trace)
{
    g_autofree char *path = shared_file("data/traces/kineto_a100_ddp.json.gz");
    export(path);
    g_autoptr(json_t) answer = ask_xprof();
    g_autoptr(json_t) report = TAPLINE_JSON("report", path);

    assert_equal(json_array_size(STEP_ROWS(answer)), length_at(report, "steps"));
    assert_steps_are_device_spans(answer, path);
    assert_same_kernels(answer, report);
    assert_text(text_at(table_of(answer, "overview_page", 2, "properties"), "device_type"),
                "Nvidia GPU (Ampere)");
}

Test(xspace_export, xprof_keeps_steps_apart_under_a_span_that_runs_through_them)
{
    write_trace(
        "[{'ph':'X','cat':'user_annotation','name':'ProfilerStep#1','pid':1,'tid':1,'ts':0,'dur':"
        "99},"
        " {'ph':'X','cat':'user_annotation','name':'ProfilerStep#2','pid':1,'tid':1,'ts':100,"
        "  'dur':99},"
        " {'ph':'X','cat':'cpu_op','name':'loop','pid':1,'tid':2,'ts':5,'dur':190},"
        " {'ph':'X','cat':'cuda_runtime','name':'launch','pid':1,'tid':2,'ts':10,'dur':1,"
        "  'args':{'correlation':1}},"
        " {'ph':'X','cat':'cuda_runtime','name':'launch','pid':1,'tid':2,'ts':110,'dur':1,"
        "  'args':{'correlation':2}},"
        " {'ph':'X','cat':'kernel','name':'k','pid':0,'tid':7,'ts':150,'dur':20,"
        "  'args':{'correlation':1,'device':0,'stream':7}},"
        " {'ph':'X','cat':'kernel','name':'k','pid':0,'tid':7,'ts':250,'dur':30,"
        "  'args':{'correlation':2,'device':0,'stream':7}}]");
    export("in.json");
    g_autoptr(json_t) answer = ask_xprof();
    assert_equal(json_array_size(STEP_ROWS(answer)), 2);
    assert_steps_are_device_spans(answer, "in.json");

    assert_tapline(0, "", "export", "in.json", "--name", "k", "--force", "-o", OUT);
    g_autoptr(json_t) without_launches = ask_xprof();
    assert_steps_are_device_spans(without_launches, "in.json");
}

Test(xspace_export, xprof_shows_the_steps_and_ops_of_a_recording)
{
    sandbox_start_daemon();
    assert_tapline(0, "", "run", "--strict", "-o", "in.tap", "--", WORKLOAD, "steps 4");
    assert_survives_a_round_trip("in.tap");
    g_autoptr(json_t) answer = ask_xprof();
    g_autoptr(json_t) report = TAPLINE_JSON("report", "in.tap");

    assert_equal(length_at(report, "steps"), 4);
    assert_equal(json_array_size(STEP_ROWS(answer)), 4);
    for (size_t i = 0; i < 4; i++)
        assert_equal(scaled(json_array_get(STEP_ROWS(answer), i), "stepTimeMs", 1e6),
                     int_at(json_array_get(json_object_get(report, "steps"), i), "dur_ns"));
    assert_same_kernels(answer, report);

    const json_t *rows = table_of(answer, "framework_op_stats", 1, "rows");
    const json_t *op = json_array_get(json_object_get(report, "ops"), 0);
    const char *name = text_at(op, "name");
    assert_equal(sum_of(rows, "operation", name, "occurrences", 1), int_at(op, "count"));
    assert_equal(sum_of(rows, "operation", name, "total_time", 1e3), int_at(op, "total_ns"));
}

/* XProf takes a name apart at its colons, but its parser refuses a whole file for one bad text. */
Test(xspace_export, odd_names_read_back_and_xprof_takes_the_file)
{
    save_awkward_capture("in.tap");
    export("in.tap");
    g_autoptr(json_t) report = TAPLINE_JSON("report", OUT);
    assert_equal(count_of(report, odd_text_made_valid()), 1);

    g_autoptr(json_t) answer = ask_xprof();
    const json_t *rows = table_of(answer, "framework_op_stats", 1, "rows");
    assert_equal(sum_of(rows, "operation", "inner twin", "occurrences", 1), 1);
}
