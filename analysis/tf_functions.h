/* How each tf.function was run. Tracing and eager calls are the slow ways. */
#pragma once
#include "analysis/table.h"

typedef enum {
    TL_CALL_EAGER,
    TL_CALL_CONCRETE,
    TL_CALL_TRACED,
    TL_CALL_NOT_TRACED,
    TL_CALL_MODE_COUNT,
} tl_call_mode;

typedef struct {
    const char *name;
    struct {
        uint64_t count;
        int64_t self; /* less only the tf.function calls inside it */
    } modes[TL_CALL_MODE_COUNT];
    uint32_t tracing_count;
    bool has_used_xla, has_used_other;
} tl_tf_function;

/* By self time. */
GPtrArray *tl_tf_functions_of(const tl_table *table);

int64_t tl_tf_function_time(const tl_tf_function *function);
int64_t tl_tf_function_expensive_time(const tl_tf_function *function);
const char *tl_tf_function_compiler(const tl_tf_function *function); /* or NULL */
const char *tl_call_mode_name(tl_call_mode mode);
