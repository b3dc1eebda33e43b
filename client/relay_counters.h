/* Samples the ring's counters for a plain PIPE server. Set `log` and `out`, and leave the rest
 * zero. */
#pragma once
#include "client/relay_log.h"
#include "protocol/counters.h"

typedef struct {
    tl_relay_log *log;
    tl_buffer *out;
    tl_buffer cells; /* those that the server has been told of */
    uint32_t n_counters;
    int64_t period; /* 0 while nothing is selected */
    int64_t next_sample;
} tl_relay_counters;

void tl_relay_counters_clear(tl_relay_counters *counters);
void tl_relay_counters_send_directory(tl_relay_counters *counters);

/* Replaces the selection, and echoes what was applied. */
void tl_relay_counters_select(tl_relay_counters *counters, tl_selection selection);

/* Running totals count from here. */
void tl_relay_counters_skip_to_now(tl_relay_counters *counters);

/* Before sampling ends: sends what accrued since the last sample, in as many as that takes. */
void tl_relay_counters_settle(tl_relay_counters *counters);

/* Sends a new directory or a sample if one is due, and returns when the next sample is. */
int64_t tl_relay_counters_run(tl_relay_counters *counters);
