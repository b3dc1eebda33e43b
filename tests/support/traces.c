#include "tests/support/traces.h"

char *trace_path(const char *name)
{
    g_autofree char *relative = g_build_filename("data/traces", name, NULL);
    return shared_file(relative);
}

json_t *trace_expects(const char *name, const char *block)
{
    g_autofree char *path = trace_path("expected.json");
    g_autoptr(json_t) all = json_load_file(path, 0, NULL);
    json_t *values = json_object_get(json_object_get(all, "files"), name);
    values = block ? json_object_get(values, block) : values;
    cr_assert(values, "%s has no %s for %s", path, block ? block : "entry", name);
    return json_incref(values);
}
