/* xprof finds a step's events by descent from a root, where tapline goes by time. So each step is
 * a root on a line of its own, linked to the outermost spans that lie inside it. Which those are,
 * and which op launched each kernel, takes a first walk to find out. */
#include "capture/error.h"
#include "capture/formats/xspace.h"
#include "capture/formats/xspace_dialect.h"
#include "capture/formats/xspace_layout.h"
#include "capture/formats/xspace_schema.h"

#define STEP_KIND TL_KIND_COUNT
#define LINK_TAG (UINT64_C(0x74) << 56) /* keeps our links apart from TensorFlow's own */

typedef struct {
    const tl_source *source;
    const tl_catalog *catalog;
    bool is_native; /* from TensorFlow or JAX, so its names already suit xprof */

    int64_t first_time, last_time;
    GHashTable *overhanging; /* the ids of parents that outlast their steps */
    GHashTable *launch_ops;  /* a name or 0, by the id of each launch that is written */

    tl_xwriter *writer;
    tl_xlayout *layout;
} exporter;

static bool is_overhanging(const tl_span *span)
{
    return span->step && span->end > span->step->end;
}

static void survey_times(exporter *self, int64_t start, int64_t end)
{
    self->first_time = MIN(self->first_time, start);
    self->last_time = MAX(self->last_time, MAX(start, end));
}

static uint32_t enclosing_op(const tl_span *span)
{
    for (uint32_t i = span->depth; i-- > 0;)
        if (span->parents[i].kind == TL_KIND_HOST)
            return span->parents[i].name;
    return 0;
}

static void survey_span(void *context, const tl_span *span)
{
    exporter *self = context;
    survey_times(self, span->start, span->end);
    if (is_overhanging(span) && span->self < tl_span_duration(span))
        g_hash_table_add(self->overhanging, GSIZE_TO_POINTER(span->id));
    if (span->kind == TL_KIND_API)
        g_hash_table_insert(self->launch_ops, GSIZE_TO_POINTER(span->id),
                            GUINT_TO_POINTER(self->is_native ? 0 : enclosing_op(span)));
}

static void survey_step(void *context, const tl_step *step)
{
    survey_times(context, step->start, step->end);
}

static uint64_t picoseconds(const exporter *self, int64_t from, int64_t until)
{
    return until > from ? ((uint64_t)until - (uint64_t)from) * self->source->header->tick_ps : 0;
}

static uint32_t metadata_for(const exporter *self, const tl_xwriter_line *line, uint32_t name,
                             tl_span_kind kind, bool is_finished)
{
    tl_xwriter_plane *plane = tl_xwriter_line_plane(line);
    uint64_t key = (uint64_t)name << 5 | kind << 1 | is_finished;
    uint32_t known = tl_xwriter_find_metadata(plane, key);
    if (known)
        return known;

    const char *own = tl_catalog_name(self->catalog, name);
    if (kind == STEP_KIND)
        return tl_xwriter_add_metadata(plane, key, "step", own, XSPACE_OWN_STEP_KIND);

    const char *shown = tl_catalog_span_name(self->catalog, name);
    g_autofree char *op = tl_xprof_op_name(shown);
    if (!self->is_native && is_finished && kind == TL_KIND_HOST)
        shown = op;
    else if (!self->is_native && kind == TL_KIND_MEMCPY)
        shown = tl_xprof_copy_name(shown);
    return tl_xwriter_add_metadata(plane, key, shown, own, tl_span_kind_name(kind));
}

static void add_link(tl_xstat_list stats, const char *type, const char *id, const tl_step *step)
{
    tl_xstat_add_int(stats, type, 0);
    tl_xstat_add(stats, id, &(tl_event){.bits = LINK_TAG ^ step->id, .kind = TL_VALUE_UINT});
}

