/* The walk's hot loop: pairs a run of begins and ends with no branch to tell them apart. */
#pragma once
#include "common/event.h"

#include <stddef.h>

/* A finished host span with no arguments: nearly all that a busy capture holds. */
typedef struct {
    int64_t duration, self;
    uint32_t name;
} tl_plain_span;

enum {
    TL_PLAIN_EVENTS = 512,
    TL_PLAIN_DEPTH = 64
};

typedef struct {
    size_t n_spans;
    tl_plain_span spans[TL_PLAIN_EVENTS / 2 + 1];

    /* What it left open is 1 to `depth`. Entry 0 has the time of the spans at the lowest level. */
    size_t depth;
    struct {
        int64_t start;
        uint64_t sum;
        uint32_t name, event;
    } open[TL_PLAIN_DEPTH + 2];
} tl_plain_run;

/* It closes only what it opens itself, and stops at any other event. Returns how many it took. */
size_t tl_pair_plain_spans(const tl_event *events, size_t count, tl_plain_run *ret);
