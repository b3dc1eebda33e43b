#include "capture/formats/importer.h"

#include "capture/args.h"
#include "capture/text_pool.h"
#include "common/stack.h"

enum {
    BATCH_EVENTS = 1024
};

typedef struct {
    int64_t start, end;
    uint32_t track, name;
    uint32_t first_arg;
    uint16_t n_args, kind;
} stored_span;

typedef struct {
    uint32_t track, name;
    int64_t number, start, end;
} stored_step;

/* Something that happens at a time, apart from the nesting. */
typedef struct {
    uint32_t track;
    tl_event event;
    const stored_step *step; /* if it begins one */
} edge;

struct tl_importer {
    tl_source source;
    GArray *spans, *args, *steps, *samples;
    tl_text_pool *texts;
    GArray *edges; /* by track, then time */
    GArray *async; /* by span: its id if it is detached, or 0 */
    uint32_t n_detached;
    uint64_t rounding;

    /* Where reading stands. */
    guint next_span, next_edge, next_sample;
    uint32_t track;
    GArray *open_ends; /* int64_t, the innermost last */
    tl_args events;    /* the batch in hand */
    uint64_t position;
};

void tl_set_text(char **field, const char *text)
{
    if (*field != protobuf_c_empty_string)
        g_free(*field);
    *field = g_utf8_make_valid(text, -1);
}

char *tl_shared_name(const char *text)
{
    tl_text start = tl_text_shorten(text, TL_MAX_SHARED_NAME);
    return g_strndup(start.data, start.size);
}

tl_source *tl_importer_source(tl_importer *importer)
{
    return &importer->source;
}

static const char *keep_text(tl_importer *self, const char *text)
{
    g_autofree char *mended = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    return tl_text_pool_keep(self->texts, mended ? mended : text);
}

void tl_importer_add_span(tl_importer *importer, uint32_t track, tl_span_kind kind, uint32_t name,
                          int64_t start, int64_t end, const tl_event *args, size_t n_args)
{
    stored_span span = {start,         MAX(start, end),     track,
                        name,          importer->args->len, (uint16_t)MIN(n_args, UINT16_MAX),
                        (uint16_t)kind};
    g_array_append_val(importer->spans, span);

    for (size_t i = 0; i < span.n_args; i++) {
        tl_event arg = args[i];
        arg.type = TL_EVENT_ARG;
        if (tl_event_has_text(&arg))
            arg.text = keep_text(importer, arg.text);
        g_array_append_val(importer->args, arg);
    }
}

void tl_importer_add_step(tl_importer *importer, uint32_t track, int64_t number, uint32_t name,
                          int64_t start, int64_t end)
{
    stored_step step = {track, name, number, start, MAX(start, end)};
    g_array_append_val(importer->steps, step);
}

void tl_importer_add_note(tl_importer *importer, uint32_t process, const char *text)
{
    tl_note note = TL__NOTE__INIT;
    note.process = process;
    note.text = (char *)text;
    tl_catalog_add(importer->source.catalog->notes, &note);
}

void tl_importer_set_rounding(tl_importer *importer, uint64_t ticks)
{
    importer->rounding = ticks;
}

void tl_importer_add_sample(tl_importer *importer, tl_sample sample)
{
    g_array_append_val(importer->samples, sample);
}

/* The sort is stable, so of two spans alike the first in the file is the parent. */
static int compare_spans(const void *left, const void *right)
{
    const stored_span *a = left, *b = right;
    if (a->track != b->track)
        return TL_ORDER(a->track, b->track);
    return a->start != b->start ? TL_ORDER(a->start, b->start) : TL_ORDER(b->end, a->end);
}

static int compare_steps(const void *left, const void *right)
{
    const stored_step *a = left, *b = right;
    return a->track != b->track ? TL_ORDER(a->track, b->track) : TL_ORDER(a->start, b->start);
}

static int compare_edges(const void *left, const void *right)
{
    const edge *a = left, *b = right;
    return a->track != b->track ? TL_ORDER(a->track, b->track)
                                : TL_ORDER(a->event.time, b->event.time);
}

static int compare_samples(const void *left, const void *right)
{
    return TL_ORDER(((const tl_sample *)left)->time, ((const tl_sample *)right)->time);
}

static void add_edge(tl_importer *self, edge added)
{
    if (added.event.time != TL_UNFINISHED)
        g_array_append_val(self->edges, added);
}

static const stored_span *span_at(const tl_importer *self, guint index)
{
    return &g_array_index(self->spans, stored_span, index);
}

static bool is_host_work(const stored_span *span)
{
    return span->kind == TL_KIND_HOST || span->kind == TL_KIND_API;
}

static uint64_t time_between(int64_t start, int64_t end)
{
    return (uint64_t)end - (uint64_t)start;
}

static stored_span *innermost(const GPtrArray *open)
{
    return open->len > 0 ? open->pdata[open->len - 1] : NULL;
}

static void detach(tl_importer *self, const stored_span *span)
{
    uint32_t async = ++self->n_detached;
    g_array_index(self->async, uint32_t, span - span_at(self, 0)) = async;
    add_edge(self, (edge){span->track, {{span->end}, {async}, TL_EVENT_ASYNC_END}});
}

