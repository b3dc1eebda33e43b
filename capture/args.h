/* A list of arguments that owns their text, and has made it valid UTF-8. */
#pragma once
#include "capture/catalog.h"

GArray *tl_args_new(void); /* of tl_event */
void tl_args_append(GArray *args, const tl_event *more, size_t count);
