/* Slices that a Chrome trace writes as a begin and an end. The file need not be in order of time,
 * so they are held, and paired once it has all been read. */
#pragma once
#include "capture/formats/chrome_event.h"

typedef struct {
    uint32_t track;
    tl_span_kind kind;
    uint32_t name;
    int64_t start, end; /* the end may be TL_UNFINISHED */
    const tl_event *args;
    size_t n_args;
} tl_chrome_slice;

typedef struct {
    int64_t pairs, total_ns, unmatched_ends, unclosed_begins;
} tl_chrome_pair_counts;

typedef struct tl_chrome_pairs tl_chrome_pairs;

/* An async end closes the latest begin of its name and id; any other, the latest on its thread. */
tl_chrome_pairs *tl_chrome_pairs_new(bool is_async);
void tl_chrome_pairs_free(tl_chrome_pairs *pairs);

void tl_chrome_pairs_begin(tl_chrome_pairs *pairs, const tl_chrome_event *event, uint32_t track,
                           tl_span_kind kind);
void tl_chrome_pairs_end(tl_chrome_pairs *pairs, const tl_chrome_event *event);

/* Hands over each slice, a parent before its children, with the arguments of both its ends. */
tl_chrome_pair_counts tl_chrome_pairs_finish(tl_chrome_pairs *pairs,
                                             void (*take)(void *context, tl_chrome_slice slice),
                                             void *context);
