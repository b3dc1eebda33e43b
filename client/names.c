/* Interning. The texts lie in the ring's log, and this is an index of them that is read without a
 * lock. A table that was outgrown is kept for readers still in it, which at most doubles the size.
 */
#include "client/agent.h"
#include "client/guest.h"
#include "client/tapline.h"
#include "common/text.h"

#include <sys/mman.h>

enum {
    FIRST_CAPACITY = 256
};

typedef struct {
    size_t mask, count;
    _Atomic uint64_t entries[]; /* the hash above the text's offset in the log; 0 is free */
} name_table;

static _Atomic(name_table *) newest_table;

static tapline_name look_up(const tl_ring *ring, tl_text text, uint32_t hash)
{
    const name_table *table = atomic_load_explicit(&newest_table, memory_order_acquire);
    if (!table)
        return 0;

    for (size_t i = hash & table->mask;; i = (i + 1) & table->mask) {
        /* Pairs with the release in place(). */
        uint64_t entry = atomic_load_explicit(&table->entries[i], memory_order_acquire);
        if (entry == 0)
            return 0;
        if (entry >> 32 != hash)
            continue;

        const uint8_t *stored = ring->log + (uint32_t)entry;
        tl_declaration_header header;
        memcpy(&header, stored - sizeof header, sizeof header);
        if (header.size == text.size + 1 && memcmp(stored, text.data, text.size) == 0)
            return header.number;
    }
}

static void place(name_table *table, uint64_t entry)
{
    size_t i = (entry >> 32) & table->mask;
    while (atomic_load_explicit(&table->entries[i], memory_order_relaxed))
        i = (i + 1) & table->mask;
    atomic_store_explicit(&table->entries[i], entry, memory_order_release);
    table->count++;
}

static name_table *table_with_room(void)
{
    name_table *old = newest_table;
    if (old && old->count < old->mask / 4 * 3)
        return old;

    size_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
    /* Not malloc, which might intern a name of its own in the middle of this. */
    name_table *table = mmap(NULL, sizeof *table + capacity * sizeof table->entries[0],
                             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        return NULL;

    table->mask = capacity - 1;
    for (size_t i = 0; old && i <= old->mask; i++)
        if (old->entries[i])
            place(table, old->entries[i]);
    newest_table = table;
    return table;
}

static tapline_name add(tl_text text, uint32_t hash)
{
    TL_KEEP_ERRNO;
    tl_memory_lock();

    tapline_name name = look_up(tl_memory_ring(), text, hash);
    name_table *table = name ? NULL : table_with_room();
    if (table) {
        uint32_t offset;
        name = tl_memory_declare(TL_DECLARE_NAME, text.data, text.size, &offset);
        if (name)
            place(table, (uint64_t)hash << 32 | offset);
    }

    tl_memory_unlock();
    return name;
}

tapline_name tapline_intern(const char *text)
{
    const tl_ring *ring = tl_agent_ring();
    tl_text kept = tl_text_shorten(text, TL_RING_MAX_TEXT);
    if (!ring || kept.size == 0)
        return 0;

    uint32_t hash = (uint32_t)tl_text_hash(kept);
    tapline_name name = look_up(ring, kept, hash);
    return name ? name : add(kept, hash);
}
