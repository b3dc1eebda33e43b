#include "tests/json/imported.h"

#include <zlib.h>

const char kineto_sample[] =
    "{'schemaVersion': 1,\n"
    " 'deviceProperties': [{'id': 1, 'name': 'A100', 'totalGlobalMem': 42297524224,\n"
    "   'computeMajor': 8, 'computeMinor': 6, 'numSms': 108, 'warpSize': 32}],\n"
    " 'distributedInfo': {'rank': 3, 'world_size': 4},\n"
    " 'traceEvents': [\n"
    "  {'ph': 'X', 'cat': 'kernel', 'name': 'gemm', 'pid': 1, 'tid': 7, 'ts': 30.5, 'dur': 9.25,\n"
    "   'args': {'device': 1, 'stream': 7, 'correlation': 5, 'grid': [2, 1, 1]}},\n"
    "  {'ph': 'X', 'cat': 'user_annotation', 'name': 'ProfilerStep#2', 'pid': 90, 'tid': 91,\n"
    "   'ts': 10, 'dur': 40},\n"
    "  {'ph': 'X', 'cat': 'cpu_op', 'name': 'aten::mm \u00e9', 'pid': 90, 'tid': 91, 'ts': 20,\n"
    "   'dur': 8},\n"
    "  {'ph': 'X', 'cat': 'cuda_runtime', 'name': 'cudaLaunchKernel', 'pid': 90, 'tid': '91',\n"
    "   'ts': 22, 'dur': 3, 'args': {'correlation': 5}},\n"
    "  {'ph': 'f', 'cat': 'ac2g', 'id': 5, 'pid': 1, 'tid': 7, 'ts': 30.5, 'bp': 'e'},\n"
    "  {'ph': 'M', 'name': 'process_name', 'pid': 90, 'tid': 0, 'args': {'name': 'python'}},\n"
    "  {'ph': 'M', 'name': 'process_name', 'pid': 1, 'tid': 0, 'args': {'name': 'python'}},\n"
    "  {'ph': 'M', 'name': 'thread_name', 'pid': 1, 'tid': 7, 'args': {'name': 'stream 7 '}}\n"
    " ],\n"
    " 'baseTimeNanoseconds': 1711964646000000001}";

