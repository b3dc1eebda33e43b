/* Keeps one copy of each text, as g_string_chunk_insert_const() does, for text from outside. */
#pragma once

typedef struct tl_text_pool tl_text_pool;

tl_text_pool *tl_text_pool_new(void);
void tl_text_pool_free(tl_text_pool *pool);

/* Equal texts give the same pointer, which lives as long as the pool. */
const char *tl_text_pool_keep(tl_text_pool *pool, const char *text);
