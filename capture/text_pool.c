#include "capture/text_pool.h"

#include "capture/hash.h"

struct tl_text_pool {
    GStringChunk *texts;
    GHashTable *known;
};

tl_text_pool *tl_text_pool_new(void)
{
    tl_text_pool fresh = {g_string_chunk_new(64 << 10), g_hash_table_new(tl_str_hash, g_str_equal)};
    return g_memdup2(&fresh, sizeof fresh);
}

void tl_text_pool_free(tl_text_pool *pool)
{
    g_hash_table_unref(pool->known);
    g_string_chunk_free(pool->texts);
    g_free(pool);
}

const char *tl_text_pool_keep(tl_text_pool *pool, const char *text)
{
    char *kept = g_hash_table_lookup(pool->known, text);
    if (!kept) {
        kept = g_string_chunk_insert(pool->texts, text);
        g_hash_table_add(pool->known, kept);
    }
    return kept;
}
