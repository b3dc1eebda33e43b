#include "cli/top_tally.h"

#include "cli/input.h"
#include "cli/report_rows.h"
#include "common/clock.h"

#define LONGEST_DELAY (250 * TL_MS) /* from an event to its arrival here, if all keep up */

typedef struct {
    tl_summary *summary;
    tl_visitor visitor;
    int64_t start;
    uint64_t lost_before;
} period;

struct top_tally {
    tl_source *source;
    tl_walker *walker;
    period periods[TOP_PERIOD_COUNT];
};

#define TELL_EACH_PERIOD(self, function, ...)                                                      \
    for (period *each = (self)->periods; each < (self)->periods + TOP_PERIOD_COUNT; each++)        \
    each->visitor.function(each->visitor.context, __VA_ARGS__)

static void on_span(void *self, const tl_span *span)
{
    TELL_EACH_PERIOD((top_tally *)self, span, span);
}

static void on_plain_spans(void *self, const tl_plain_span *spans, size_t count)
{
    TELL_EACH_PERIOD((top_tally *)self, plain_spans, spans, count);
}

static void on_step(void *self, const tl_step *step)
{
    TELL_EACH_PERIOD((top_tally *)self, step, step);
}

static void on_sample(void *self, const tl_sample *sample)
{
    TELL_EACH_PERIOD((top_tally *)self, sample, sample);
}

static period period_from(const top_tally *self, int64_t start)
{
    tl_summary *summary = tl_summary_new(self->source);
    return (period){summary, tl_summary_visitor(summary), start,
                    tl_walker_totals(self->walker)->lost_events};
}

top_tally *top_tally_new(tl_source *source)
{
    top_tally *self = g_new(top_tally, 1);
    self->source = source;
    self->walker =
        tl_walker_new(source, &(tl_visitor){on_span, on_step, on_sample,
                                            .plain_spans = on_plain_spans, .context = self});
    for (top_period each = 0; each < TOP_PERIOD_COUNT; each++)
        self->periods[each] = period_from(self, source->header->start_time);
    return self;
}

void top_tally_free(top_tally *self)
{
    for (top_period each = 0; each < TOP_PERIOD_COUNT; each++)
        tl_summary_free(self->periods[each].summary);
    tl_walker_free(self->walker);
    g_free(self);
}

void top_tally_run(top_tally *self)
{
    while (tl_walker_advance(self->walker))
        continue;
}

/* Adds "per_s", from the row's amount at `key` if it has one. */
static json_t *with_rate(json_t *row, const char *key, double seconds)
{
    const json_t *amount = json_object_get(row, key);
    if (json_is_number(amount))
        add_members(row, "{so}", "per_s", json_number_or_null(json_number_value(amount) / seconds));
    return row;
}

static json_t *steps_row(const tl_analysis *analysis, double seconds)
{
    const tl_histogram *durations = &analysis->summary->step_durations;
    if (durations->count == 0)
        return json_null();

    json_t *row = json_pack("{sI}", "count", (json_int_t)durations->count);
    add_percentiles(analysis, row, durations);
    return with_rate(row, "count", seconds);
}

static json_t *frame_of(const top_tally *self, const period *of, int64_t end)
{
    tl_totals totals = *tl_walker_totals(self->walker);
    totals.cut_spans = 0; /* joining a program as it runs always cuts some */

    const tl_analysis analysis = {self->source, .summary = of->summary};
    g_autoptr(GPtrArray) sentences = list_caveats(self->source, &totals);
    json_t *ops = json_array(), *counters = json_array(), *caveats = json_array();
    double seconds = (double)(end - of->start) / TL_SECOND;

    tl_summary_seal(of->summary, &totals);
    for (guint i = 0; i < of->summary->ops->len; i++)
        json_array_append_new(ops, with_rate(op_row(&analysis, i), "count", seconds));
    for (guint i = 0; i < of->summary->counters->len; i++)
        json_array_append_new(counters,
                              with_rate(counter_stats_row(&analysis, i), "total", seconds));
    for (guint i = 0; i < sentences->len; i++)
        json_array_append_new(caveats, json_text_or_null(sentences->pdata[i]));

    return json_pack("{sI sI si sI so so so so}", "start_ns",
                     (json_int_t)(of->start - self->source->header->start_time), "dur_ns",
                     (json_int_t)(end - of->start), "processes",
                     self->source->catalog->processes->len, "lost_events",
                     (json_int_t)(totals.lost_events - of->lost_before), "caveats", caveats,
                     "steps", steps_row(&analysis, seconds), "ops", ops, "counters", counters);
}

void top_tally_look(top_tally *self, int64_t now, json_t *ret_frames[TOP_PERIOD_COUNT])
{
    /* Events come in bursts, so rates are right only if an interval ends where its events do. */
    period *interval = &self->periods[TOP_INTERVAL];
    int64_t latest = tl_walker_totals(self->walker)->last_time;
    int64_t end = latest > interval->start ? CLAMP(latest, now - LONGEST_DELAY, now) : now;

    for (top_period each = 0; each < TOP_PERIOD_COUNT; each++)
        ret_frames[each] = frame_of(self, &self->periods[each], end);
    tl_summary_free(interval->summary);
    *interval = period_from(self, end);
}
