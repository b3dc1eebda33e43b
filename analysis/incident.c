#include "analysis/incident.h"

#include "analysis/summary.h"

#define LEAST_LIKENESS 0.5

typedef struct {
    const tl_catalog *catalog;
    const tl_incident *incident;
    tl_incident_cause cause;
    bool is_found;
    GArray *self_times; /* by name, on the incident's thread */
    int64_t covered;
    double best_likeness;
} detective;

static bool is_its_thread(const detective *self, uint32_t track)
{
    return tl_catalog_track(self->catalog, track)->tid == self->incident->tid;
}

static int64_t *self_time_of(detective *self, uint32_t name)
{
    g_array_set_size(self->self_times, self->catalog->names->len);
    return &g_array_index(self->self_times, int64_t, name);
}

static void close_case(detective *self, int64_t end, tl_fate fate)
{
    self->is_found = true;
    self->cause.duration = end - self->incident->start;
    self->cause.is_open = fate != TL_FATE_FINISHED;
    if (self->cause.duration - self->covered >= self->cause.inner_time)
        self->cause.inner_name = 0;
}

/* Spans come as they end, so those before the culprit are the ones inside it. */
static void on_own_span(void *context, const tl_span *span)
{
    detective *self = context;
    if (self->is_found || !is_its_thread(self, span->track) || span->fate == TL_FATE_DETACHED)
        return;

    if (self->incident->kind == TL__INCIDENT__KIND__SLOW_SPAN &&
        span->start == self->incident->start &&
        g_str_equal(tl_catalog_name(self->catalog, span->name), self->incident->name)) {
        *self_time_of(self, span->name) += 1;
        self->covered *= !span->is_detached; /* what its first thread did next is not part of it */
        close_case(self, span->end, span->fate);
    } else if (tl_is_work(span->kind)) {
        int64_t total = *self_time_of(self, span->name) += span->self;
        self->covered += span->self;
        if (total > self->cause.inner_time) {
            self->cause.inner_name = span->name;
            self->cause.inner_time = total;
        }
    }
}

static void on_own_step(void *context, const tl_step *step)
{
    detective *self = context;
    if (!self->is_found && self->incident->kind == TL__INCIDENT__KIND__SLOW_STEP &&
        step->start == self->incident->start && is_its_thread(self, step->track))
        close_case(self, step->end, step->fate);
}

/* Threads that are in the same spans as the culprit are fellow victims. */
static void on_other_span(void *context, const tl_span *span)
{
    detective *self = context;
    int64_t start = self->incident->start, end = start + self->cause.duration;
    if (is_its_thread(self, span->track) || !tl_is_work(span->kind) ||
        *self_time_of(self, span->name))
        return;

    int64_t shared = MIN(end, span->end) - MAX(start, span->start);
    double likeness = (double)MIN(shared, span->self) /
                      (double)MAX(MAX(end, span->end) - MIN(start, span->start), 1);
    if (likeness > self->best_likeness) {
        self->best_likeness = likeness;
        self->cause.other_name = span->name;
        self->cause.other_track = span->track;
        self->cause.other_time = tl_span_duration(span);
    }
}

bool tl_explain_incident(tl_source *source, const tl_incident *incident, tl_incident_cause *ret)
{
    g_autoptr(GArray) self_times = g_array_new(false, true, sizeof(int64_t));
    detective self = {source->catalog, incident, .self_times = self_times,
                      .best_likeness = LEAST_LIKENESS};
    const tl_filter *original = source->filter;
    tl_filter during = {incident->start, INT64_MAX, .by_pid = true, .pid = incident->pid};
    source->filter = &during;

    tl_walker *walker =
        tl_walker_new(source, &(tl_visitor){on_own_span, on_own_step, .context = &self});
    while (!self.is_found && tl_walker_advance(walker))
        continue;
    tl_walker_free(walker);

    during.from = incident->start - self.cause.duration;
    during.until = incident->start + self.cause.duration;
    if (self.is_found)
        tl_walk(source, &(tl_visitor){on_other_span, .context = &self});
    source->filter = original;
    *ret = self.cause;
    return self.is_found;
}
