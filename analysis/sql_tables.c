#include "analysis/sql_tables.h"

#include "analysis/sql_scan.h"

#include <math.h>

#define NONE ((tl_cell){TL_CELL_NULL})

static tl_cell integer(int64_t value)
{
    return (tl_cell){TL_CELL_INTEGER, .integer = value};
}

static tl_cell integer_if(bool is_known, int64_t value)
{
    return is_known ? integer(value) : NONE;
}

static tl_cell positive(uint64_t value)
{
    return integer_if(value > 0, (int64_t)value);
}

static tl_cell real(double value)
{
    return isnan(value) ? NONE : (tl_cell){TL_CELL_REAL, .real = value};
}

static tl_cell text(const char *value)
{
    return *value ? (tl_cell){TL_CELL_TEXT, .text = value} : NONE;
}

static tl_cell nanoseconds(const tl_source *source, int64_t ticks)
{
    uint32_t tick_ps = source->header->tick_ps;
    if (tick_ps == 1000 || (ticks % 1000) * tick_ps % 1000 == 0)
        return integer(tl_source_ns(source, ticks));
    return real((double)((long double)ticks * tick_ps / 1000));
}

static tl_cell pid_of(const tl_catalog *catalog, uint32_t process)
{
    return integer(tl_catalog_process(catalog, process)->pid);
}

static tl_cell tid_of(const tl_track *track)
{
    return integer_if(!track->is_device, track->tid);
}

static tl_cell device_of(const tl_track *track)
{
    return integer_if(track->is_device, track->device);
}

static tl_cell stream_of(const tl_track *track)
{
    return integer_if(track->is_device, track->tid);
}

/* The length of any other is not known, nor even whether it is still going on. */
static bool is_row(tl_fate fate)
{
    return fate == TL_FATE_FINISHED || fate == TL_FATE_OPEN;
}

static tl_cell length(const tl_source *source, tl_fate fate, int64_t ticks)
{
    return fate == TL_FATE_FINISHED ? nanoseconds(source, ticks) : NONE;
}

static tl_cell step_name(const tl_catalog *catalog, const tl_step *step)
{
    const char *name = tl_catalog_name(catalog, step->name);
    return text(*name ? name : "step");
}

static const tl_sql_column span_columns[] = {
    {"id", TL_COLUMN_KEY},
    {"name", TL_COLUMN_TEXT},
    {"kind", TL_COLUMN_TEXT},
    {"ts", TL_COLUMN_START},
    {"dur"},
    {"self"},
    {"depth"},
    {"parent", TL_COLUMN_LINK | TL_COLUMN_EARLIER},
    {"pid"},
    {"tid"},
    {"device"},
    {"stream"},
    {"step", TL_COLUMN_PLACED},
    {"launch", TL_COLUMN_LINK | TL_COLUMN_PLACED},
    {"open"},
    {"args", TL_COLUMN_TEXT | TL_COLUMN_MADE},
    {"thread"},
};

enum {
    SPAN_ARGS = 15
};

static tl_cell parent_of(const tl_span *span)
{
    const tl_frame *parent = span->depth > 0 ? &span->parents[span->depth - 1] : NULL;
    return parent && tl_frame_is_shown(parent) ? integer((int64_t)parent->id) : NONE;
}

static void add_span(void *scan, const tl_span *span)
{
    if (!is_row(span->fate))
        return;

    const tl_source *source = tl_scan_source(scan);
    const tl_track *track = tl_catalog_track(source->catalog, span->track);
    tl_cell *row = TL_SCAN_ADD(
        scan, integer((int64_t)span->id), text(tl_catalog_span_name(source->catalog, span->name)),
        text(tl_span_kind_name(span->kind)), nanoseconds(source, span->start),
        length(source, span->fate, tl_span_duration(span)), length(source, span->fate, span->self),
        integer(span->depth), parent_of(span), pid_of(source->catalog, track->process),
        tid_of(track), device_of(track), stream_of(track),
        span->step ? integer(span->step->number) : NONE,
        span->launch ? integer((int64_t)span->launch->id) : NONE,
        integer(span->fate == TL_FATE_OPEN), NONE, integer(span->track));

    if (row && span->n_args > 0 && tl_scan_uses(scan, SPAN_ARGS))
        row[SPAN_ARGS] = text(tl_scan_args_text(scan, span));
}

