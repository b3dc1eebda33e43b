#include "tests/daemon/armnn_app.h"

const char *const armnn_mlp[] = {"input", "fc1", "relu1", "fc2", "softmax", "output", NULL};

void armnn_app_require(void)
{
    if (!g_file_test(ARMNN_APP, G_FILE_TEST_IS_EXECUTABLE))
        cr_skip_test("it needs libarmnn-dev, libarmnn-cpuref-backend22 and a C++ compiler");
}

void armnn_app_go_on_to(child *app, const char *checkpoint)
{
    child_send(app, "go");
    await_line(app->out, checkpoint);
}

child *armnn_app_load(const char *const *argv)
{
    child *app = child_start(argv);
    await_line(app->out, "ready");
    armnn_app_go_on_to(app, "loaded");
    return app;
}

void assert_layers(const json_t *report, const char *prefix, const char *const *layers,
                   int64_t count)
{
    for (; *layers; layers++) {
        g_autofree char *name = g_strconcat(prefix, *layers, NULL);
        cr_assert(count_of(report, name) == count, "%s ran %" PRId64 " times, not %" PRId64, name,
                  count_of(report, name), count);
    }
}
