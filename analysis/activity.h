/* What a span counts as when a step's time is broken down, after TensorFlow's classes. */
#pragma once
#include "capture/span.h"

/* Where several go on at once, the last in this list takes the time. */
typedef enum {
    TL_ACTIVITY_UNKNOWN,
    TL_ACTIVITY_HOST_COMPUTE,
    TL_ACTIVITY_HOST_TO_HOST,
    TL_ACTIVITY_HOST_TO_DEVICE,
    TL_ACTIVITY_HOST_PREPARE,
    TL_ACTIVITY_COLLECTIVES,
    TL_ACTIVITY_HOST_WAIT_INPUT,
    TL_ACTIVITY_DEVICE_TO_DEVICE,
    TL_ACTIVITY_DEVICE_TO_HOST,
    TL_ACTIVITY_DEVICE_COMPUTE_32,
    TL_ACTIVITY_DEVICE_COMPUTE_16,
    TL_ACTIVITY_COUNT,
} tl_activity;

typedef struct {
    /* Where TensorFlow is wrong or narrow, follow it anyway, so that figures can be compared: real
     * copies count as 32-bit compute, few names as 16-bit, and only "tf_op" names a kernel's op. */
    bool as_tensorflow;
    bool has_device;
} tl_rules;

tl_activity tl_activity_of(const tl_catalog *catalog, const tl_span *span, tl_rules rules);

const char *tl_activity_key(tl_activity activity);   /* "host_wait_input" */
const char *tl_activity_title(tl_activity activity); /* "waiting for input" */

/* These go by the name alone. */
bool tl_is_communication(const char *kernel);
bool tl_uses_tensor_cores(const char *kernel, tl_rules rules);
bool tl_is_input_wait(const char *host_span);

/* If not, its name and kind alone decide. */
bool tl_activity_depends_on_args(const tl_catalog *catalog, const tl_span *span);