static void add_step_as_span(void *scan, const tl_step *step)
{
    const tl_source *source = tl_scan_source(scan);
    const tl_track *track = tl_catalog_track(source->catalog, step->track);
    if (is_row(step->fate))
        TL_SCAN_ADD(scan, integer((int64_t)step->id), step_name(source->catalog, step),
                    text("step"), nanoseconds(source, step->start),
                    length(source, step->fate, tl_step_duration(step)), NONE, NONE, NONE,
                    pid_of(source->catalog, track->process), tid_of(track), device_of(track),
                    stream_of(track), integer(step->number), NONE,
                    integer(step->fate == TL_FATE_OPEN), NONE, integer(step->track));
}

static const tl_sql_column step_columns[] = {
    {"id", TL_COLUMN_KEY},
    {"number", TL_COLUMN_LINK},
    {"name", TL_COLUMN_TEXT},
    {"ts", TL_COLUMN_START},
    {"dur"},
    {"pid"},
    {"tid"},
    {"open"},
};

static void add_step(void *scan, const tl_step *step)
{
    const tl_source *source = tl_scan_source(scan);
    const tl_track *track = tl_catalog_track(source->catalog, step->track);
    if (is_row(step->fate))
        TL_SCAN_ADD(scan, integer((int64_t)step->id), integer(step->number),
                    step_name(source->catalog, step), nanoseconds(source, step->start),
                    length(source, step->fate, tl_step_duration(step)),
                    pid_of(source->catalog, track->process), tid_of(track),
                    integer(step->fate == TL_FATE_OPEN));
}

static const tl_sql_column sample_columns[] = {
    {"counter", TL_COLUMN_TEXT},
    {"ts", TL_COLUMN_START},
    {"value", TL_COLUMN_UNTYPED},
    {"pid"},
    {"counter_id"},
};

static void add_sample(void *scan, const tl_sample *sample)
{
    const tl_source *source = tl_scan_source(scan);
    const tl_counter *counter = tl_catalog_counter(source->catalog, sample->counter);
    TL_SCAN_ADD(scan, text(counter->name), nanoseconds(source, sample->time),
                tl_counter_is_exact(counter) ? integer(sample->value.integer)
                                             : real(tl_counter_scaled(counter, sample->value)),
                pid_of(source->catalog, counter->process), integer(sample->counter));
}

static const tl_sql_column loss_columns[] = {{"ts"}, {"events"}, {"pid"}, {"tid"}};
static const tl_sql_column wait_columns[] = {{"ts"}, {"dur"}, {"pid"}, {"tid"}};

static void add_mishap(tl_scan *scan, uint32_t track_id, int64_t time, tl_cell amount)
{
    const tl_source *source = tl_scan_source(scan);
    const tl_track *track = tl_catalog_track(source->catalog, track_id);
    TL_SCAN_ADD(scan, nanoseconds(source, time), amount, pid_of(source->catalog, track->process),
                tid_of(track));
}

static void add_loss(void *scan, uint32_t track, int64_t time, uint64_t count)
{
    add_mishap(scan, track, time, integer((int64_t)count));
}

static void add_wait(void *scan, uint32_t track, int64_t time, int64_t duration)
{
    add_mishap(scan, track, time, nanoseconds(tl_scan_source(scan), duration));
}

static const tl_sql_column capture_columns[] = {
    {"start_ts"},
    {"end_ts"},
    {"start_wall_ns"},
    {"clock", TL_COLUMN_TEXT},
    {"host", TL_COLUMN_TEXT},
    {"complete"},
};

