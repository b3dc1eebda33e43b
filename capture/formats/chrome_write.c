/* Chrome's trace format, in the dialect of Kineto, PyTorch's profiler. */
#include "capture/formats/append.h"
#include "capture/formats/chrome_write_rows.h"
#include "capture/formats/flows.h"
#include "capture/formats/kineto.h"
#include "capture/formats/text.h"
#include "capture/formats/viewer.h"

#include <inttypes.h>
#include <math.h>

/* The base time is a multiple of this, and at least so long before the start: Perfetto drops events
 * with negative times, and with much larger ones a double would not hold every nanosecond. */
#define BASE_GRAIN_NS INT64_C(1000000000000)

typedef struct {
    /* Of two slices with the same times, readers take the first for the parent, but spans are
     * visited children first. So those that start with their parents wait here. */
    GString *held;
    int64_t held_end;

    /* Perfetto would put a whole slice around an unfinished one that starts with it. By depth, the
     * ids of spans that have such a twin, and so need a row of their own if they never finish. */
    GArray *with_twin;

    uint32_t depth, step_depth; /* in announced spans */
    int64_t announced_start;
    bool step_needs_own_row;
} track_state;

typedef struct {
    const tl_source *source;
    tl_sink sink;
    GString *out;
    tl_chrome_rows *rows;
    GArray *tracks, *flows, *args;
    GPtrArray *quoted_names;
    int64_t origin;        /* the base time, in ticks */
    bool keeps_categories; /* since they came from this format, and tell the kinds already */
} exporter;

static void put_time(exporter *self, const char *key, int64_t ticks)
{
    uint32_t tick_ps = self->source->header->tick_ps;
    tl_append(self->out, key);
    if (tick_ps % 1000 == 0)
        tl_append_fixed(self->out, tl_source_ns(self->source, ticks), 3);
    else
        tl_append_fixed(self->out, (int64_t)((uint64_t)ticks * tick_ps), 6);
}

/* `head` is its first keys. The event is left open for more. */
static inline void begin_event(exporter *self, const char *head, const char *row, int64_t time)
{
    tl_append(self->out, ",\n{");
    tl_append(self->out, head);
    tl_append(self->out, row);
    put_time(self, ",\"ts\":", time - self->origin);
}

static void write_if_large(exporter *self)
{
    if (self->out->len >= TL_SINK_BYTES)
        tl_sink_drain(&self->sink, self->out);
}

static void put_name(exporter *self, uint32_t name)
{
    tl_append(self->out, ",\"name\":");
    tl_append_name(self->out, self->quoted_names, self->source->catalog, name,
                   tl_append_json_string);
}

static void put_category(exporter *self, const tl_span *span)
{
    static const char *const of_kind[TL_KIND_COUNT] = {
        [TL_KIND_HOST] = "\"cpu_op\"",
        [TL_KIND_INSTANT] = "\"cpu_instant_event\"",
        [TL_KIND_ASYNC] = "\"async\"",
        [TL_KIND_API] = "\"cuda_runtime\"",
        [TL_KIND_KERNEL] = "\"kernel\"",
        [TL_KIND_MEMCPY] = "\"gpu_memcpy\"",
        [TL_KIND_MEMSET] = "\"gpu_memset\"",
        [TL_KIND_SYNC] = "\"cuda_sync\"",
        [TL_KIND_DERIVED] = "\"gpu_user_annotation\"",
        [TL_KIND_PROFILER] = "\"overhead\"",
    };
    tl_append(self->out, ",\"cat\":");
    if (self->keeps_categories) {
        const char *own = tl_span_category(self->source->catalog, span);
        tl_append_json_string(self->out, own ? own : span->kind == TL_KIND_ASYNC ? "async" : "");
    } else {
        tl_append(self->out, of_kind[span->kind]);
    }
}

