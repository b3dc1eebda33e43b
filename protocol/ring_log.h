/* Reads the declarations in an agent's memory, which may be hostile: each is copied, then checked.
 */
#pragma once
#include "protocol/packet.h"
#include "protocol/ring.h"

/* All zeros is the start of the log. */
typedef struct {
    uint32_t offset;
    uint32_t counts[TL_DECLARE_TYPE_COUNT];
    uint32_t n_cells;
    tl_problem problem;
} tl_ring_log;

/* Whatever it refers to has been declared before it. */
typedef struct {
    tl_declaration_type type;
    uint32_t number;
    uint32_t offset;     /* of its body in the log */
    uint32_t first_cell; /* of a counter */
    union {
        char text[TL_RING_MAX_TEXT + 1];
        tl_group_declaration group;
        tl_counter_declaration counter;
        tl_fact_declaration fact;
    };
} tl_declaration;

/* False at the present end of the log, and for good once `problem` is set. */
bool tl_ring_log_next(tl_ring_log *log, const tl_ring *ring, tl_declaration *ret);
