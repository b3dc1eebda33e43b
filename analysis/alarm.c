#include "analysis/alarm.h"

#include "capture/units.h"
#include "capture/walk.h"

#include <stdlib.h>

#define JITTER 0.1 /* of a period */

enum {
    FIRST_WINDOW = 8,
    WINDOW = 32,
    MAX_MEDIANS = 4096,
    MAX_QUOTED = 120,
};

/* The median of the last full window of durations. The first windows are short. */
typedef struct {
    int64_t median; /* 0 until one is full */
    uint32_t count, size;
    int64_t window[WINDOW];
} running_median;

typedef struct {
    bool is_past;  /* its threshold */
    int64_t since; /* the start of a delta counter's period, or 0 */
    double growth; /* in that period so far */
} counter_state;

struct tl_alarm {
    const tl_alarm_rule *rule;
    const tl_catalog *catalog;
    tl_alarm_handler *handler;
    void *context;
    tl_walker *walker;

    GArray *verdicts;
    GHashTable *medians; /* by name; steps have 0 */
    int64_t longest_limit;
    int64_t now;
    GArray *reported; /* by track: the start of the last open span or step that was */
    int64_t reported_detached;

    int64_t last_progress; /* or 0 */
    bool is_hung;
    uint64_t n_lost;
    int64_t last_loss;
    GArray *counters;
};

static G_GNUC_PRINTF(4, 5) bool ring(tl_alarm *self, tl_incident incident, int64_t noticed,
                                     const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);

    incident.text = text;
    return self->handler(self->context, &incident, noticed);
}

static tl_incident incident_at(const tl_alarm *self, Tl__Incident__Kind kind, int64_t start)
{
    tl_incident incident = TL__INCIDENT__INIT;
    incident.kind = kind;
    incident.pid = tl_catalog_process(self->catalog, 0)->pid;
    incident.start = start;
    return incident;
}

