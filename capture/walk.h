/* Pairs a source's events into spans and steps, and hands each to a visitor as it ends, if the
 * source's filter passes it. It holds only what is open, so memory does not grow with the capture.
 * A source can be walked again, but only by one walker at a time. */
#pragma once
#include "capture/filter.h"
#include "capture/plain_spans.h"

/* Any of the functions may be NULL. What they are given lives for the call. */
typedef struct {
    void (*span)(void *context, const tl_span *span);
    void (*step)(void *context, const tl_step *step);
    void (*sample)(void *context, const tl_sample *sample);
    void (*loss)(void *context, uint32_t track, int64_t time, uint64_t count);
    void (*wait)(void *context, uint32_t track, int64_t time, int64_t duration);
    /* With this, plain spans may come here in bulk rather than to `span`, at half the cost. */
    void (*plain_spans)(void *context, const tl_plain_span *spans, size_t count);
    void *context;

    /* For a visitor that needs each track in the order of time. A span is announced to `begin` just
     * before the first thing that happens inside it, and then gives `late_arg` each argument that
     * it gains. One in which nothing happens is only visited whole. */
    void (*begin)(void *context, const tl_span *so_far);
    void (*late_arg)(void *context, const tl_span *so_far, const tl_event *arg);
    void (*step_begin)(void *context, const tl_step *so_far);

    void (*batch)(void *context, const tl_batch *batch); /* as it was read, whatever the filter */
} tl_visitor;

void tl_ignore_plain_spans(void *context, const tl_plain_span *spans, size_t count);

typedef struct {
    uint64_t spans, open_spans, instants, steps, samples;
    uint64_t cut_spans; /* with only one end inside the recording, stray ends among them */
    uint64_t lost_events;
    uint64_t waits;
    int64_t wait_time;
    int64_t first_time, last_time; /* first > last if nothing happened */
} tl_totals;

tl_totals tl_walk(tl_source *source, const tl_visitor *visitor);

/* The same in steps. Advancing visits what one batch holds, and is false once all has been visited.
 */
typedef struct tl_walker tl_walker;
tl_walker *tl_walker_new(tl_source *source, const tl_visitor *visitor);
bool tl_walker_advance(tl_walker *walker);
const tl_totals *tl_walker_totals(const tl_walker *walker); /* so far */
void tl_walker_free(tl_walker *walker);

/* A walker that is given its batches, for as long as a process runs. To stay bounded, it forgets
 * the oldest of the detached spans that never end. */
tl_walker *tl_walker_new_live(const tl_catalog *catalog, const tl_visitor *visitor);
void tl_walker_take(tl_walker *walker, const tl_batch *batch);

/* Shows what is open on a track to `span` and `step`, the outermost span first. The end of a
 * detached span whose begin has not been seen comes as TL_FATE_CUT. */
#define TL_ALL_TRACKS UINT32_MAX
void tl_walker_peek(const tl_walker *walker, uint32_t track, const tl_visitor *visitor);
/* Forgets all that, with no visit. */
void tl_walker_forget(tl_walker *walker, uint32_t track);

/* From the first event to the last. */
static inline int64_t tl_totals_duration(const tl_totals *totals)
{
    bool is_empty = totals->first_time > totals->last_time;
    return is_empty ? 0 : (totals->last_time - totals->first_time);
}
