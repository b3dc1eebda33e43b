/* A list of arguments, or other events, whose text is valid UTF-8, and lives as long as they are in
 * it. */
#pragma once
#include "capture/catalog.h"

/* All zeros is an empty list that copies text. */
typedef struct {
    tl_event *items;
    uint32_t count, capacity;
    bool borrows_text; /* from a source whose text is valid already, and outlives the list */
} tl_args;

void tl_args_append(tl_args *args, const tl_event *more, size_t count);
void tl_args_remove(tl_args *args, uint32_t from, uint32_t count);
void tl_args_clear(tl_args *args);
