/* The relay's index of the declarations in the ring's log. Set `ring`, and leave the rest zero. */
#pragma once
#include "protocol/ring_log.h"

typedef struct {
    tl_ring *ring;
    tl_ring_log position;
    tl_buffer offsets[TL_DECLARE_TYPE_COUNT];
} tl_relay_log;

/* Takes in what was declared since the last call. False without memory. */
bool tl_relay_log_catch_up(tl_relay_log *log);
void tl_relay_log_clear(tl_relay_log *log);

uint32_t tl_relay_log_count(const tl_relay_log *log, tl_declaration_type type);

/* Copies out the body of a declaration, from 1 to the count. */
void tl_relay_log_get(const tl_relay_log *log, tl_declaration_type type, uint32_t number, void *ret,
                      size_t size);

/* Empty for a name that is not known. */
tl_text tl_relay_log_name(const tl_relay_log *log, uint32_t name);