/* A span that outlasts its step gets no link, or it would take the next step's spans along. */
static bool needs_link(const exporter *self, const tl_span *span)
{
    if (!span->step || span->step->fate != TL_FATE_FINISHED)
        return false;
    if (tl_catalog_track(self->catalog, span->track)->is_device)
        return tl_is_device_work(span->kind) &&
               !(span->launch &&
                 g_hash_table_contains(self->launch_ops, GSIZE_TO_POINTER(span->launch->id)));
    if (self->source->header->is_grouped)
        return !tl_find_arg(self->catalog, span->args, span->n_args, "_c");
    if (g_hash_table_contains(self->overhanging, GSIZE_TO_POINTER(span->id)))
        return false;
    if (span->depth == 0 || span->is_detached)
        return true;

    const tl_frame *parent = &span->parents[span->depth - 1];
    return !tl_frame_is_shown(parent) || parent->start < span->step->start ||
           g_hash_table_contains(self->overhanging, GSIZE_TO_POINTER(parent->id));
}

static void add_args(const exporter *self, tl_xstat_list stats, const tl_span *span)
{
    bool is_linked = span->kind == TL_KIND_API || tl_is_device_work(span->kind);
    uint64_t process = tl_catalog_track(self->catalog, span->track)->process;

    for (uint32_t i = 0; i < span->n_args; i++) {
        const char *key = tl_catalog_name(self->catalog, span->args[i].name);
        const char *stat = tl_xprof_stat_name(key, span->kind, self->is_native);
        int64_t id;
        if (is_linked && strcmp(key, TL_ARG_CORRELATION) == 0 &&
            tl_arg_integer(&span->args[i], &id))
            tl_xstat_add_int(stats, "correlation_id", id ^ (int64_t)(process << 40));
        else if (stat)
            tl_xstat_add(stats, stat, &span->args[i]);
    }
}

/* Files of 2020 name a kernel's op in a stat that xprof no longer reads. */
static void add_op(const exporter *self, tl_xstat_list stats, const tl_span *span)
{
    if (tl_find_arg(self->catalog, span->args, span->n_args, "tf_op"))
        return;

    const char *old = tl_arg_text(tl_find_arg(self->catalog, span->args, span->n_args, "level 0"));
    void *name = span->launch
                     ? g_hash_table_lookup(self->launch_ops, GSIZE_TO_POINTER(span->launch->id))
                     : NULL;
    g_autofree char *op =
        name ? tl_xprof_op_name(tl_catalog_name(self->catalog, GPOINTER_TO_UINT(name))) : NULL;
    if (op || old)
        tl_xstat_add_text(stats, "tf_op", op ? op : old);
}

static void add_fate(tl_xstat_list stats, tl_fate fate)
{
    if (fate != TL_FATE_FINISHED)
        tl_xstat_add_text(stats, XSPACE_OWN_FATE,
                          fate == TL_FATE_OPEN ? XSPACE_OWN_OPEN_FATE : "end unknown");
}

static void write_span(void *context, const tl_span *span)
{
    exporter *self = context;
    if (span->fate == TL_FATE_DETACHED)
        return;

    bool is_finished = span->fate == TL_FATE_FINISHED;
    tl_xwriter_line *line = tl_xlayout_place_span(self->layout, span);
    tl_xstat_list stats = tl_xwriter_begin_event(
        self->writer, line, metadata_for(self, line, span->name, span->kind, is_finished),
        picoseconds(self, self->first_time, span->start), picoseconds(self, span->start, span->end),
        span->depth);
    add_args(self, stats, span);
    add_fate(stats, span->fate);
    if (is_finished && tl_is_device_work(span->kind)) {
        tl_xprof_add_details(stats, self->catalog, span);
        add_op(self, stats, span);
    }
    if (needs_link(self, span))
        add_link(stats, "_ct", "_c", span->step);
    tl_xwriter_end_event(self->writer);
}

