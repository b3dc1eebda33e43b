#include "cli/findings_ending.h"

#include "analysis/demangle.h"
#include "capture/units.h"

enum {
    NAME_WIDTH = 48,
    MOST_DEATHS = 4,
    MOST_STACKS = 12,
    MOST_FRAMES = 8,
    MOST_COUNTERS = 12,
};

/* Threads that were inside the same spans. */
typedef struct {
    char *path;
    uint32_t track; /* of the first */
    guint n_threads;
    int64_t longest; /* in the innermost */
} stack;

static void add(json_t *rows, const char *kind, GString *text)
{
    g_autofree char *sentence = g_string_free(g_string_append_c(text, '.'), false);
    json_array_append_new(rows, json_pack("{ss ss}", "kind", kind, "text", sentence));
}

static short_text time_text(const tl_analysis *analysis, int64_t ticks)
{
    return duration_text(tl_source_ns(analysis->source, ticks));
}

static void append_name(GString *text, const tl_analysis *analysis, uint32_t name)
{
    g_autofree char *shortened =
        tl_short_name(tl_catalog_span_name(analysis->source->catalog, name), NAME_WIDTH);
    g_string_append(text, shortened);
}

static void append_thread(GString *text, const tl_analysis *analysis, uint32_t index)
{
    const tl_catalog *catalog = analysis->source->catalog;
    const tl_track *track = tl_catalog_track(catalog, index);
    g_string_append_printf(text, "%s%s%" G_GINT64_FORMAT "%s", track->name,
                           *track->name ? " (" : "", track->tid, *track->name ? ")" : "");
    if (catalog->processes->len > 1)
        g_string_append_printf(text, " of process %d",
                               tl_catalog_process(catalog, track->process)->pid);
}

static void append_cause(GString *text, const tl_analysis *analysis, const tl_incident_cause *cause)
{
    g_string_append_printf(text, cause->is_open ? ". It had not ended after %s" : ". It took %s",
                           time_text(analysis, cause->duration).text);
    if (cause->inner_name) {
        g_string_append_printf(text, ", %s of that in ",
                               time_text(analysis, cause->inner_time).text);
        append_name(text, analysis, cause->inner_name);
    }
    if (cause->other_time > 0) {
        g_string_append(text, ", while thread ");
        append_thread(text, analysis, cause->other_track);
        g_string_append_printf(text, " spent %s in ", time_text(analysis, cause->other_time).text);
        append_name(text, analysis, cause->other_name);
    }
}

static void add_incident(json_t *rows, const tl_analysis *analysis, const tl_incident *incident)
{
    const tl_source *source = analysis->source;
    int64_t offset = MAX(incident->start - source->header->start_time, 0);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "A trigger fired, %s into the capture", time_text(analysis, offset).text);
    if (source->catalog->processes->len > 1)
        g_string_append_printf(text, ", in process %d", incident->pid);
    g_string_append_printf(text, ": %s", incident->text);
    if (analysis->has_cause)
        append_cause(text, analysis, &analysis->cause);
    add(rows, "trigger", text);
}

static void add_deaths(json_t *rows, const tl_catalog *catalog, const bool *is_chosen)
{
    guint n_deaths = 0;
    for (guint i = 0; i < catalog->processes->len; i++) {
        const tl_process *process = tl_catalog_process(catalog, i);
        if (!is_chosen[i] || !*process->fate || n_deaths++ >= MOST_DEATHS)
            continue;
        GString *text = g_string_new(NULL);
        g_string_printf(text, "%s (%d) %s", process->name, process->pid, process->fate);
        add(rows, "death", text);
    }
    if (n_deaths > MOST_DEATHS) {
        GString *text = g_string_new(NULL);
        g_string_printf(text, "%u more ended badly; tapline info lists them",
                        n_deaths - MOST_DEATHS);
        add(rows, "death", text);
    }
}

static void free_stack(void *pointer)
{
    g_free(((stack *)pointer)->path);
    g_free(pointer);
}

static void add_stack(GPtrArray *stacks, const tl_analysis *analysis, const GPtrArray *spans)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (guint i = 0; i < spans->len; i++) {
        bool is_shown = i == 0 || i + MOST_FRAMES > spans->len;
        if (is_shown || i == 1)
            g_string_append(path, i == 0 ? "" : is_shown ? " > " : " > ...");
        if (is_shown)
            append_name(path, analysis, ((const tl_open_span *)spans->pdata[i])->name);
    }

    const tl_open_span *innermost = spans->pdata[spans->len - 1];
    stack *same = NULL;
    for (guint i = 0; !same && i < MIN(stacks->len, MOST_STACKS); i++)
        same = g_str_equal(((stack *)stacks->pdata[i])->path, path->str) ? stacks->pdata[i] : NULL;
    if (!same) {
        stack added = {g_strdup(path->str), innermost->track};
        g_ptr_array_add(stacks, same = g_memdup2(&added, sizeof added));
    }
    same->n_threads++;
    same->longest = MAX(same->longest, innermost->end - innermost->start);
}