/* Drops what has ended before `span`, once any overlap that is only rounding has been trimmed. */
static void close_before(const tl_importer *self, GPtrArray *open, stored_span *span)
{
    for (stored_span *last; (last = innermost(open));
         g_ptr_array_remove_index(open, open->len - 1)) {
        if (last->track != span->track || last->end <= span->start)
            continue;
        if (span->end <= last->end || !is_host_work(span) || !is_host_work(last))
            return;
        if (time_between(span->start, last->end) > self->rounding) {
            if (time_between(last->end, span->end) <= self->rounding)
                span->end = last->end;
            return;
        }
        last->end = span->start;
    }
}

/* A detached span has no children, so its time counts twice as self time. Where a long span starts
 * inside short ones, as a `with` block does inside its __enter__, it is they that should go. */
static void detach_shorter_in_the_way(tl_importer *self, GPtrArray *open, const stored_span *span)
{
    uint64_t allowance = time_between(span->start, span->end);
    guint n_kept = open->len;
    for (; n_kept > 0; n_kept--) {
        const stored_span *crossed = open->pdata[n_kept - 1];
        if (crossed->end >= span->end)
            break;
        if (!is_host_work(crossed) || time_between(crossed->start, crossed->end) >= allowance)
            return;
        allowance -= time_between(crossed->start, crossed->end);
    }
    while (open->len > n_kept)
        detach(self, g_ptr_array_remove_index(open, open->len - 1));
}

static void detach_what_does_not_nest(tl_importer *self)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();

    g_array_set_size(self->async, self->spans->len);
    for (guint i = 0; i < self->spans->len; i++) {
        stored_span *span = &g_array_index(self->spans, stored_span, i);
        close_before(self, open, span);
        if (is_host_work(span) && span->end != TL_UNFINISHED)
            detach_shorter_in_the_way(self, open, span);

        const stored_span *parent = innermost(open);
        bool nests = !parent || (span->end <= parent->end && open->len < TL_MAX_DEPTH - 1 &&
                                 !tl_is_device_work(parent->kind));
        if (span->kind == TL_KIND_INSTANT || (nests && span->kind != TL_KIND_ASYNC))
            g_ptr_array_add(open, span);
        else
            detach(self, span);
    }
}

static void lay_out_steps(tl_importer *self)
{
    typedef struct {
        uint32_t track;
        int64_t busy_until;
    } lane;
    GQueue lanes =
        G_QUEUE_INIT; /* they are taken in turn, so the first has been busy for longest */
    GPtrArray *tracks = self->source.catalog->tracks;

    for (guint i = 0; i < self->steps->len; i++) {
        const stored_step *step = &g_array_index(self->steps, stored_step, i);
        if (i == 0 || step[-1].track != step->track)
            g_queue_clear_full(&lanes, g_free);

        const lane *oldest = g_queue_peek_head(&lanes);
        lane taken = {step->track, step->end};
        if (oldest && oldest->busy_until > step->start) {
            taken.track = tl_catalog_add(tracks, tracks->pdata[step->track]);
        } else if (oldest) {
            taken.track = oldest->track;
            g_free(g_queue_pop_head(&lanes));
        }

        g_queue_push_tail(&lanes, g_memdup2(&taken, sizeof taken));
        add_edge(self, (edge){taken.track, {{step->start}, .type = TL_EVENT_STEP_BEGIN}, step});
        add_edge(self, (edge){taken.track, {{step->end}, .type = TL_EVENT_STEP_END}});
    }
    g_queue_clear_full(&lanes, g_free);
}

static void emit(tl_importer *self, tl_event event)
{
    tl_args_append(&self->events, &event, 1);
}

static void emit_span(tl_importer *self)
{
    const stored_span *span = span_at(self, self->next_span);
    uint32_t async = g_array_index(self->async, uint32_t, self->next_span++);

    emit(self, (tl_event){{span->start}, {span->name}, TL_EVENT_BEGIN, span->kind});
    if (span->n_args > 0)
        tl_args_append(&self->events, &g_array_index(self->args, tl_event, span->first_arg),
                       span->n_args);
    if (async)
        emit(self, (tl_event){.type = TL_EVENT_DETACH, .async = async});
    else
        g_array_append_vals(self->open_ends, &span->end, 1);
}

