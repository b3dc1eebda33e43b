#include "tests/support/recorder.h"

#include <signal.h>

const char *format_decimal(char text[static 24], int64_t number)
{
    g_snprintf(text, 24, "%" PRId64, number);
    return text;
}

void assert_outcome(const outcome *result, int status, const char *message)
{
    cr_assert(result->status == status, "it ended with %d, not %d:\n%s", result->status, status,
              result->err);
    assert_contains(result->err, message);
    /* A sanitizer ends a program with 1, as an expected failure does. */
    cr_assert_null(strstr(result->err, "Sanitizer"), "%s", result->err);
}

void assert_ends(child *process, int status, const char *message)
{
    g_autoptr(outcome) result = child_finish(process);
    assert_outcome(result, status, message);
}

void assert_runs(const char *const *argv, int status, const char *message)
{
    g_autoptr(child) process = child_start(argv);
    assert_ends(process, status, message);
}

child *recorder_await_start(child *recorder)
{
    await_line(recorder->err, "tapline: recording ");
    return recorder;
}

json_t *recorder_finish(child *recorder, const char *file)
{
    assert_ends(recorder, 0, "saved");
    return TAPLINE_JSON("report", file);
}

json_t *recorder_interrupt(child *recorder, const char *file)
{
    kill(recorder->pid, SIGINT);
    return recorder_finish(recorder, file);
}

int64_t total_in(const char *file, const char *key)
{
    g_autoptr(json_t) info = TAPLINE_JSON("info", file);
    return int_at(info, key);
}

size_t length_at(const json_t *object, const char *key)
{
    cr_assert(json_is_array(json_object_get(object, key)), "no array at '%s'", key);
    return json_array_size(json_object_get(object, key));
}

bool is_timeline_on(pid_t pid)
{
    g_autoptr(json_t) rows = TAPLINE_JSON("ps", "--pid", DECIMAL(pid));
    assert_equal(json_array_size(rows), 1);
    return json_is_true(json_object_get(json_array_get(rows, 0), "timeline"));
}

void record_example(const char *path)
{
    static const char example[] = BUILD_DIR "/examples/inference";
    sandbox_start_daemon();
    assert_tapline(0, "saved", "run", "-o", path, "--", example, "0.3");
}
