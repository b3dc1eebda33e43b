/* Selecting counters, and their values. The packet's header says whether it is periodic or per job,
 * and so which of the fields are on the wire. */
#pragma once
#include "protocol/packet.h"

typedef struct {
    uint32_t header;
    uint32_t period_us; /* periodic */
    uint64_t object;    /* per job */
    tl_reader uids;     /* after decoding: take them with tl_selection_next() */
} tl_selection;

/* With no uids, and no period or object, the body is empty, which means "stop". */
void tl_selection_encode(tl_buffer *out, const tl_selection *selection, const uint16_t *uids,
                         size_t n_uids);
/* Cannot fail: as in Arm NN, a body that is too short means "stop", and an odd byte is ignored. */
tl_selection tl_selection_decode(tl_packet packet);
bool tl_selection_next(tl_selection *selection, uint16_t *ret_uid);

typedef struct {
    uint16_t uid;
    uint32_t value;
} tl_counter_value;

typedef struct {
    uint32_t header;
    uint64_t timestamp;
    uint64_t object;  /* per job */
    tl_reader values; /* after decoding: take them with tl_counter_capture_next() */
} tl_counter_capture;

void tl_counter_capture_encode(tl_buffer *out, const tl_counter_capture *capture,
                               const tl_counter_value *values, size_t n_values);
tl_problem tl_counter_capture_decode(tl_packet packet, tl_counter_capture *ret);
bool tl_counter_capture_next(tl_counter_capture *capture, tl_counter_value *ret);