char *with_quotes(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
    cr_assert(
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

void append_gzip_member(const char *path, const void *bytes, size_t size)
{
    gzFile file = gzopen(path, "ab1");
    assert_equal(gzwrite(file, bytes, (unsigned)size), size);
    assert_equal(gzclose(file), Z_OK);
}

GString *read_unpacked(const char *path)
{
    GString *text = g_string_new(NULL);
    gzFile file = gzopen(path, "rb");
    char chunk[1 << 14];
    for (int size; (size = gzread(file, chunk, sizeof chunk)) > 0;)
        g_string_append_len(text, chunk, size);
    assert_equal(gzclose(file), Z_OK);
    return text;
}

tl_source *open_trace(const char *path)
{
    g_autoptr(GError) error = NULL;
    tl_source *source = tl_source_open(path, NULL, &error);
    cr_assert(source, "%s", error ? error->message : "");
    return source;
}

tl_source *try_bytes(const void *bytes, size_t size, GError **error)
{
    remove("trace");
    write_bytes("trace", bytes, size);
    return tl_source_open("trace", NULL, error);
}

tl_source *open_text(const char *text)
{
    g_autofree char *json = with_quotes(text);
    remove("trace");
    write_bytes("trace", json, strlen(json));
    return open_trace("trace");
}

typedef struct {
    const tl_catalog *catalog;
    GPtrArray *lines;
} listing;

static GString *start_line(const listing *self, uint32_t track_id)
{
    const tl_track *track = tl_catalog_track(self->catalog, track_id);
    GString *line = g_string_new(NULL);
    g_string_printf(line, "%d/", tl_catalog_process(self->catalog, track->process)->pid);
    if (track->is_device)
        g_string_append_printf(line, "gpu%d:", track->device);
    g_string_append_printf(line, "%" PRId64, track->tid);
    return line;
}

static char *describe_arg(const tl_catalog *catalog, const tl_event *arg)
{
    const char *key = tl_catalog_name(catalog, arg->name);
    switch (arg->kind) {
    case TL_VALUE_INT:
        return g_strdup_printf(" %s=%" PRId64, key, arg->integer);
    case TL_VALUE_UINT:
        return g_strdup_printf(" %s=%" PRIu64 "u", key, arg->bits);
    case TL_VALUE_DOUBLE:
        return g_strdup_printf(" %s=%.17gd", key, arg->real);
    case TL_VALUE_TEXT:
        return g_strdup_printf(" %s=<%s>", key, arg->text);
    default: {
        g_autoptr(json_t) value =
            json_loads(arg->text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
        cr_assert(value || strpbrk(arg->text, "eE"), "not JSON, nor too large: %s", arg->text);
        return g_strdup_printf(" %s=%s", key, arg->text);
    }
    }
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *join_sorted(GPtrArray *lines)
{
    g_ptr_array_sort(lines, compare_lines);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv("", (char **)lines->pdata);
}

static void list_span(void *context, const tl_span *span)
{
    listing *self = context;
    if (span->fate == TL_FATE_DETACHED)
        return;

    g_autoptr(GPtrArray) args = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < span->n_args; i++)
        g_ptr_array_add(args, describe_arg(self->catalog, &span->args[i]));
    g_autofree char *all_args = join_sorted(args);

    GString *line = start_line(self, span->track);
    g_string_append_printf(line, " %s %s %" PRId64, tl_span_kind_name(span->kind),
                           tl_catalog_name(self->catalog, span->name), span->start);
    if (span->fate == TL_FATE_FINISHED)
        g_string_append_printf(line, "+%" PRId64 " self %" PRId64, tl_span_duration(span),
                               span->self);
    g_string_append_printf(line, "%s%s%s\n", span->fate == TL_FATE_OPEN ? " open" : "",
                           span->is_detached ? " detached" : "", all_args);
    g_ptr_array_add(self->lines, g_string_free(line, false));
}

static void list_step(void *context, const tl_step *step)
{
    listing *self = context;
    GString *line = start_line(self, step->track);
    g_string_append_printf(line, " step %" PRId64 " %" PRId64 "+%" PRId64 "\n", step->number,
                           step->start, tl_step_duration(step));
    g_ptr_array_add(self->lines, g_string_free(line, false));
}

static void list_sample(void *context, const tl_sample *sample)
{
    listing *self = context;
    const tl_counter *counter = tl_catalog_counter(self->catalog, sample->counter);
    g_autofree char *title = tl_counter_title(counter);
    g_ptr_array_add(self->lines,
                    g_strdup_printf("%d sample %s %" PRId64 " %.17g%s\n",
                                    tl_catalog_process(self->catalog, counter->process)->pid, title,
                                    sample->time, tl_counter_scaled(counter, sample->value),
                                    counter->is_double ? "d" : ""));
}

char *describe(tl_source *source)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    tl_walk(source, &(tl_visitor){list_span, list_step, list_sample,
                                  .context = &(listing){source->catalog, lines}});

    const GPtrArray *notes = source->catalog->notes;
    for (guint i = 0; i < notes->len; i++)
        g_ptr_array_add(lines, g_strdup_printf("note: %s\n", ((tl_note *)notes->pdata[i])->text));
    return join_sorted(lines);
}

void check_reads_as(const char *file, int line, const char *text, const char *expected)
{
    g_autoptr(tl_source) source = open_text(text);
    g_autofree char *actual = describe(source);
    cr_assert(!source->damage, "%s:%d: %s", file, line, source->damage);
    check_text(file, line, actual, expected, true);
}
