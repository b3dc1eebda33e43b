#include "cli/html/charts.h"

#include "analysis/excerpt.h"
#include "analysis/flame.h"
#include "analysis/series.h"
#include "cli/report_rows.h"

#include <math.h>

enum {
    MOST_BARS = 200,
    MOST_SERIES = 36,
    MOST_SPANS = 25000,
    MOST_THREADS = 32,
    MOST_STREAMS = 32,
    FOR_TRACKS = 50 * 1000, /* out of a timeline's bytes */
};

/* A bar is the slowest of "per_bar" steps in a row, so no slow step is averaged away. */
static json_t *step_bars(const tl_analysis *analysis, name_table *names)
{
    const report_list all = report_list_of(analysis, LIST_STEPS);
    const tl_step *steps = (const tl_step *)analysis->summary->steps->data;
    const guint per_bar = (all.count + MOST_BARS - 1) / MOST_BARS;
    page_list list = page_list_new(names, FOR_STEPS);

    for (guint first = 0; first < all.count; first += per_bar) {
        guint slowest = first;
        for (guint i = first; i < MIN(first + per_bar, all.count); i++)
            if (tl_step_duration(&steps[i]) > tl_step_duration(&steps[slowest]))
                slowest = i;

        json_t *row = all.make(analysis, slowest);
        json_object_del(row, "name"); /* without it, all the bars are sure to fit */
        page_list_add(&list, row);
    }

    json_t *bars = page_list_finish(&list, all.count);
    add_members(bars, "{si}", "per_bar", per_bar);
    return bars;
}

static json_t *whole_ns(const tl_source *source, double ticks)
{
    return json_real(round(ticks * source->header->tick_ps / 1000));
}

/* A row is [parent or -1, name, kind, count, total, self]. */
static json_t *flame_rows(const tl_source *source, tl_flame *flame, name_table *names)
{
    const GPtrArray *nodes = tl_flame_rank(flame);
    page_list list = page_list_new(names, FOR_FLAME);

    for (guint i = 0; i < nodes->len && !page_list_is_full(&list); i++) {
        const tl_flame_node *node = nodes->pdata[i];
        const char *name = node->parent ? tl_catalog_span_name(source->catalog, node->name)
                           : node->kind == TL_KIND_HOST ? "Host"
                                                        : "GPU";
        page_list_add(&list,
                      json_pack("[iiiIoo]", node->parent ? (int)node->parent->rank : -1,
                                page_list_name(&list, name), node->kind, (json_int_t)node->count,
                                whole_ns(source, node->total), whole_ns(source, node->self)));
    }

    json_t *rows = page_list_finish(&list, nodes->len);
    add_members(rows, "{sb}", "has_folded", tl_flame_has_folded(flame));
    return rows;
}

/* A counter's row, with points that are [column, low, high]. */
static json_t *series_rows(const tl_analysis *analysis, const tl_series_set *set, name_table *names)
{
    const report_list counters = report_list_of(analysis, LIST_COUNTERS);
    page_list list = page_list_new(names, FOR_SERIES);

    for (guint i = 0; i < set->all->len; i++) {
        const tl_series *series = set->all->pdata[i];
        json_t *row = counters.make(analysis, series->counter), *points = json_array();

        for (int at = 0; at < TL_SERIES_COLUMNS; at++)
            if (series->columns[at].low <= series->columns[at].high)
                json_array_append_new(points, json_pack("[iff]", at, series->columns[at].low,
                                                        series->columns[at].high));
        add_members(row, "{so}", "points", points);
        page_list_add(&list, row);
    }

    const tl_source *source = analysis->source;
    const int64_t start = analysis->summary->totals.first_time - source->header->start_time;
    json_t *rows = page_list_finish(&list, set->n_varying);
    add_members(rows, "{si so}", "columns", TL_SERIES_COLUMNS, "start_ns",
                json_time(source, start));
    return rows;
}

typedef struct {
    const tl_catalog *catalog;
    page_list list;
    uint32_t ids[MOST_THREADS + MOST_STREAMS]; /* of the list's rows */
    int n_threads, n_streams;
} track_list;