static void list_capture(tl_scan *scan, const tl_catalog *catalog)
{
    const tl_source *source = tl_scan_source(scan);
    const tl_header *header = source->header;
    (void)catalog;
    TL_SCAN_ADD(scan, nanoseconds(source, header->start_time),
                source->ending ? nanoseconds(source, source->ending->end_time) : NONE,
                integer_if(header->start_wall_ns != 0, header->start_wall_ns), text(header->clock),
                text(header->host), integer(!source->damage));
}

static const tl_sql_column process_columns[] = {
    {"pid", TL_COLUMN_LINK},
    {"name", TL_COLUMN_TEXT},
    {"inner_pid"},
    {"agent", TL_COLUMN_TEXT},
    {"job", TL_COLUMN_TEXT},
    {"rank"},
    {"end_ts"},
};

static void list_processes(tl_scan *scan, const tl_catalog *catalog)
{
    for (guint i = 0; i < catalog->processes->len; i++) {
        const tl_process *process = tl_catalog_process(catalog, i);
        if (tl_scan_shows(scan, i))
            TL_SCAN_ADD(
                scan, integer(process->pid), text(process->name),
                integer_if(process->inner_pid != 0, process->inner_pid), text(process->agent),
                text(process->job), integer_if(process->rank >= 0, process->rank),
                process->end_time ? nanoseconds(tl_scan_source(scan), process->end_time) : NONE);
    }
}

static const tl_sql_column thread_columns[] = {
    {"id", TL_COLUMN_KEY}, {"name", TL_COLUMN_TEXT}, {"pid"}, {"tid"}, {"device"}, {"stream"},
};

static void list_threads(tl_scan *scan, const tl_catalog *catalog)
{
    for (guint i = 0; i < catalog->tracks->len; i++) {
        const tl_track *track = tl_catalog_track(catalog, i);
        if (tl_scan_shows(scan, track->process))
            TL_SCAN_ADD(scan, integer(i), text(track->name), pid_of(catalog, track->process),
                        tid_of(track), device_of(track), stream_of(track));
    }
}

static const tl_sql_column device_columns[] = {
    {"device", TL_COLUMN_LINK},
    {"name", TL_COLUMN_TEXT},
    {"pid"},
    {"vendor", TL_COLUMN_TEXT},
    {"cores"},
    {"clock_khz"},
    {"memory_size"},
    {"memory_bandwidth"},
    {"capability_major"},
    {"capability_minor"},
};

static void list_devices(tl_scan *scan, const tl_catalog *catalog)
{
    for (guint i = 0; i < catalog->devices->len; i++) {
        const tl_device *device = catalog->devices->pdata[i];
        if (tl_scan_shows(scan, device->process))
            TL_SCAN_ADD(scan, integer(device->index), text(device->name),
                        pid_of(catalog, device->process), text(device->vendor),
                        positive(device->cores), positive(device->clock_khz),
                        positive(device->memory_size), positive(device->memory_bandwidth),
                        positive(device->capability_major),
                        integer_if(device->capability_major > 0, device->capability_minor));
    }
}

static const tl_sql_column counter_columns[] = {
    {"id", TL_COLUMN_KEY},
    {"name", TL_COLUMN_TEXT},
    {"category", TL_COLUMN_TEXT},
    {"pid"},
    {"units", TL_COLUMN_TEXT},
    {"description", TL_COLUMN_TEXT},
    {"device", TL_COLUMN_TEXT},
    {"counter_set", TL_COLUMN_TEXT},
    {"core"},
    {"absolute"},
};

