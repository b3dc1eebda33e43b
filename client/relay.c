#include "client/relay.h"

#include "client/gate.h"
#include "client/relay_counters.h"
#include "client/relay_timeline.h"
#include "protocol/ring_reader.h"
#include "protocol/timeline.h"

#include <stdlib.h>

/* Nobody can nudge this reader, so it never sleeps for long while there may be events. */
#define LONGEST_SWEEP_INTERVAL (4 * TL_MS)
#define DIRECTORY_INTERVAL (100 * TL_MS)

struct tl_relay {
    tl_ring *ring;
    tl_buffer *out;
    tl_relay_log log;
    tl_relay_counters counters;
    tl_relay_timeline timeline;
    tl_timebase timebase;
    tl_ring_reader *reader;
    bool is_on;
    bool is_stopped; /* the server has deactivated the timeline, rather than said nothing yet */
    int64_t interval;
};

tl_relay *tl_relay_new(tl_ring *ring, tl_buffer *out, void (*flush)(void))
{
    tl_relay *relay = calloc(1, sizeof *relay);
    if (!relay)
        return NULL;

    relay->ring = relay->log.ring = ring;
    relay->out = out;
    relay->counters = (tl_relay_counters){.log = &relay->log, .out = out};
    relay->timeline = (tl_relay_timeline){.log = &relay->log, .out = out, .flush = flush};
    tl_timebase_init(&relay->timebase, ring->preamble.clock);
    relay->reader =
        tl_ring_reader_new(ring, &relay->timebase, tl_relay_timeline_handlers(&relay->timeline));
    if (!relay->reader) {
        free(relay);
        return NULL;
    }

    tl_gate_set(false);
    ring->never_wait = ring->wants_nudge = false;
    tl_relay_counters_send_directory(&relay->counters);
    return relay;
}

void tl_relay_free(tl_relay *relay)
{
    if (!relay)
        return;
    tl_ring_reader_free(relay->reader);
    tl_relay_timeline_clear(&relay->timeline);
    tl_relay_counters_clear(&relay->counters);
    tl_relay_log_clear(&relay->log);
    free(relay);
}

void tl_relay_send_directories(tl_relay *relay)
{
    tl_relay_counters_send_directory(&relay->counters);
    tl_message_directory_encode(relay->out);
}

static bool is_between_captures(const tl_relay *relay)
{
    return relay->is_stopped && relay->counters.period == 0;
}

/* What was counted between two captures belongs to neither. */
static void resume(tl_relay *relay)
{
    if (is_between_captures(relay))
        tl_relay_counters_skip_to_now(&relay->counters);
}

static size_t sweep(tl_relay *relay)
{
    relay->ring->heartbeat++;
    size_t chunks_freed = tl_ring_reader_sweep(relay->reader);
    tl_relay_timeline_end_sweep(&relay->timeline);
    return chunks_freed;
}

void tl_relay_select(tl_relay *relay, tl_selection selection)
{
    /* taplined takes the echo to mean that all earlier events have been sent. */
    if (relay->is_on)
        sweep(relay);
    if (selection.period_us > 0)
        resume(relay);
    tl_relay_counters_select(&relay->counters, selection);
}

static void stop_timeline(tl_relay *relay)
{
    tl_gate_set(false);
    /* The ends of detached spans are held back for one sweep. */
    for (int i = 0; relay->is_on && i < 2; i++)
        sweep(relay);
    tl_relay_timeline_stop(&relay->timeline);
    relay->is_on = false;
}

void tl_relay_set_timeline(tl_relay *relay, bool on)
{
    if (!on) {
        stop_timeline(relay);
        relay->is_stopped = true;
    } else if (!relay->is_on) {
        resume(relay);
        sweep(relay); /* throws away what an earlier capture left */
        tl_relay_timeline_start(&relay->timeline);
        relay->is_on = true;
        relay->is_stopped = false;
        relay->interval = TL_MS;
        tl_gate_set(true);
    }
}

int64_t tl_relay_run(tl_relay *relay)
{
    int64_t due = tl_relay_counters_run(&relay->counters);
    int64_t interval = DIRECTORY_INTERVAL;

    if (relay->is_on) {
        interval = tl_ring_next_interval(relay->interval, sweep(relay));
        interval = relay->interval = TL_MIN(interval, LONGEST_SWEEP_INTERVAL);
    } else if (is_between_captures(relay)) {
        return due;
    }
    int64_t next_look = tl_now() + interval;
    return TL_MIN(due, next_look);
}

void tl_relay_finish(tl_relay *relay)
{
    stop_timeline(relay);
    tl_relay_counters_settle(&relay->counters);
}
