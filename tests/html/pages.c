#include "tests/html/pages.h"

enum {
    HOST_PID = 9
};

static json_t *add_event(json_t *trace, const char *category, const char *name, int pid, int tid,
                         int64_t start, int64_t duration)
{
    json_t *args = json_object();
    json_array_append_new(trace,
                          json_pack("{ss ss ss si si sI sI so}", "ph", "X", "cat", category, "name",
                                    name, "pid", pid, "tid", tid, "ts", (json_int_t)start, "dur",
                                    (json_int_t)duration, "args", args));
    return args;
}

json_t *trace_span(json_t *trace, const char *name, int thread, int64_t start, int64_t duration)
{
    return add_event(trace, "cpu_op", name, HOST_PID, thread, start, duration);
}

void trace_step(json_t *trace, int64_t number, int64_t start, int64_t duration)
{
    g_autofree char *name = g_strconcat("ProfilerStep#", DECIMAL(number), NULL);
    add_event(trace, "user_annotation", name, HOST_PID, 1, start, duration);
}

void trace_sample(json_t *trace, const char *counter, int64_t time, double value)
{
    json_array_append_new(trace,
                          json_pack("{ss ss si sI s{sf}}", "ph", "C", "name", counter, "pid",
                                    HOST_PID, "ts", (json_int_t)time, "args", "value", value));
}

void trace_kernel(json_t *trace, const char *name, int stream, int64_t launch, int64_t start,
                  int64_t duration)
{
    const int id = (int)json_array_size(trace) + 1;
    json_object_set_new(
        add_event(trace, "cuda_runtime", "cudaLaunchKernel", HOST_PID, 1, launch, 1), "correlation",
        json_integer(id));
    json_object_update_new(
        add_event(trace, "kernel", name, 0, stream, start, duration),
        json_pack("{si si si}", "device", 0, "stream", stream, "correlation", id));
}

void trace_save(json_t *trace)
{
    g_autoptr(json_t) file = json_pack("{si sO}", "schemaVersion", 1, "traceEvents", trace);
    assert_equal(json_dump_file(file, TRACE, JSON_COMPACT), 0);
}

json_t *data_of_page(void)
{
    static const char opening[] = "id=\"data\">";
    g_autofree char *page = NULL;
    cr_assert(g_file_get_contents(PAGE, &page, NULL, NULL));

    const char *start = strstr(page, opening) + strlen(opening);
    json_t *data = json_loadb(start, strcspn(start, "<"), 0, NULL);
    cr_assert(data, "the page's data is not JSON up to its first '<'");
    return data;
}

void check_in_chromium(const char *check)
{
    g_autofree char *chromium = g_find_program_in_path("chromium");
    g_autofree char *node = g_find_program_in_path("node");
    if (!chromium || !node)
        cr_skip_test("it needs chromium and nodejs");
    assert_runs(ARGV(node, SOURCE_DIR "/tests/html/checks.mjs", check, PAGE), 0, "");
}