static void list_counters(tl_scan *scan, const tl_catalog *catalog)
{
    for (guint i = 0; i < catalog->counters->len; i++) {
        const tl_counter *counter = tl_catalog_counter(catalog, i);
        if (tl_scan_shows(scan, counter->process))
            TL_SCAN_ADD(scan, integer(i), text(counter->name), text(counter->category),
                        pid_of(catalog, counter->process), text(counter->units),
                        text(counter->description), text(counter->device),
                        text(counter->counter_set), integer_if(counter->core >= 0, counter->core),
                        integer(counter->is_absolute));
    }
}

static const tl_sql_column label_columns[] = {
    {"entity", TL_COLUMN_LINK}, {"pid"}, {"key", TL_COLUMN_TEXT}, {"value", TL_COLUMN_TEXT}};
static const tl_sql_column link_columns[] = {
    {"entity", TL_COLUMN_LINK}, {"pid"}, {"relation", TL_COLUMN_TEXT}, {"target", TL_COLUMN_LINK}};

static void list_facts(tl_scan *scan, const tl_catalog *catalog, bool links)
{
    for (guint i = 0; i < catalog->facts->len; i++) {
        const tl_fact *fact = catalog->facts->pdata[i];
        if (fact->is_link == links && (links || *fact->key) && tl_scan_shows(scan, fact->process))
            TL_SCAN_ADD(scan, integer((int64_t)fact->entity), pid_of(catalog, fact->process),
                        text(fact->key), links ? integer((int64_t)fact->target) : text(fact->text));
    }
}

static void list_labels(tl_scan *scan, const tl_catalog *catalog)
{
    list_facts(scan, catalog, false);
}

static void list_links(tl_scan *scan, const tl_catalog *catalog)
{
    list_facts(scan, catalog, true);
}

static const tl_sql_column entity_columns[] = {
    {"id", TL_COLUMN_LINK}, {"pid"}, {"type", TL_COLUMN_TEXT}, {"name", TL_COLUMN_TEXT}};

static int compare_entities(const tl_fact *a, const tl_fact *b)
{
    return a->process != b->process ? TL_ORDER(a->process, b->process)
                                    : TL_ORDER(a->entity, b->entity);
}

static int compare_facts(const void *a, const void *b)
{
    return compare_entities(*(tl_fact *const *)a, *(tl_fact *const *)b);
}

static void list_entities(tl_scan *scan, const tl_catalog *catalog)
{
    g_autoptr(GPtrArray) facts = g_ptr_array_new();
    g_ptr_array_extend(facts, catalog->facts, NULL, NULL);
    g_ptr_array_sort(facts, compare_facts); /* it is stable, so the latest label wins */

    for (guint i = 0; i < facts->len;) {
        const tl_fact *first = facts->pdata[i];
        tl_cell type = NONE, name = NONE;
        for (; i < facts->len && compare_entities(first, facts->pdata[i]) == 0; i++) {
            const tl_fact *fact = facts->pdata[i];
            if (!fact->is_link && strcmp(fact->key, "type") == 0)
                type = text(fact->text);
            if (!fact->is_link && strcmp(fact->key, "name") == 0)
                name = text(fact->text);
        }
        if (tl_scan_shows(scan, first->process))
            TL_SCAN_ADD(scan, integer((int64_t)first->entity), pid_of(catalog, first->process),
                        type, name);
    }
}

#define TABLE(name) #name, name##_columns, G_N_ELEMENTS(name##_columns)

const tl_sql_table tl_sql_tables[] = {
    {TABLE(span), {.span = add_span, .step = add_step_as_span}},
    {TABLE(step), {.step = add_step}},
    {TABLE(sample), {.sample = add_sample}},
    {TABLE(loss), {.loss = add_loss}},
    {TABLE(wait), {.wait = add_wait}},
    {TABLE(capture), .list = list_capture},
    {TABLE(process), .list = list_processes},
    {TABLE(thread), .list = list_threads},
    {TABLE(device), .list = list_devices},
    {TABLE(counter), .list = list_counters},
    {TABLE(entity), .list = list_entities},
    {TABLE(label), .list = list_labels},
    {TABLE(link), .list = list_links},
    {0},
};