/* Its index in the list, or -1 if there is no room for it. */
static int place_track(track_list *self, uint32_t id)
{
    const int count = self->n_threads + self->n_streams;
    for (int i = 0; i < count; i++)
        if (self->ids[i] == id)
            return i;

    const tl_track *track = tl_catalog_track(self->catalog, id);
    if (track->is_device ? self->n_streams == MOST_STREAMS : self->n_threads == MOST_THREADS)
        return -1;
    page_list_add(&self->list,
                  json_pack("{ss si sI so}", "name", track->name, "pid",
                            tl_catalog_process(self->catalog, track->process)->pid, "tid",
                            (json_int_t)track->tid, "device",
                            track->is_device ? json_integer(track->device) : json_null()));
    if (page_list_is_full(&self->list))
        return -1;

    self->n_streams += track->is_device;
    self->n_threads += !track->is_device;
    self->ids[count] = id;
    return count;
}

/* A row is [track, name, kind, flags, start, duration]. Times count from the step's start, which
 * keeps them exact as doubles. timeline_layout.js names the flags. */
static json_t *timeline_of(const tl_analysis *analysis, const tl_step *step, name_table *names)
{
    tl_source *source = analysis->source;
    g_autoptr(tl_excerpt) excerpt = tl_excerpt_of(source, step, MOST_SPANS);
    const int64_t origin = step ? step->start : source->header->start_time;
    page_list list = page_list_new(names, FOR_A_TIMELINE - FOR_TRACKS);
    track_list tracks = {source->catalog, page_list_new(names, FOR_TRACKS)};

    if (step)
        place_track(&tracks, step->track);
    for (guint i = 0; i < excerpt->spans->len && !page_list_is_full(&list); i++) {
        const tl_excerpt_span *span = &g_array_index(excerpt->spans, tl_excerpt_span, i);
        const int track = place_track(&tracks, span->track);
        if (track < 0)
            continue;

        int name = page_list_name(&list, tl_catalog_span_name(source->catalog, span->name));
        int flags = span->is_foreign | span->is_unfinished << 1 | span->is_detached << 2;
        page_list_add(&list, json_pack("[iiiioo]", track, name, span->kind, flags,
                                       json_time(source, span->start - origin),
                                       json_time(source, span->end - span->start)));
    }

    json_t *timeline = page_list_finish(&list, excerpt->n_seen);
    add_members(timeline, "{so}", "tracks", tracks.list.rows);
    return timeline;
}

/* The slowest step and any other that is the median one, or else the whole capture. */
static json_t *timelines_of(const tl_analysis *analysis, name_table *names)
{
    if (!analysis->comparison)
        return json_pack("[o]", timeline_of(analysis, NULL, names));

    const tl_step *const *steps = analysis->comparison->steps;
    const tl_filter *original = analysis->source->filter;
    analysis->source->filter = &analysis->filter;

    json_t *timelines = json_pack("[o]", timeline_of(analysis, steps[TL_SLOWEST], names));
    if (steps[TL_MEDIAN] != steps[TL_SLOWEST])
        json_array_append_new(timelines, timeline_of(analysis, steps[TL_MEDIAN], names));
    analysis->source->filter = original;
    return timelines;
}

typedef struct {
    tl_flame *flame;
    tl_series_set *series;
} collectors;

static void on_span(void *context, const tl_span *span)
{
    tl_flame_add(((collectors *)context)->flame, span);
}

static void on_sample(void *context, const tl_sample *sample)
{
    tl_series_set_add(((collectors *)context)->series, sample);
}

void add_charts(json_t *data, const tl_analysis *analysis, name_table *names)
{
    g_autoptr(tl_flame) flame = tl_flame_new();
    g_autoptr(tl_series_set) series = tl_series_set_new(analysis->summary, MOST_SERIES);
    tl_walk(analysis->source,
            &(tl_visitor){on_span, .sample = on_sample, .context = &(collectors){flame, series}});

    json_t *kinds = json_array();
    for (tl_span_kind kind = 0; kind < TL_KIND_COUNT; kind++)
        json_array_append_new(kinds, json_string(tl_span_kind_name(kind)));

    json_object_set_new(data, "kinds", kinds);
    json_object_set_new(data, "steps", step_bars(analysis, names));
    json_object_set_new(data, "flame", flame_rows(analysis->source, flame, names));
    json_object_set_new(data, "series", series_rows(analysis, series, names));
    json_object_set_new(data, "timelines", timelines_of(analysis, names));
}