/* On a device's track, two of them say which it is. */
static void put_args(exporter *self, const tl_span *span)
{
    const tl_catalog *catalog = self->source->catalog;
    const tl_track *track = tl_catalog_track(catalog, span->track);
    if (span->n_args == 0 && !track->is_device)
        return;

    g_array_set_size(self->args, 0);
    for (uint32_t i = 0; i < span->n_args; i++) {
        const char *key = tl_catalog_name(catalog, span->args[i].name);
        bool is_place = track->is_device && (!strcmp(key, "device") || !strcmp(key, "stream"));
        if (!is_place && !(self->keeps_categories && !strcmp(key, TL_ARG_CATEGORY)))
            g_array_append_val(self->args, span->args[i]);
    }

    tl_append(self->out, ",\"args\":");
    tl_append_args_json(self->out, catalog, (const tl_event *)self->args->data, self->args->len);
    if (track->is_device)
        g_string_append_printf(g_string_truncate(self->out, self->out->len - 1),
                               "%s\"device\":%d,\"stream\":%" PRId64 "}",
                               self->args->len > 0 ? "," : "", track->device, track->tid);
}

static void put_flows(exporter *self, const tl_span *span, const char *row)
{
    size_t count;
    const tl_flow_end *ends = tl_flows_at(self->flows, span->id, &count);
    for (size_t i = 0; i < count; i++) {
        begin_event(self, tl_flow_is_start(&ends[i]) ? "\"ph\":\"s\"" : "\"ph\":\"f\",\"bp\":\"e\"",
                    row, span->start);
        tl_append(self->out, ",\"cat\":\"ac2g\",\"name\":\"ac2g\",\"id\":");
        tl_append_integer(self->out, (int64_t)ends[i].arrow);
        tl_append(self->out, "}");
    }
}

static void put_async_edge(exporter *self, const tl_span *span, bool is_begin)
{
    begin_event(self, is_begin ? "\"ph\":\"b\"" : "\"ph\":\"e\"",
                tl_chrome_thread_row(self->rows, span->track), is_begin ? span->start : span->end);
    put_name(self, span->name);
    put_category(self, span);
    if (is_begin)
        put_args(self, span);
    g_string_append_printf(self->out, ",\"id\":\"0x%" PRIx64 "\"}", span->id);
}

static inline void begin_slice(exporter *self, const char *row, tl_fate fate, int64_t start,
                               int64_t end)
{
    begin_event(self, fate == TL_FATE_OPEN ? "\"ph\":\"B\"" : "\"ph\":\"X\"", row, start);
    if (fate != TL_FATE_OPEN)
        put_time(self, ",\"dur\":", end - start);
}

static void put_slice(exporter *self, const tl_span *span, bool needs_own_row)
{
    const char *row = needs_own_row ? tl_chrome_overlap_row(self->rows, span)
                                    : tl_chrome_thread_row(self->rows, span->track);
    if (span->kind == TL_KIND_INSTANT ||
        (span->kind == TL_KIND_PROFILER && span->start == span->end))
        begin_event(self, "\"ph\":\"i\",\"s\":\"t\"", row, span->start);
    else
        begin_slice(self, row, span->fate, span->start, span->end);

    put_name(self, span->name);
    put_category(self, span);
    put_args(self, span);
    tl_append(self->out, "}");
    if (span->kind != TL_KIND_HOST)
        put_flows(self, span, row);
}

static void release_held(exporter *self, track_state *track)
{
    if (track->held) {
        tl_append_bytes(self->out, track->held->str, track->held->len);
        g_string_free(g_steal_pointer(&track->held), true);
    }
}

static bool has_twin(const track_state *track, uint32_t depth, uint64_t id)
{
    return track->with_twin && *TL_ELEMENT(track->with_twin, uint64_t, depth) == id;
}

/* False if it does not start with its parent. */
static bool note_twins(track_state *track, const tl_span *span)
{
    uint32_t depth = span->depth;
    for (; depth > 0 && span->parents[depth - 1].start == span->start; depth--) {
        if (has_twin(track, depth - 1, span->parents[depth - 1].id))
            return true;
        if (!track->with_twin)
            track->with_twin = g_array_new(false, true, sizeof(uint64_t));
        *TL_ELEMENT(track->with_twin, uint64_t, depth - 1) = span->parents[depth - 1].id;
    }
    return depth < span->depth;
}

static void put_nested_slice(exporter *self, track_state *track, const tl_span *span)
{
    if (span->end > track->held_end)
        release_held(self, track);

    size_t mark = self->out->len;
    bool is_open = span->fate == TL_FATE_OPEN;
    put_slice(self, span, is_open && has_twin(track, span->depth, span->id));
    if (!note_twins(track, span) || is_open || span->start == span->end)
        return;

    track->held =
        g_string_prepend(track->held ? track->held : g_string_new(NULL), self->out->str + mark);
    track->held_end = span->end;
    g_string_truncate(self->out, mark);
}

