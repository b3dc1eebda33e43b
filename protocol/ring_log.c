#include "protocol/ring_log.h"

#include <math.h>

static bool is_declared(const tl_ring_log *log, tl_declaration_type type, uint32_t number)
{
    return number <= log->counts[type];
}

static bool is_valid_counter(const tl_ring_log *log, const tl_counter_declaration *counter)
{
    const uint32_t names[] = {counter->category, counter->name, counter->description,
                              counter->units};
    for (size_t i = 0; i < TL_COUNT(names); i++)
        if (!is_declared(log, TL_DECLARE_NAME, names[i]))
            return false;

    return is_declared(log, TL_DECLARE_DEVICE, counter->device) &&
           is_declared(log, TL_DECLARE_COUNTER_SET, counter->counter_set) && counter->cores > 0 &&
           counter->cores <= TL_RING_MAX_CELLS - log->n_cells && isfinite(counter->resolution) &&
           counter->resolution > 0;
}

static bool is_valid(const tl_ring_log *log, const tl_declaration *entry, size_t size)
{
    switch (entry->type) {
    case TL_DECLARE_NAME:
        return size > 0 && entry->text[size - 1] == '\0' && entry->number < TL_RING_MAX_NAMES;
    case TL_DECLARE_DEVICE:
    case TL_DECLARE_COUNTER_SET:
        return size == sizeof entry->group && entry->number <= TL_RING_MAX_CELLS &&
               is_declared(log, TL_DECLARE_NAME, entry->group.name);
    case TL_DECLARE_COUNTER:
        return size == sizeof entry->counter && is_valid_counter(log, &entry->counter);
    case TL_DECLARE_ENTITY:
        return size == 0;
    case TL_DECLARE_LABEL:
    case TL_DECLARE_LINK:
        return size == sizeof entry->fact &&
               is_declared(log, TL_DECLARE_ENTITY, entry->fact.entity) &&
               is_declared(log, TL_DECLARE_NAME, entry->fact.key) &&
               is_declared(log,
                           entry->type == TL_DECLARE_LINK ? TL_DECLARE_ENTITY : TL_DECLARE_NAME,
                           entry->fact.value);
    default:
        return false;
    }
}

static bool copy_next(tl_ring_log *log, tl_reader in, tl_declaration *ret)
{
    tl_declaration_header header;
    const uint8_t *bytes = tl_read_bytes(&in, sizeof header);
    if (!bytes)
        return false;
    memcpy(&header, bytes, sizeof header);

    uint32_t padded = TL_ROUND_UP(header.size, 4u);
    bytes = tl_read_bytes(&in, padded);
    if (!bytes || header.size > sizeof ret->text)
        return false;
    memcpy(ret->text, bytes, header.size);

    ret->type = header.type;
    ret->number = header.number;
    ret->offset = log->offset + (uint32_t)sizeof header;
    ret->first_cell = log->n_cells;
    if (!is_valid(log, ret, header.size) || header.number != log->counts[header.type] + 1)
        return false;

    log->offset = ret->offset + padded;
    log->counts[header.type]++;
    if (header.type == TL_DECLARE_COUNTER)
        log->n_cells += ret->counter.cores;
    return true;
}

bool tl_ring_log_next(tl_ring_log *log, const tl_ring *ring, tl_declaration *ret)
{
    /* Pairs with the release in tl_memory_declare(). */
    uint32_t size = atomic_load_explicit(&ring->log_size, memory_order_acquire);
    if (log->problem || size == log->offset)
        return false;

    tl_reader in = tl_reader_of(ring->log, TL_MIN(size, sizeof ring->log));
    if (!copy_next(log, tl_reader_at(in, log->offset), ret))
        log->problem = "the shared memory holds a malformed declaration";
    return !log->problem;
}
