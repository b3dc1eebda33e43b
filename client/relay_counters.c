#include "client/relay_counters.h"

#include "client/relay_directory.h"
#include "common/clock.h"
#include "common/number.h"

#include <math.h>

enum {
    SHORTEST_PERIOD_US = 1000,
    MAX_SETTLING_BYTES = 1 << 20, /* enough for one counter that is 2^47 behind */
};

typedef struct {
    bool is_selected, is_absolute, is_double;
    double resolution;
    tl_number seen; /* of a running total: its value at the last sample */
    double owed;    /* and the steps of `resolution` that did not fit in 32 bits, or fell short */
} cell;

static cell *cells_of(const tl_relay_counters *counters)
{
    return (cell *)counters->cells.data;
}

static size_t count_cells(const tl_relay_counters *counters)
{
    return counters->cells.size / sizeof(cell);
}

static tl_number load(const tl_relay_counters *counters, size_t uid)
{
    return (tl_number){.bits = counters->log->ring->cells[uid].bits};
}

void tl_relay_counters_clear(tl_relay_counters *counters)
{
    tl_buffer_clear(&counters->cells);
}

void tl_relay_counters_send_directory(tl_relay_counters *counters)
{
    tl_relay_log *log = counters->log;
    counters->out->failed |= !tl_relay_log_catch_up(log);

    while (counters->n_counters < tl_relay_log_count(log, TL_DECLARE_COUNTER)) {
        tl_counter_declaration declared;
        tl_relay_log_get(log, TL_DECLARE_COUNTER, ++counters->n_counters, &declared,
                         sizeof declared);
        cell fresh = {false, declared.is_absolute, declared.is_double, declared.resolution};
        for (uint32_t core = 0; core < declared.cores; core++)
            tl_put_bytes(&counters->cells, &fresh, sizeof fresh);
    }
    counters->out->failed |= counters->cells.failed;
    tl_relay_directory_encode(counters->out, log);
}

static void announce_new_counters(tl_relay_counters *counters)
{
    tl_relay_log_catch_up(counters->log);
    if (counters->n_counters < tl_relay_log_count(counters->log, TL_DECLARE_COUNTER))
        tl_relay_counters_send_directory(counters);
}

void tl_relay_counters_skip_to_now(tl_relay_counters *counters)
{
    announce_new_counters(counters);
    for (size_t uid = 0; uid < count_cells(counters); uid++) {
        cell *state = &cells_of(counters)[uid];
        tl_number now = load(counters, uid);
        if (isfinite(tl_number_as_double(now, state->is_double)))
            state->seen = now;
        state->owed = 0;
    }
}

static uint32_t saturate(double steps)
{
    int64_t nearest = tl_nearest_integer(steps);
    return (uint32_t)TL_MIN(TL_MAX(nearest, 0), (int64_t)UINT32_MAX);
}

/* A level saturates. A running total catches up in later samples, so that its sum comes out right.
 */
static uint32_t wire_value(cell *state, tl_number now)
{
    if (state->is_absolute)
        return saturate(tl_number_as_double(now, state->is_double) / state->resolution);

    tl_number growth = tl_number_subtract(now, state->seen, state->is_double);
    double steps = tl_number_as_double(growth, state->is_double) / state->resolution;
    if (isfinite(steps)) {
        state->seen = now;
        state->owed += steps;
    }

    uint32_t value = saturate(state->owed);
    state->owed -= value;
    return value;
}

static bool is_behind(const cell *state)
{
    return state->is_selected && state->owed >= 1;
}

static bool is_selected(const cell *state)
{
    return state->is_selected;
}

/* False if no counter is due. */
static bool sample(tl_relay_counters *counters, bool (*is_due)(const cell *state))
{
    tl_auto_buffer values = {0};
    for (size_t uid = 0; uid < count_cells(counters); uid++) {
        cell *state = &cells_of(counters)[uid];
        if (is_due(state)) {
            tl_counter_value value = {(uint16_t)uid, wire_value(state, load(counters, uid))};
            tl_put_bytes(&values, &value, sizeof value);
        }
    }

    counters->out->failed |= values.failed;
    if (values.size == 0)
        return false;

    tl_counter_capture capture = {TL_PACKET_PERIODIC_CAPTURE, (uint64_t)tl_now()};
    tl_counter_capture_encode(counters->out, &capture, (const tl_counter_value *)values.data,
                              values.size / sizeof(tl_counter_value));
    return true;
}

void tl_relay_counters_settle(tl_relay_counters *counters)
{
    bool may_be_behind = counters->period > 0 && sample(counters, is_selected);
    while (may_be_behind && counters->out->size < MAX_SETTLING_BYTES)
        may_be_behind = sample(counters, is_behind);
}

void tl_relay_counters_select(tl_relay_counters *counters, tl_selection selection)
{
    cell *cells = cells_of(counters);
    size_t n_cells = count_cells(counters);

    tl_relay_counters_settle(counters);
    for (size_t uid = 0; uid < n_cells; uid++)
        cells[uid].is_selected = false;
    for (uint16_t uid; tl_selection_next(&selection, &uid);)
        if (uid < n_cells)
            cells[uid].is_selected = true;

    tl_auto_buffer uids = {0};
    for (size_t uid = 0; uid < n_cells; uid++)
        if (cells[uid].is_selected)
            tl_put_bytes(&uids, &(uint16_t){(uint16_t)uid}, sizeof(uint16_t));

    if (selection.period_us > 0)
        selection.period_us = TL_MAX(selection.period_us, SHORTEST_PERIOD_US);
    counters->period = uids.size > 0 ? selection.period_us * TL_US : 0;
    counters->next_sample = tl_now();
    tl_selection_encode(counters->out, &selection, (const uint16_t *)uids.data,
                        uids.size / sizeof(uint16_t));
}

int64_t tl_relay_counters_run(tl_relay_counters *counters)
{
    announce_new_counters(counters);
    if (counters->period == 0)
        return INT64_MAX;

    int64_t late = tl_now() - counters->next_sample;
    if (late >= 0) {
        sample(counters, is_selected);
        counters->next_sample += (late / counters->period + 1) * counters->period;
    }
    return counters->next_sample;
}
