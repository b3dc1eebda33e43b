#include "capture/formats/perfetto_tracks.h"

#include "capture/formats/viewer.h"

#include <inttypes.h>

enum {
    FLOOR_DEPTH = 500 /* Perfetto drops what is deeper than 512, so that goes on another track */
};

typedef struct {
    uint64_t uuid;
    bool is_native; /* Perfetto knows it as a process, and not only as a named track */
} process_state;

typedef struct {
    uint64_t floors[TL_MAX_DEPTH / FLOOR_DEPTH + 1];
    uint64_t steps;
    tl_lanes *lanes;
    bool is_native;
} track_state;

struct tl_perfetto_tracks {
    const tl_catalog *catalog;
    tl_packets *packets;
    tl_buffer *out;
    uint64_t n_uuids;
    GArray *processes, *tracks, *counters;
    GHashTable *claims;
};

static uint64_t begin_descriptor(tl_perfetto_tracks *self, uint64_t uuid)
{
    tl_packet_begin(self->packets, 0, PACKET_TRACK_DESCRIPTOR);
    tl_pb_uint(self->out, TRACK_UUID, uuid);
    return uuid;
}

/* `parent` may be 0, and `counter` NULL. */
static uint64_t add_track(tl_perfetto_tracks *self, uint64_t parent, const char *name,
                          const tl_counter *counter)
{
    uint64_t uuid = begin_descriptor(self, ++self->n_uuids);
    if (parent)
        tl_pb_uint(self->out, TRACK_PARENT, parent);
    tl_pb_string(self->out, TRACK_NAME, name);
    if (counter) {
        size_t mark = tl_pb_begin(self->out, TRACK_COUNTER);
        if (*counter->units)
            tl_pb_string(self->out, COUNTER_UNIT_NAME, counter->units);
        tl_pb_end(self->out, mark);
    }
    tl_packet_end(self->packets, TL_PACKET_NO_TIME);
    return uuid;
}

static process_state process_of(tl_perfetto_tracks *self, uint32_t id)
{
    process_state *state = TL_ELEMENT(self->processes, process_state, id);
    if (state->uuid)
        return *state;

    const tl_process *process = tl_catalog_process(self->catalog, id);
    if (!tl_claim(self->claims, process->pid, -1)) {
        g_autofree char *title = g_strdup_printf("%s %d", process->name, process->pid);
        return *state = (process_state){add_track(self, 0, title, NULL)};
    }

    *state = (process_state){begin_descriptor(self, ++self->n_uuids), true};
    size_t mark = tl_pb_begin(self->out, TRACK_PROCESS);
    tl_pb_int(self->out, PROCESS_PID, process->pid);
    if (*process->name)
        tl_pb_string(self->out, PROCESS_NAME, process->name);
    tl_pb_end(self->out, mark);
    tl_packet_end(self->packets, TL_PACKET_NO_TIME);
    return *state;
}

static uint64_t describe_thread(tl_perfetto_tracks *self, const tl_track *track, uint64_t uuid)
{
    begin_descriptor(self, uuid);
    size_t mark = tl_pb_begin(self->out, TRACK_THREAD);
    tl_pb_int(self->out, THREAD_PID, tl_catalog_process(self->catalog, track->process)->pid);
    tl_pb_int(self->out, THREAD_TID, track->tid);
    if (*track->name)
        tl_pb_string(self->out, THREAD_NAME, track->name);
    tl_pb_end(self->out, mark);
    tl_packet_end(self->packets, TL_PACKET_NO_TIME);
    return uuid;
}

/* One more in its process, named after it. The viewer draws those of one name as one. */
static uint64_t add_sibling(tl_perfetto_tracks *self, uint32_t id, const char *suffix)
{
    const tl_track *track = tl_catalog_track(self->catalog, id);
    g_autofree char *title = tl_track_title(track);
    g_autofree char *name =
        track->is_device
            ? g_strconcat(title, suffix, NULL)
            : g_strdup_printf("%s %" PRId64 "%s", *title ? title : "thread", track->tid, suffix);
    return add_track(self, process_of(self, track->process).uuid, name, NULL);
}

uint64_t tl_perfetto_thread_track(tl_perfetto_tracks *self, uint32_t track)
{
    track_state *state = TL_ELEMENT(self->tracks, track_state, track);
    if (tl_likely(state->floors[0]))
        return state->floors[0];

    const tl_track *thread = tl_catalog_track(self->catalog, track);
    state->is_native =
        !thread->is_device && process_of(self, thread->process).is_native &&
        tl_claim(self->claims, tl_catalog_process(self->catalog, thread->process)->pid,
                 thread->tid);
    return state->floors[0] = state->is_native ? describe_thread(self, thread, ++self->n_uuids)
                                               : add_sibling(self, track, "");
}

uint64_t tl_perfetto_span_track(tl_perfetto_tracks *self, const tl_span *span)
{
    if (!span->is_detached && span->depth < FLOOR_DEPTH)
        return tl_perfetto_thread_track(self, span->track);

    track_state *state = TL_ELEMENT(self->tracks, track_state, span->track);
    uint32_t floor = span->depth / FLOOR_DEPTH;
    uint64_t *uuid = floor > 0 ? &state->floors[floor] : tl_lanes_take(&state->lanes, span);
    if (!*uuid) {
        g_autofree char *deep = g_strdup_printf(", from depth %u", floor * FLOOR_DEPTH);
        bool is_device = tl_catalog_track(self->catalog, span->track)->is_device;
        *uuid = add_sibling(self, span->track, floor > 0 ? deep : is_device ? "" : ", overlapping");
    }
    return *uuid;
}

uint64_t tl_perfetto_step_track(tl_perfetto_tracks *self, uint32_t track)
{
    track_state *state = TL_ELEMENT(self->tracks, track_state, track);
    if (!state->steps)
        state->steps = add_sibling(self, track, ", steps");
    return state->steps;
}

uint64_t tl_perfetto_counter_track(tl_perfetto_tracks *self, uint32_t counter)
{
    uint64_t *uuid = TL_ELEMENT(self->counters, uint64_t, counter);
    if (!*uuid) {
        const tl_counter *definition = tl_catalog_counter(self->catalog, counter);
        g_autofree char *title = tl_counter_title(definition);
        *uuid = add_track(self, process_of(self, definition->process).uuid, title, definition);
    }
    return *uuid;
}

uint64_t tl_perfetto_new_global_track(tl_perfetto_tracks *self, const char *name)
{
    return add_track(self, 0, name, NULL);
}

tl_perfetto_tracks *tl_perfetto_tracks_new(const tl_catalog *catalog, tl_packets *packets)
{
    tl_perfetto_tracks fresh = {catalog,
                                packets,
                                &packets->out,
                                .processes = g_array_new(false, true, sizeof(process_state)),
                                g_array_new(false, true, sizeof(track_state)),
                                g_array_new(false, true, sizeof(uint64_t)),
                                tl_claims_new()};
    return g_memdup2(&fresh, sizeof fresh);
}

void tl_perfetto_tracks_finish(tl_perfetto_tracks *self)
{
    for (uint32_t id = 0; id < self->tracks->len; id++) {
        track_state *state = &g_array_index(self->tracks, track_state, id);
        if (state->is_native)
            describe_thread(self, tl_catalog_track(self->catalog, id), state->floors[0]);
        tl_lanes_clear(&state->lanes);
    }
    g_array_unref(self->processes);
    g_array_unref(self->tracks);
    g_array_unref(self->counters);
    g_hash_table_unref(self->claims);
    g_free(self);
}
