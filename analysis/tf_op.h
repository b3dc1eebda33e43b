/* TensorFlow and JAX name an op "name:Type". */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *name, *type;
} tl_op_name;

/* False if `text` does not name an op. The parts are kept in `texts`, once each. */
bool tl_parse_tf_op(const char *text, GStringChunk *texts, tl_op_name *ret);