static GPtrArray *find_stacks(const tl_analysis *analysis, const bool *is_chosen)
{
    const tl_catalog *catalog = analysis->source->catalog;
    const GArray *open = analysis->summary->open_spans;
    GPtrArray *stacks = g_ptr_array_new_with_free_func(free_stack);
    g_autoptr(GPtrArray) spans = g_ptr_array_new();

    for (guint i = 0; i < open->len; i++) {
        tl_open_span *span = &g_array_index(open, tl_open_span, i);
        uint32_t process = tl_catalog_track(catalog, span->track)->process;
        bool had_its_thread = span->end >= tl_catalog_process(catalog, process)->end_time;
        if (is_chosen[process] && had_its_thread && !span->is_detached)
            g_ptr_array_add(spans, span);
        if (spans->len > 0 && (i + 1 == open->len || span[1].track != span->track)) {
            add_stack(stacks, analysis, spans);
            g_ptr_array_set_size(spans, 0);
        }
    }
    return stacks;
}

static void add_stacks(json_t *rows, const tl_analysis *analysis, const bool *is_chosen)
{
    g_autoptr(GPtrArray) stacks = find_stacks(analysis, is_chosen);
    for (guint i = 0; i < MIN(stacks->len, MOST_STACKS); i++) {
        const stack *each = stacks->pdata[i];
        GString *text = g_string_new("Thread ");
        append_thread(text, analysis, each->track);
        if (each->n_threads > 1)
            g_string_append_printf(text, " and %u more were inside %s, for up to %s",
                                   each->n_threads - 1, each->path,
                                   time_text(analysis, each->longest).text);
        else
            g_string_append_printf(text, " was inside %s, for %s", each->path,
                                   time_text(analysis, each->longest).text);
        add(rows, "inside", text);
    }
    if (stacks->len > MOST_STACKS)
        add(rows, "inside",
            g_string_new("More threads are listed with the spans that are still open"));
    if (stacks->len == 0)
        add(rows, "inside", g_string_new("No thread was inside a recorded span"));
}

static void add_last_values(json_t *rows, const tl_analysis *analysis, const bool *is_chosen)
{
    const GArray *counters = analysis->summary->counters;
    g_autoptr(GString) text = g_string_new("Last counter values: ");
    guint n_shown = 0;

    for (guint i = 0; i < counters->len && n_shown <= MOST_COUNTERS; i++) {
        const tl_counter_stats *stats = &g_array_index(counters, tl_counter_stats, i);
        const tl_counter *counter = tl_catalog_counter(analysis->source->catalog, i);
        if (stats->samples == 0 || !is_chosen[counter->process])
            continue;

        g_autofree char *title = tl_counter_title(counter);
        short_text value = number_text(
            tl_counter_scaled(counter, counter->is_absolute ? stats->last : stats->sum));
        g_string_append(text, n_shown > 0 ? "; " : "");
        if (n_shown++ == MOST_COUNTERS)
            g_string_append(text, "and more, with the counters");
        else
            g_string_append_printf(text, counter->is_absolute ? "%s %s" : "%s grew by %s in all",
                                   title, value.text);
    }
    if (n_shown > 0)
        add(rows, "last_values", g_steal_pointer(&text));
}

json_t *list_ending_findings(const tl_analysis *analysis)
{
    const tl_source *source = analysis->source;
    const tl_filter *filter = &analysis->filter;
    const tl_incident *incident = source->ending ? source->ending->incident : NULL;
    bool is_hang = incident && incident->kind == TL__INCIDENT__KIND__HANG;
    json_t *rows = json_array();
    if (filter->from > INT64_MIN || filter->until < INT64_MAX || filter->by_step || filter->name)
        return rows;

    bool *is_chosen = g_new0(bool, source->catalog->processes->len + 1);
    bool is_any_chosen = false;
    for (guint i = 0; i < source->catalog->processes->len; i++) {
        const tl_process *process = tl_catalog_process(source->catalog, i);
        is_chosen[i] =
            (is_hang || *process->fate) && (!filter->by_pid || filter->pid == process->pid);
        is_any_chosen |= is_chosen[i];
    }

    if (incident)
        add_incident(rows, analysis, incident);
    if (is_any_chosen) {
        add_deaths(rows, source->catalog, is_chosen);
        add_stacks(rows, analysis, is_chosen);
        add_last_values(rows, analysis, is_chosen);
    }
    g_free(is_chosen);
    return rows;
}
