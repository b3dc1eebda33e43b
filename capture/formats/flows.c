#include "capture/formats/flows.h"

#include "capture/formats/export.h"

typedef struct {
    uint64_t id;
    int64_t start;
    tl_event correlation;
    uint32_t track;
} work;

typedef struct {
    const tl_catalog *catalog;
    tl_index *launches;
    GArray *works;
} finder;

static bool may_have_device(tl_source *source)
{
    if (!source->can_skip)
        return true;

    /* This reads the definitions, and skips the rest. */
    const tl_filter *filter = source->filter, nothing = {INT64_MAX, INT64_MAX};
    source->filter = &nothing;
    tl_walk(source, &(tl_visitor){0});
    source->filter = filter;

    for (guint i = 0; i < source->catalog->tracks->len; i++)
        if (tl_catalog_track(source->catalog, i)->is_device)
            return true;
    return false;
}

static void take_span(void *context, const tl_span *span)
{
    finder *self = context;
    if (!tl_fate_is_known(span->fate))
        return;

    tl_index_add_span(self->launches, span);
    const tl_event *correlation =
        tl_is_device_work(span->kind)
            ? tl_find_arg(self->catalog, span->args, span->n_args, TL_ARG_CORRELATION)
            : NULL;
    if (correlation && !tl_event_has_text(correlation))
        g_array_append_vals(self->works, &(work){span->id, span->start, *correlation, span->track},
                            1);
}

static int compare_ends(const void *a, const void *b)
{
    return TL_ORDER(((const tl_flow_end *)a)->span, ((const tl_flow_end *)b)->span);
}

GArray *tl_flows_find(tl_source *source)
{
    GArray *flows = g_array_new(false, false, sizeof(tl_flow_end));
    if (!may_have_device(source))
        return flows;

    g_autoptr(tl_index) launches = tl_index_new(source);
    g_autoptr(GArray) works = g_array_new(false, false, sizeof(work));
    tl_walk(source, &(tl_visitor){take_span, .plain_spans = tl_ignore_plain_spans,
                                  .context = &(finder){source->catalog, launches, works}});
    tl_index_seal(launches);

    for (guint i = 0; i < works->len; i++) {
        const work *each = &g_array_index(works, work, i);
        tl_span span = {.track = each->track, .args = &each->correlation, .n_args = 1};
        tl_index_place(launches, &span);
        if (span.launch && span.launch->start <= each->start)
            g_array_append_vals(
                flows, ((tl_flow_end[]){{span.launch->id, each->id}, {each->id, each->id}}), 2);
    }
    g_array_sort(flows, compare_ends);
    return flows;
}

const tl_flow_end *tl_flows_at(const GArray *flows, uint64_t span, size_t *ret_count)
{
    const tl_flow_end *ends = (const tl_flow_end *)flows->data;
    size_t first = 0, count = 0;
    for (size_t limit = flows->len; first < limit;) {
        size_t middle = first + (limit - first) / 2;
        if (ends[middle].span < span)
            first = middle + 1;
        else
            limit = middle;
    }

    while (first + count < flows->len && ends[first + count].span == span)
        count++;
    *ret_count = count;
    return count > 0 ? &ends[first] : NULL;
}
