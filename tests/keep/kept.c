#include "tests/keep/kept.h"

#include <glob.h>
#include <sys/stat.h>

void write_config(const char *text)
{
    cr_assert(g_mkdir_with_parents("tapline", 0700) == 0);
    cr_assert(g_file_set_contents("tapline/taplined.conf", text, -1, NULL));
}

void keep_on(const child *app, const char *duration)
{
    assert_tapline(0, "keeps the last", "timeline", "on", "--pid", DECIMAL(app->pid), "--keep",
                   duration);
}

json_t *take_snapshot(const child *app, const char *file)
{
    assert_tapline(0, "saved", "snapshot", "--pid", DECIMAL(app->pid), "-f", "-o", file);
    return TAPLINE_JSON("report", file);
}

size_t count_stored(void)
{
    g_autoptr(json_t) rows = TAPLINE_JSON("ls");
    return json_array_size(rows);
}

json_t *await_stored(size_t count)
{
    while (count_stored() < count)
        continue;
    g_autoptr(json_t) rows = TAPLINE_JSON("ls");
    assert_equal(json_array_size(rows), count);
    return json_incref(json_array_get(rows, count - 1));
}

json_t *report_of(const json_t *row)
{
    return TAPLINE_JSON("report", text_at(row, "path"));
}

const char *finding_at(const json_t *report, size_t index)
{
    return text_at(json_array_get(json_object_get(report, "findings"), index), "text");
}

int64_t kept_bytes(void)
{
    glob_t found = {0};
    struct stat status;
    int64_t total = 0;

    glob(PARTS, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        total += stat(found.gl_pathv[i], &status) == 0 ? status.st_size : 0;
    globfree(&found);
    return total;
}

char *kept_part(size_t index)
{
    glob_t found = {0};
    glob(PARTS, 0, NULL, &found);
    cr_assert_lt(index, found.gl_pathc);
    char *path = g_strdup(found.gl_pathv[index]);
    globfree(&found);
    return path;
}
