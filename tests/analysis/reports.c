#include "tests/analysis/reports.h"

#include <math.h>

const json_t *json_at(const json_t *root, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, ".", 0);
    for (char **part = parts; *part; part++)
        root = json_is_array(root) ? json_array_get(root, g_ascii_strtoull(*part, NULL, 10))
                                   : json_object_get(root, *part);
    return root;
}

double number_in(const json_t *root, const char *path)
{
    cr_assert(json_is_number(json_at(root, path)), "no number at %s", path);
    return json_number_value(json_at(root, path));
}

void check_near(const char *file, int line, const char *what, double actual, double expected,
                double tolerance)
{
    cr_assert(fabs(actual - expected) <= tolerance, "%s:%d: %s is %.17g, not %.17g", file, line,
              what, actual, expected);
}

void write_kineto(const char *path, const char *events)
{
    g_autofree char *text =
        g_strconcat("{'schemaVersion': 1, 'traceEvents': [", events, "]}", NULL);
    cr_assert(g_file_set_contents(path, g_strdelimit(text, "'", '"'), -1, NULL));
}

const char *finding_of(const json_t *report, const char *kind)
{
    const json_t *findings = json_object_get(report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (strcmp(text_at(json_array_get(findings, i), "kind"), kind) == 0)
            return text_at(json_array_get(findings, i), "text");
    return "";
}