static int compare_durations(const void *a, const void *b)
{
    return TL_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static void learn(running_median *self, int64_t duration)
{
    self->window[self->count++] = duration;
    if (self->count < MAX(self->size, FIRST_WINDOW))
        return;

    qsort(self->window, self->count, sizeof *self->window, compare_durations);
    self->median = MAX(self->window[self->count / 2], 1);
    self->size = MIN(2 * self->count, WINDOW);
    self->count = 0;
}

static running_median *median_of(tl_alarm *self, uint32_t name)
{
    running_median *found = g_hash_table_lookup(self->medians, GUINT_TO_POINTER(name));
    if (!found && g_hash_table_size(self->medians) < MAX_MEDIANS) {
        found = g_new0(running_median, 1);
        g_hash_table_insert(self->medians, GUINT_TO_POINTER(name), found);
    }
    return found;
}

static int64_t limit_of(const tl_alarm *self, const running_median *usual)
{
    if (self->rule->over_median == 0)
        return self->rule->over;
    double limit = usual && usual->median ? (double)usual->median * self->rule->over_median : 9e18;
    return MAX(self->rule->over, (int64_t)MIN(limit, 9e18));
}

/* One that was reported while it was open is not reported again, nor are those around it. */
static int64_t *last_reported(tl_alarm *self, const tl_span *span)
{
    g_array_set_size(self->reported, MAX(self->reported->len, span->track + 1));
    return span->is_detached ? &self->reported_detached
                             : &g_array_index(self->reported, int64_t, span->track);
}

/* A step comes as a span with no name, and with its number. */
static void judge(tl_alarm *self, const tl_span *span, int64_t step_number)
{
    running_median *usual = self->rule->over_median > 0 ? median_of(self, span->name) : NULL;
    int64_t limit = limit_of(self, usual), median = usual ? usual->median : 0;
    int64_t end = span->fate == TL_FATE_FINISHED ? span->end : self->now;

    if (usual && span->fate == TL_FATE_FINISHED)
        learn(usual, end - span->start);
    if (usual && usual->median)
        self->longest_limit = MAX(self->longest_limit, limit_of(self, usual));
    if (end - span->start <= limit || span->start <= *last_reported(self, span))
        return;

    tl_incident incident = incident_at(
        self, self->rule->step ? TL__INCIDENT__KIND__SLOW_STEP : TL__INCIDENT__KIND__SLOW_SPAN,
        span->start);
    incident.tid = tl_catalog_track(self->catalog, span->track)->tid;
    incident.name = (char *)tl_catalog_name(self->catalog, span->name);
    g_autofree char *what =
        self->rule->step
            ? g_strdup_printf("step %" G_GINT64_FORMAT, step_number)
            : g_strndup(incident.name, tl_text_shorten(incident.name, MAX_QUOTED).size);
    bool is_taken =
        limit == self->rule->over
            ? ring(self, incident, end, "%s took over %s", what, duration_text(limit).text)
            : ring(self, incident, end, "%s took over %g times its median of %s", what,
                   self->rule->over_median, duration_text(median).text);
    if (is_taken)
        *last_reported(self, span) = span->start;
}

static void notice_call(tl_alarm *self, const tl_span *instant)
{
    const char *reason =
        tl_arg_text(tl_find_arg(self->catalog, instant->args, instant->n_args, TL_TRIGGER_REASON));
    tl_incident incident = incident_at(self, TL__INCIDENT__KIND__CALL, instant->start);
    incident.tid = tl_catalog_track(self->catalog, instant->track)->tid;

    tl_text shown = tl_text_shorten(reason, MAX_QUOTED);
    ring(self, incident, instant->start, "the program asked%s%.*s", shown.size ? ": " : "",
         (int)shown.size, shown.data);
}

static void on_span(void *context, const tl_span *span)
{
    tl_alarm *self = context;
    const char *name = tl_catalog_span_name(self->catalog, span->name);

    if (self->rule->on_call && span->kind == TL_KIND_INSTANT && g_str_equal(name, TL_TRIGGER_NAME))
        notice_call(self, span);
    if (self->rule->span && span->fate == TL_FATE_FINISHED &&
        tl_glob_passes(self->rule->span, self->verdicts, span->name, name))
        judge(self, span, 0);
}

static void on_open_span(void *context, const tl_span *span)
{
    tl_alarm *self = context;
    /* After a loss, a detached span may only seem to be open. */
    bool is_certain =
        span->fate == TL_FATE_OPEN && !(span->is_detached && span->start < self->last_loss);
    if (self->rule->span && is_certain && span->kind != TL_KIND_LOST &&
        span->kind != TL_KIND_INSTANT &&
        tl_glob_passes(self->rule->span, self->verdicts, span->name,
                       tl_catalog_span_name(self->catalog, span->name)))
        judge(self, span, 0);
}

static void note_progress(tl_alarm *self, int64_t time)
{
    self->last_progress = MAX(self->last_progress, time);
    self->is_hung = false;
}

static void on_open_step(void *context, const tl_step *step)
{
    tl_alarm *self = context;
    if (step->start > self->last_progress)
        note_progress(self, step->start);
    if (self->rule->step && (step->fate == TL_FATE_FINISHED || step->start > self->last_loss))
        judge(self, &(tl_span){.track = step->track, .fate = step->fate, step->start, step->end},
              step->number);
}

static void on_step(void *context, const tl_step *step)
{
    if (step->fate != TL_FATE_FINISHED)
        return;
    note_progress(context, step->end);
    on_open_step(context, step);
}

/* Samples also come early, for a snapshot or for another listener, and late. This turns one into
 * the growth in a period, and is false if only a part of one has passed. */
static bool gather_growth(counter_state *state, int64_t period, int64_t time, double *value)
{
    double n_periods = state->since ? (double)(time - state->since) / (double)period : 0;
    bool is_whole = n_periods > 1 - JITTER;

    state->growth += *value;
    *value = n_periods > 1 + JITTER ? state->growth / n_periods : state->growth;
    if (is_whole || !state->since)
        *state = (counter_state){state->is_past, time};
    return is_whole;
}

static void on_sample(void *context, const tl_sample *sample)
{
    tl_alarm *self = context;
    const tl_alarm_rule *rule = self->rule;
    const tl_counter *counter = tl_catalog_counter(self->catalog, sample->counter);
    g_array_set_size(self->counters, self->catalog->counters->len);
    counter_state *state = &g_array_index(self->counters, counter_state, sample->counter);

    double value = tl_counter_scaled(counter, sample->value);
    bool is_whole =
        counter->is_absolute || gather_growth(state, rule->period, sample->time, &value);
    bool is_above = value > rule->above, is_past = is_above || value < rule->below;
    if (!is_whole && !is_above)
        return;

    if (is_past && !state->is_past) {
        g_autofree char *title = tl_counter_title(counter);
        is_past =
            ring(self, incident_at(self, TL__INCIDENT__KIND__COUNTER, sample->time), sample->time,
                 "%s was %s, %s %s", title, number_text(value).text, is_above ? "above" : "below",
                 number_text(is_above ? rule->above : rule->below).text);
    }
    state->is_past = is_past;
}

tl_alarm *tl_alarm_new(const tl_alarm_rule *rule, const tl_catalog *catalog,
                       tl_alarm_handler *handler, void *context)
{
    tl_alarm *self = g_new(tl_alarm, 1);
    tl_visitor visitor = {on_span, on_step, on_sample, .context = self,
                          .plain_spans = rule->span ? NULL : tl_ignore_plain_spans};
    *self = (tl_alarm){rule,
                       catalog,
                       handler,
                       context,
                       tl_walker_new_live(catalog, &visitor),
                       g_array_new(false, true, 1),
                       g_hash_table_new_full(NULL, NULL, NULL, g_free),
                       rule->over,
                       .reported = g_array_new(false, true, sizeof(int64_t)),
                       .counters = g_array_new(false, true, sizeof(counter_state))};
    return self;
}

void tl_alarm_free(tl_alarm *alarm)
{
    tl_walker_free(alarm->walker);
    g_array_unref(alarm->verdicts);
    g_hash_table_unref(alarm->medians);
    g_array_unref(alarm->reported);
    g_array_unref(alarm->counters);
    g_free(alarm);
}

void tl_alarm_take(tl_alarm *alarm, const tl_batch *batch)
{
    tl_walker_take(alarm->walker, batch);
}

void tl_alarm_check(tl_alarm *alarm, int64_t now, int64_t steps_due_since)
{
    const tl_alarm_rule *rule = alarm->rule;
    uint64_t n_lost = tl_walker_totals(alarm->walker)->lost_events;
    bool is_losing = n_lost > alarm->n_lost;
    alarm->n_lost = n_lost;
    alarm->now = now;

    if (is_losing) { /* the ends and the steps that it waits for may have been dropped */
        alarm->last_loss = now;
        return;
    }
    if (rule->span || rule->step || rule->no_step_for > 0)
        tl_walker_peek(alarm->walker, TL_ALL_TRACKS,
                       &(tl_visitor){on_open_span, on_open_step, .context = alarm});

    int64_t since = alarm->last_progress ? alarm->last_progress : steps_due_since;
    if (rule->no_step_for > 0 && !alarm->is_hung &&
        now - rule->no_step_for > MAX(since, alarm->last_loss))
        alarm->is_hung = ring(alarm, incident_at(alarm, TL__INCIDENT__KIND__HANG, since), now,
                              "no step for %s", duration_text(rule->no_step_for).text);
}

bool tl_alarm_has_seen_steps(const tl_alarm *alarm)
{
    return alarm->last_progress != 0;
}

int64_t tl_alarm_longest_limit(const tl_alarm *alarm)
{
    return alarm->longest_limit;
}
