#include "analysis/groups.h"

#include "capture/hash.h"

struct tl_groups {
    size_t key_size, row_size;
    GHashTable *by_key;
    GPtrArray *rows;
};

tl_groups *tl_groups_new(size_t key_size, size_t row_size)
{
    tl_groups groups = {
        key_size, row_size,
        g_hash_table_new_full(tl_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        g_ptr_array_new_with_free_func(g_free)};
    return g_memdup2(&groups, sizeof groups);
}

void *tl_groups_row(tl_groups *groups, const void *key)
{
    g_autoptr(GBytes) wanted = g_bytes_new_static(key, groups->key_size);
    void *row = g_hash_table_lookup(groups->by_key, wanted);
    if (!row) {
        row = memcpy(g_malloc0(groups->row_size), key, groups->key_size);
        g_ptr_array_add(groups->rows, row);
        g_hash_table_insert(groups->by_key, g_bytes_new_static(row, groups->key_size), row);
    }
    return row;
}

static int compare_pointed_to(const void *a, const void *b, void *compare)
{
    return (*(GCompareFunc *)compare)(*(void *const *)a, *(void *const *)b);
}

GPtrArray *tl_groups_finish(tl_groups *groups, GCompareFunc compare)
{
    GPtrArray *rows = groups->rows;
    if (compare)
        g_ptr_array_sort_with_data(rows, compare_pointed_to, &compare);
    g_hash_table_unref(groups->by_key);
    g_free(groups);
    return rows;
}
