/* Turns events into a graph shaped like Arm NN's: a layer and a workload for each name, an
 * execution for each span, and an inference for each step. Set `log`, `out` and `flush`; leave the
 * rest zero. */
#pragma once
#include "client/relay_log.h"
#include "protocol/ring_reader.h"
#include "protocol/timeline.h"

typedef struct {
    tl_relay_log *log;
    tl_buffer *out;
    void (*flush)(void);

    bool is_on;    /* events are thrown away otherwise */
    size_t packet; /* the mark of the one that is open, or 0 */
    uint64_t n_guids;
    uint64_t labels[TL_LABEL_OTHER], start_class, end_class;
    tl_buffer threads;

    /* What this capture has been told. Servers forget it between captures. */
    bool has_network;
    tl_buffer has_layer;
    uint32_t n_sent[TL_DECLARE_TYPE_COUNT];

    void *detached; /* a tsearch() tree */
    size_t n_detached;
    tl_buffer early_ends; /* of detached spans whose begins the next sweep will bring */
    size_t n_old_ends;
} tl_relay_timeline;

tl_ring_handlers tl_relay_timeline_handlers(tl_relay_timeline *timeline);
void tl_relay_timeline_clear(tl_relay_timeline *timeline);

/* Sends the message directory, the well-known labels and all structure declared so far. */
void tl_relay_timeline_start(tl_relay_timeline *timeline);
void tl_relay_timeline_stop(tl_relay_timeline *timeline);

/* After each sweep. Leaves only whole packets in `out`. */
void tl_relay_timeline_end_sweep(tl_relay_timeline *timeline);