static void on_begin(void *context, const tl_span *span)
{
    exporter *self = context;
    track_state *track = TL_ELEMENT(self->tracks, track_state, span->track);
    track->depth++;
    track->announced_start = span->start;
}

static void on_span(void *context, const tl_span *span)
{
    exporter *self = context;
    track_state *track = TL_ELEMENT(self->tracks, track_state, span->track);
    track->depth -= span->was_announced;
    track->step_needs_own_row |= track->depth < track->step_depth;
    if (!tl_fate_is_known(span->fate))
        return;

    if (span->kind == TL_KIND_ASYNC) {
        put_async_edge(self, span, true);
        if (span->fate == TL_FATE_FINISHED)
            put_async_edge(self, span, false);
    } else if (span->is_detached) {
        put_slice(self, span, true);
    } else {
        put_nested_slice(self, track, span);
    }
    write_if_large(self);
}

static void on_step_begin(void *context, const tl_step *step)
{
    exporter *self = context;
    track_state *track = TL_ELEMENT(self->tracks, track_state, step->track);
    track->step_depth = track->depth;
    track->step_needs_own_row = track->depth > 0 && track->announced_start == step->start;
}

static void on_step(void *context, const tl_step *step)
{
    exporter *self = context;
    const track_state *track = TL_ELEMENT(self->tracks, track_state, step->track);
    if (!tl_fate_is_known(step->fate))
        return;

    bool nests = step->fate == TL_FATE_FINISHED && !track->step_needs_own_row &&
                 track->depth == track->step_depth;
    begin_slice(self, (nests ? tl_chrome_thread_row : tl_chrome_step_row)(self->rows, step->track),
                step->fate, step->start, step->end);
    g_string_append_printf(self->out,
                           ",\"name\":\"ProfilerStep#%" PRId64 "\",\"cat\":\"user_annotation\"}",
                           step->number);
    write_if_large(self);
}

static void on_sample(void *context, const tl_sample *sample)
{
    exporter *self = context;
    const tl_counter *counter = tl_catalog_counter(self->source->catalog, sample->counter);
    double scaled = tl_counter_scaled(counter, sample->value);
    bool has_instants = !self->source->filter || !self->source->filter->name;
    if (self->keeps_categories && has_instants && tl_kineto_is_memory_counter(counter))
        return;            /* a reader makes it from those again */
    if (!isfinite(scaled)) /* JSON has no such number */
        return;

    tl_counter series = *counter;
    series.category = "";
    g_autofree char *title = tl_counter_title(&series);

    begin_event(self, "\"ph\":\"C\"", "", sample->time);
    tl_append(self->out, ",\"pid\":");
    tl_append_integer(self->out, tl_catalog_process(self->source->catalog, counter->process)->pid);
    tl_append(self->out, ",\"name\":");
    tl_append_json_string(self->out, *counter->category ? counter->category : "counter");
    tl_append(self->out, ",\"args\":{");
    tl_append_json_string(self->out, title);
    tl_append(self->out, ":");
    if (tl_counter_is_exact(counter))
        tl_append_integer(self->out, sample->value.integer);
    else
        tl_append_real(self->out, scaled);
    tl_append(self->out, "}}");
    write_if_large(self);
}

static void put_mark(exporter *self, uint32_t track, int64_t time, const char *name,
                     const char *key, int64_t value)
{
    begin_event(self, "\"ph\":\"i\",\"s\":\"t\",\"cat\":\"tapline\"",
                tl_chrome_thread_row(self->rows, track), time);
    g_string_append_printf(self->out, ",\"name\":\"%s\",\"args\":{\"%s\":%" PRId64 "}}", name, key,
                           value);
    write_if_large(self);
}

static void on_loss(void *self, uint32_t track, int64_t time, uint64_t count)
{
    put_mark(self, track, time, TL_MARK_LOSS, "count", (int64_t)count);
}

static void on_wait(void *context, uint32_t track, int64_t time, int64_t duration)
{
    exporter *self = context;
    put_mark(self, track, time, TL_MARK_WAIT, "ns", tl_source_ns(self->source, duration));
}