static void write_step(void *context, const tl_step *step)
{
    exporter *self = context;
    int64_t thread = tl_xlayout_line_id(self->layout, step->track);
    tl_xwriter_line *line = tl_xlayout_place_step(self->layout, step);
    tl_xstat_list stats = tl_xwriter_begin_event(
        self->writer, line, metadata_for(self, line, step->name, STEP_KIND, true),
        picoseconds(self, self->first_time, step->start), picoseconds(self, step->start, step->end),
        0);
    tl_xstat_add_int(stats, "step_num", step->number);
    tl_xstat_add_int(stats, XSPACE_OWN_THREAD, thread);
    add_fate(stats, step->fate);
    if (step->fate == TL_FATE_FINISHED) {
        tl_xstat_add_int(stats, "_r", 1);
        add_link(stats, "_pt", "_p", step);
    }
    tl_xwriter_end_event(self->writer);
}

static void add_wall_time(tl_xstat_list stats, const char *name, const tl_source *source,
                          int64_t time)
{
    int64_t elapsed = tl_source_ns(source, time - source->header->start_time);
    tl_xstat_add(
        stats, name,
        &(tl_event){.integer = source->header->start_wall_ns + elapsed, .kind = TL_VALUE_UINT});
}

static void describe_run(exporter *self, const tl_totals *totals)
{
    const tl_source *source = self->source;
    tl_xstat_list task =
        tl_xwriter_plane_stats(tl_xwriter_add_plane(self->writer, 0, XSPACE_TASK_PLANE));
    tl_xstat_add_int(task, XSPACE_OWN_IS_GROUPED, source->header->is_grouped);
    if (source->header->start_wall_ns != 0) {
        add_wall_time(task, "profile_start_time", source, self->first_time);
        add_wall_time(task, "profile_stop_time", source, self->last_time);
    }

    g_autofree char *loss = g_strdup_printf("events lost: %" G_GUINT64_FORMAT, totals->lost_events);
    g_autofree char *damage = g_strconcat("incomplete: ", source->damage, NULL);
    if (totals->lost_events > 0)
        tl_xwriter_add_text(self->writer, XSPACE_WARNING, loss);
    if (source->damage)
        tl_xwriter_add_text(self->writer, XSPACE_WARNING, damage);
    tl_xwriter_add_text(self->writer, XSPACE_HOSTNAME,
                        *source->header->host ? source->header->host : "localhost");
}

static tl_totals write_events(exporter *self, tl_source *source)
{
    self->layout = tl_xlayout_new(self->writer, self->catalog, self->is_native);
    tl_visitor visitor = {write_span, write_step, .context = self};
    tl_walker *walker = tl_walker_new(source, &visitor);
    while (!tl_xwriter_has_failed(self->writer) && tl_walker_advance(walker))
        continue;
    tl_totals totals = *tl_walker_totals(walker);
    tl_walker_free(walker);
    tl_xlayout_free(self->layout);
    return totals;
}

bool tl_export_xspace(tl_source *source, FILE *file, tl_totals *ret, GError **error)
{
    g_autoptr(GHashTable) overhanging = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) launch_ops = g_hash_table_new(NULL, NULL);
    g_autoptr(tl_xwriter) writer = tl_xwriter_new(TL_XSPACE_MAX_SIZE);
    exporter self = {
        .source = source,
        .catalog = source->catalog,
        .is_native = strcmp(source->header->format, "xspace") == 0 && source->header->is_grouped,
        .first_time = INT64_MAX,
        .last_time = INT64_MIN,
        .overhanging = overhanging,
        .launch_ops = launch_ops,
        .writer = writer,
    };

    tl_walk(source, &(tl_visitor){survey_span, survey_step, .context = &self});
    if (self.first_time > self.last_time)
        self.first_time = self.last_time = source->header->start_time;
    if (((__int128)self.last_time - self.first_time) * source->header->tick_ps >= XSPACE_MAX_PS)
        return tl_fail(error, "XSpace counts picoseconds, and so holds at most 26 days; export a "
                              "part of the capture with --from or --to");

    *ret = write_events(&self, source);
    describe_run(&self, ret);
    return tl_xwriter_finish(writer, file, error);
}