/* Emits the earliest of what the track has left. False if that is nothing. */
static bool emit_next(tl_importer *self)
{
    const stored_span *span =
        self->next_span < self->spans->len ? span_at(self, self->next_span) : NULL;
    const edge *next = self->next_edge < self->edges->len
                           ? &g_array_index(self->edges, edge, self->next_edge)
                           : NULL;
    guint depth = self->open_ends->len;

    bool has_span = span && span->track == self->track;
    int64_t span_time = has_span ? span->start : TL_UNFINISHED;
    int64_t edge_time = next && next->track == self->track ? next->event.time : TL_UNFINISHED;
    int64_t end_time =
        depth > 0 ? g_array_index(self->open_ends, int64_t, depth - 1) : TL_UNFINISHED;

    if (end_time != TL_UNFINISHED && end_time <= MIN(span_time, edge_time)) {
        emit(self, (tl_event){.type = TL_EVENT_END, .time = end_time});
        g_array_set_size(self->open_ends, depth - 1);
    } else if (next && edge_time != TL_UNFINISHED && edge_time <= span_time) {
        emit(self, next->event);
        if (next->step)
            emit(self, (tl_event){{next->step->number}, {next->step->name}, TL_EVENT_STEP_NUMBER});
        self->next_edge++;
    } else if (has_span) {
        emit_span(self);
    } else {
        return false;
    }
    return true;
}

static bool next_batch(tl_source *source, tl_batch *ret)
{
    tl_importer *self = (tl_importer *)source;
    self->position += self->events.count;
    self->events.count = 0;

    for (; self->track < source->catalog->tracks->len; self->track++) {
        while (self->events.count < BATCH_EVENTS && emit_next(self))
            continue;
        *ret = (tl_batch){self->track, self->events.items, self->events.count,
                          .position = self->position};
        if (ret->n_events > 0)
            return true;
        g_array_set_size(self->open_ends, 0);
    }

    guint count = MIN(self->samples->len - self->next_sample, BATCH_EVENTS);
    if (count == 0)
        return false;
    *ret = (tl_batch){.samples = &g_array_index(self->samples, tl_sample, self->next_sample),
                      .n_samples = count};
    self->next_sample += count;
    return true;
}

static void rewind_importer(tl_source *source)
{
    tl_importer *self = (tl_importer *)source;
    self->next_span = self->next_edge = self->next_sample = self->track = 0;
    self->position = 0;
    g_array_set_size(self->open_ends, 0);
    self->events.count = 0;
}

static void free_importer(tl_source *source)
{
    tl_importer *self = (tl_importer *)source;
    GArray *arrays[] = {self->spans, self->args,  self->steps,    self->samples,
                        self->edges, self->async, self->open_ends};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    tl_args_clear(&self->events);
    tl_text_pool_free(self->texts);
    tl_source_clear(source);
    g_free(self);
}

tl_importer *tl_importer_new(const char *format, uint32_t tick_ps)
{
    tl_header header = TL__HEADER__INIT;
    header.format = (char *)format;
    header.tick_ps = tick_ps;

    tl_importer *self = g_new(tl_importer, 1);
    *self = (tl_importer){
        .source = {tl_message_copy(&header), tl_catalog_new(), .has_lasting_text = true,
                   .next = next_batch, .rewind = rewind_importer, .free = free_importer},
        .spans = g_array_new(false, false, sizeof(stored_span)),
        .args = g_array_new(false, false, sizeof(tl_event)),
        .steps = g_array_new(false, false, sizeof(stored_step)),
        .samples = g_array_new(false, false, sizeof(tl_sample)),
        .texts = tl_text_pool_new(),
        .edges = g_array_new(false, false, sizeof(edge)),
        .async = g_array_new(false, true, sizeof(uint32_t)),
        .open_ends = g_array_new(false, false, sizeof(int64_t)),
        .events.borrows_text = true,
    };
    return self;
}

static void set_times(tl_importer *self, bool knows_wall_time, tl_ending *ending)
{
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (guint i = 0; i < self->spans->len; i++) {
        const stored_span *span = span_at(self, i);
        if (span->kind != TL_KIND_PROFILER) {
            first = MIN(first, span->start);
            last = MAX(last, span->end == TL_UNFINISHED ? span->start : span->end);
        }
    }
    for (guint i = 0; i < self->steps->len; i++) {
        const stored_step *step = &g_array_index(self->steps, stored_step, i);
        first = MIN(first, step->start);
        last = MAX(last, step->end == TL_UNFINISHED ? step->start : step->end);
    }
    if (self->samples->len > 0) {
        first = MIN(first, g_array_index(self->samples, tl_sample, 0).time);
        last = MAX(last, g_array_index(self->samples, tl_sample, self->samples->len - 1).time);
    }

    tl_header *header = self->source.header;
    header->start_time = first == INT64_MAX ? 0 : first;
    ending->end_time = MAX(last, header->start_time);
    header->start_wall_ns =
        knows_wall_time ? (header->start_wall_ns + tl_source_ns(&self->source, header->start_time))
                        : 0;
}

tl_source *tl_importer_finish(tl_importer *importer, bool knows_wall_time, const char *damage)
{
    g_array_sort(importer->spans, compare_spans);
    g_array_sort(importer->steps, compare_steps);
    g_array_sort(importer->samples, compare_samples);
    detach_what_does_not_nest(importer);
    lay_out_steps(importer);
    g_array_sort(importer->edges, compare_edges);

    tl_ending ending = TL__ENDING__INIT;
    set_times(importer, knows_wall_time, &ending);
    if (damage)
        importer->source.damage = g_strdup(damage);
    else
        importer->source.ending = tl_message_copy(&ending);
    return &importer->source;
}