/* The list starts with an event that says nothing, so that every other can follow a comma. */
static void put_head(exporter *self)
{
    const tl_header *header = self->source->header;
    g_string_append(self->out, "{\"schemaVersion\":1,\"displayTimeUnit\":\"ns\",");
    if (header->start_wall_ns > 0) {
        int64_t base = (header->start_wall_ns / BASE_GRAIN_NS - 1) * BASE_GRAIN_NS;
        int64_t origin_ns =
            tl_source_ns(self->source, header->start_time) - (header->start_wall_ns - base);
        self->origin = tl_source_ticks(self->source, origin_ns);
        g_string_append_printf(self->out, "\"baseTimeNanoseconds\":%" PRId64 ",", base);
    }
    g_string_append_printf(self->out,
                           "\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_sort_index\","
                           "\"pid\":%d,\"tid\":0,\"args\":{\"sort_index\":0}}",
                           header->pid);
}

static void put_damage(exporter *self, int64_t time)
{
    begin_event(self, "\"ph\":\"i\",\"s\":\"g\",\"cat\":\"tapline\"", "", time);
    g_string_append_printf(self->out,
                           ",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"args\":{\"because\":",
                           self->source->header->pid, self->source->header->pid, TL_MARK_DAMAGE);
    tl_append_json_string(self->out, self->source->damage);
    g_string_append(self->out, "}}");
}

static void put_device(GString *out, const tl_device *device)
{
    /* The width of a warp is all that tells Kineto's readers the vendor. */
    int warp_size = !g_ascii_strcasecmp(device->vendor, "AMD")      ? 64
                    : !g_ascii_strcasecmp(device->vendor, "Nvidia") ? 32
                                                                    : 0;
    g_string_append_printf(out,
                           "{\"id\":%d,\"totalGlobalMem\":%" PRIu64 ",\"computeMajor\":%u,"
                           "\"computeMinor\":%u,\"numSms\":%u,\"warpSize\":%d,\"name\":",
                           device->index, device->memory_size, device->capability_major,
                           device->capability_minor, device->cores, warp_size);
    tl_append_json_string(out, device->name);
    g_string_append_c(out, '}');
}

static void put_tail(exporter *self)
{
    const tl_catalog *catalog = self->source->catalog;
    g_string_append(self->out, "\n]");
    for (guint i = 0; i < catalog->devices->len; i++) {
        g_string_append(self->out, i == 0 ? ",\n\"deviceProperties\":[" : ",");
        put_device(self->out, catalog->devices->pdata[i]);
    }
    if (catalog->devices->len > 0)
        g_string_append_c(self->out, ']');

    int32_t rank = catalog->processes->len > 0 ? tl_catalog_process(catalog, 0)->rank : -1;
    if (rank >= 0)
        g_string_append_printf(self->out, ",\n\"distributedInfo\":{\"rank\":%d,\"world_size\":%u}",
                               rank, self->source->header->world_size);
    g_string_append(self->out, "}\n");
}

bool tl_export_chrome(tl_source *source, FILE *file, tl_totals *ret, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GArray) tracks = g_array_new(false, true, sizeof(track_state));
    g_autoptr(GArray) flows = tl_flows_find(source);
    g_autoptr(GArray) args = g_array_new(false, false, sizeof(tl_event));
    g_autoptr(GPtrArray) quoted_names = g_ptr_array_new_with_free_func(g_free);
    const char *format = source->header->format;
    exporter self = {source,
                     {file},
                     out,
                     tl_chrome_rows_new(source->catalog),
                     tracks,
                     flows,
                     args,
                     quoted_names,
                     .keeps_categories = !strcmp(format, "chrome") || !strcmp(format, "kineto")};

    put_head(&self);
    *ret = tl_walk_into(&self.sink, source,
                        &(tl_visitor){on_span, on_step, on_sample, on_loss, on_wait,
                                      .context = &self, on_begin, .step_begin = on_step_begin});
    for (guint i = 0; i < tracks->len; i++) {
        track_state *track = &g_array_index(tracks, track_state, i);
        release_held(&self, track);
        g_clear_pointer(&track->with_twin, g_array_unref);
    }
    if (source->damage)
        put_damage(&self, MAX(ret->last_time, source->header->start_time));

    tl_chrome_rows_finish(self.rows, out);
    put_tail(&self);
    tl_sink_drain(&self.sink, out);
    return tl_sink_check(&self.sink, error);
}
