#include "client/relay_log.h"

bool tl_relay_log_catch_up(tl_relay_log *log)
{
    tl_declaration entry;
    while (tl_ring_log_next(&log->position, log->ring, &entry)) {
        tl_put_bytes(&log->offsets[entry.type], &entry.offset, sizeof entry.offset);
        if (log->offsets[entry.type].failed)
            log->position.problem = "there is no memory for an index of the declarations";
    }
    return !log->position.problem;
}

void tl_relay_log_clear(tl_relay_log *log)
{
    for (size_t type = 0; type < TL_COUNT(log->offsets); type++)
        tl_buffer_clear(&log->offsets[type]);
}

uint32_t tl_relay_log_count(const tl_relay_log *log, tl_declaration_type type)
{
    return (uint32_t)(log->offsets[type].size / sizeof(uint32_t));
}

static const uint8_t *body_of(const tl_relay_log *log, tl_declaration_type type, uint32_t number)
{
    return log->ring->log + ((const uint32_t *)log->offsets[type].data)[number - 1];
}

void tl_relay_log_get(const tl_relay_log *log, tl_declaration_type type, uint32_t number, void *ret,
                      size_t size)
{
    memcpy(ret, body_of(log, type, number), size);
}

tl_text tl_relay_log_name(const tl_relay_log *log, uint32_t name)
{
    bool is_known = name > 0 && name <= tl_relay_log_count(log, TL_DECLARE_NAME);
    return tl_text_of(is_known ? (const char *)body_of(log, TL_DECLARE_NAME, name) : NULL);
}
