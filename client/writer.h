/* Writes records to the calling thread's ring: everything that the inline path leaves undone. */
#pragma once
#include "common/text.h"
#include "protocol/ring.h"

/* What it means to drop a record. */
typedef enum {
    TL_OPENS_SPAN,
    TL_CLOSES_SPAN,
    TL_LOSES_EVENT, /* a step or a detached span goes with it */
    TL_SPOILS_SPAN, /* without its argument, the innermost span would give wrong sums */
    TL_LOSES_NOTHING,
} tl_record_role;

typedef struct {
    uint32_t tag;
    uint32_t n_words;
    uint64_t words[3];
    tl_text text; /* follows the words, unless `data` is NULL */
} tl_record;

/* False if nothing records, or the record was dropped and counted. */
bool tl_write(tl_record_role role, const tl_record *record);

/* Whether the calling thread has a step open in this recording. Returns what it replaces. */
bool tl_writer_set_in_step(bool in_step);

void tl_writer_after_fork_in_child(void);
