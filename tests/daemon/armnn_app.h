/* Drives an unmodified application on the installed Arm NN. See armnn/app.cpp for its arguments. */
#pragma once
#include "tests/support/recorder.h"

#define ARMNN_APP (BUILD_DIR "/tests/daemon/armnn_app")
/* Arm NN throws when it runs out of buffers, so its sender gets time even on a busy machine. */
#define ARMNN_PAUSE_US "10000"

/* The layers of net=mlp, up to a NULL. */
extern const char *const armnn_mlp[];

/* Skips the test if the application was not built. */
void armnn_app_require(void);

/* Both need step=1. The first returns once the network is loaded. */
child *armnn_app_load(const char *const *argv);
void armnn_app_go_on_to(child *app, const char *checkpoint);

void assert_layers(const json_t *report, const char *prefix, const char *const *layers,
                   int64_t count);
