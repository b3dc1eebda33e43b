/* Rows of results, found by a key that is their first few bytes. Keys must have no padding. */
#pragma once
#include <glib.h>

typedef struct tl_groups tl_groups;

tl_groups *tl_groups_new(size_t key_size, size_t row_size);

/* A new row is zeros after its key. Rows do not move. */
void *tl_groups_row(tl_groups *groups, const void *key);

/* Frees `groups`, and returns its rows, in the order of their first use if `compare` finds a tie.
 * `compare` is given the rows themselves. */
GPtrArray *tl_groups_finish(tl_groups *groups, GCompareFunc compare);
