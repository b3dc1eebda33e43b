/* RFC 4180: the rows and the columns of the SQL table `span`. An empty field is its NULL. */
#include "capture/formats/append.h"
#include "capture/formats/export.h"
#include "capture/formats/text.h"

#define HEADING "id,name,kind,ts,dur,self,depth,parent,pid,tid,device,stream,step,launch,open,args"

typedef struct {
    const tl_source *source;
    tl_sink sink;
    GString *out, *args;
    GPtrArray *quoted_names;

    GString *place; /* the fields of one track, since rows come in runs */
    uint32_t place_track;
} exporter;

static inline void put_integer(exporter *self, bool is_known, int64_t value)
{
    tl_append(self->out, ",");
    if (is_known)
        tl_append_integer(self->out, value);
}

static inline void put_time(exporter *self, bool is_known, int64_t ticks)
{
    uint32_t tick_ps = self->source->header->tick_ps;
    if (!is_known || tick_ps == 1000 || ticks % 1000 * tick_ps % 1000 == 0) {
        put_integer(self, is_known, tl_source_ns(self->source, ticks));
    } else {
        tl_append(self->out, ",");
        tl_append_fixed(self->out, (int64_t)((uint64_t)ticks * tick_ps), 3);
    }
}

static void put_place(exporter *self, uint32_t id)
{
    if (id == self->place_track && self->place->len > 0) {
        tl_append_bytes(self->out, self->place->str, self->place->len);
        return;
    }

    const tl_track *track = tl_catalog_track(self->source->catalog, id);
    size_t mark = self->out->len;
    put_integer(self, true, tl_catalog_process(self->source->catalog, track->process)->pid);
    put_integer(self, !track->is_device, track->tid);
    put_integer(self, track->is_device, track->device);
    put_integer(self, track->is_device, track->tid);
    g_string_assign(self->place, self->out->str + mark);
    self->place_track = id;
}

static void begin_row(exporter *self, uint64_t id)
{
    tl_append_integer(self->out, (int64_t)id);
    tl_append(self->out, ",");
}

static void put_name(exporter *self, uint32_t name)
{
    tl_append_name(self->out, self->quoted_names, self->source->catalog, name, tl_append_csv_text);
}

static void end_row(exporter *self, tl_fate fate, const tl_event *args, size_t n_args)
{
    tl_append(self->out, fate == TL_FATE_OPEN ? ",1," : ",0,");
    if (n_args > 0) {
        tl_append_args_json(g_string_truncate(self->args, 0), self->source->catalog, args, n_args);
        tl_append_csv_text(self->out, self->args->str);
    }
    tl_append(self->out, "\r\n");
    if (self->out->len >= TL_SINK_BYTES)
        tl_sink_drain(&self->sink, self->out);
}

static void on_span(void *context, const tl_span *span)
{
    exporter *self = context;
    if (!tl_fate_is_known(span->fate))
        return;

    const tl_frame *parent = span->depth > 0 ? &span->parents[span->depth - 1] : NULL;
    begin_row(self, span->id);
    put_name(self, span->name);
    tl_append(self->out, ",");
    tl_append(self->out, tl_span_kind_name(span->kind));
    put_time(self, true, span->start);
    put_time(self, span->fate == TL_FATE_FINISHED, tl_span_duration(span));
    put_time(self, span->fate == TL_FATE_FINISHED, span->self);
    put_integer(self, true, span->depth);
    put_integer(self, parent && tl_frame_is_shown(parent), parent ? (int64_t)parent->id : 0);
    put_place(self, span->track);
    put_integer(self, span->step, span->step ? span->step->number : 0);
    put_integer(self, span->launch, span->launch ? (int64_t)span->launch->id : 0);
    end_row(self, span->fate, span->args, span->n_args);
}

static void on_step(void *context, const tl_step *step)
{
    exporter *self = context;
    if (!tl_fate_is_known(step->fate))
        return;

    begin_row(self, step->id);
    if (step->name)
        put_name(self, step->name);
    tl_append(self->out, step->name ? ",step" : "step,step");
    put_time(self, true, step->start);
    put_time(self, step->fate == TL_FATE_FINISHED, tl_step_duration(step));
    tl_append(self->out, ",,,"); /* self, depth and parent */
    put_place(self, step->track);
    put_integer(self, true, step->number);
    tl_append(self->out, ","); /* launch */
    end_row(self, step->fate, NULL, 0);
}

bool tl_export_csv(tl_source *source, FILE *file, tl_totals *ret, GError **error)
{
    g_autoptr(GString) out = g_string_new(HEADING "\r\n");
    g_autoptr(GString) args = g_string_new(NULL);
    g_autoptr(GPtrArray) quoted_names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) place = g_string_new(NULL);
    exporter self = {source, {file}, out, args, quoted_names, place};

    *ret = tl_walk_into(&self.sink, source, &(tl_visitor){on_span, on_step, .context = &self});
    tl_sink_drain(&self.sink, out);
    return tl_sink_check(&self.sink, error);
}
