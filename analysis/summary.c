#include "analysis/summary.h"

static tl_op_stats *new_op(tl_summary *self, tl_span_kind kind, uint32_t name)
{
    tl_op_stats *op = g_new(tl_op_stats, 1);
    *op = (tl_op_stats){name, kind};
    g_ptr_array_set_size(self->ops_by_name[kind], (int)self->catalog->names->len);
    g_ptr_array_add(self->ops, op);
    return self->ops_by_name[kind]->pdata[name] = op;
}

static inline tl_op_stats *op_of(tl_summary *self, tl_span_kind kind, uint32_t name)
{
    const GPtrArray *by_name = self->ops_by_name[kind];
    return tl_likely(name < by_name->len && by_name->pdata[name]) ? by_name->pdata[name]
                                                                  : new_op(self, kind, name);
}

static inline void add_time(tl_op_stats *op, int64_t duration, int64_t self_time)
{
    op->total += duration;
    op->self += self_time;
    tl_histogram_add(&op->durations, duration);
}

static uint64_t amount_of(const tl_summary *self, const tl_span *span, const char *key)
{
    int64_t amount = 0;
    tl_arg_integer(tl_find_arg(self->catalog, span->args, span->n_args, key), &amount);
    return (uint64_t)MAX(amount, 0);
}

static void add_work(const tl_summary *self, tl_op_stats *op, const tl_span *span)
{
    uint64_t flops = amount_of(self, span, TL_ARG_FLOPS);
    op->flops += flops;
    op->bytes += amount_of(self, span, TL_ARG_BYTES);
    op->n_with_flops += flops > 0;
    op->time_with_flops += flops > 0 ? tl_span_duration(span) : 0;
}

static void add_span(void *context, const tl_span *span)
{
    tl_summary *self = context;
    if (self->index)
        tl_index_add_span(self->index, span);
    if (tl_unlikely(span->fate != TL_FATE_FINISHED)) {
        tl_open_span open = {span->track, span->name, span->depth,
                             span->start, span->end,  span->is_detached};
        if (span->fate == TL_FATE_OPEN)
            g_array_append_val(self->open_spans, open);
        return;
    }

    tl_op_stats *op = op_of(self, span->kind, span->name);
    add_time(op, tl_span_duration(span), span->self);
    self->n_device_spans += tl_is_device_work(span->kind);
    if (span->n_args > 0)
        add_work(self, op, span);
}

static void add_plain_spans(void *context, const tl_plain_span *spans, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_time(op_of(context, TL_KIND_HOST, spans[i].name), spans[i].duration, spans[i].self);
}

static void add_step(void *context, const tl_step *step)
{
    tl_summary *summary = context;
    if (summary->index)
        tl_index_add_step(summary->index, step);
    if (step->fate == TL_FATE_OPEN &&
        tl_step_duration(step) > tl_step_duration(&summary->longest_open_step))
        summary->longest_open_step = *step;
    if (step->fate != TL_FATE_FINISHED)
        return;

    if (summary->steps)
        g_array_append_vals(summary->steps, step, 1);
    tl_histogram_add(&summary->step_durations, step->end - step->start);
}

static bool is_less(tl_number a, tl_number b, bool is_double)
{
    return is_double ? a.real < b.real : a.integer < b.integer;
}

static void add_sample(void *context, const tl_sample *sample)
{
    tl_summary *self = context;
    GArray *counters = self->counters;
    if (sample->counter >= counters->len)
        g_array_set_size(counters, self->catalog->counters->len);

    tl_counter_stats *stats = &g_array_index(counters, tl_counter_stats, sample->counter);
    bool is_double = tl_catalog_counter(self->catalog, sample->counter)->is_double;
    if (stats->samples == 0 || is_less(sample->value, stats->min, is_double))
        stats->min = sample->value;
    if (stats->samples == 0 || is_less(stats->max, sample->value, is_double))
        stats->max = sample->value;

    stats->samples++;
    stats->last = sample->value;
    stats->real_sum += tl_number_as_double(sample->value, is_double);
    stats->sum = is_double ? (tl_number){.real = stats->real_sum}
                           : (tl_number){.bits = stats->sum.bits + sample->value.bits};
}

static int compare_ops(const void *left, const void *right, void *catalog)
{
    const tl_op_stats *a = *(tl_op_stats *const *)left, *b = *(tl_op_stats *const *)right;
    if (tl_is_work(a->kind) != tl_is_work(b->kind))
        return tl_is_work(a->kind) ? -1 : 1;
    return a->self != b->self
               ? TL_ORDER(b->self, a->self)
               : strcmp(tl_catalog_name(catalog, a->name), tl_catalog_name(catalog, b->name));
}

static int compare_steps(const void *left, const void *right)
{
    return TL_ORDER(((const tl_step *)left)->start, ((const tl_step *)right)->start);
}

static int compare_open_spans(const void *left, const void *right)
{
    const tl_open_span *a = left, *b = right;
    if (a->track != b->track)
        return TL_ORDER(a->track, b->track);
    return a->start != b->start ? TL_ORDER(a->start, b->start) : TL_ORDER(a->depth, b->depth);
}

static void free_op(void *pointer)
{
    tl_histogram_clear(&((tl_op_stats *)pointer)->durations);
    g_free(pointer);
}

tl_summary *tl_summary_new(const tl_source *source)
{
    tl_summary *summary = g_new(tl_summary, 1);
    *summary = (tl_summary){
        .ops = g_ptr_array_new_with_free_func(free_op),
        .counters = g_array_new(false, true, sizeof(tl_counter_stats)),
        .open_spans = g_array_new(false, false, sizeof(tl_open_span)),
        .catalog = source->catalog,
    };
    for (size_t kind = 0; kind < TL_KIND_COUNT; kind++)
        summary->ops_by_name[kind] = g_ptr_array_new();
    return summary;
}

tl_visitor tl_summary_visitor(tl_summary *summary)
{
    return (tl_visitor){add_span, add_step, add_sample, .plain_spans = add_plain_spans,
                        .context = summary};
}

void tl_summary_seal(tl_summary *summary, const tl_totals *totals)
{
    summary->totals = *totals;
    summary->host_time = summary->device_time = 0;
    for (guint i = 0; i < summary->ops->len; i++) {
        const tl_op_stats *op = summary->ops->pdata[i];
        if (tl_is_work(op->kind))
            *(tl_is_device_work(op->kind) ? &summary->device_time : &summary->host_time) +=
                (double)op->self;
    }

    g_ptr_array_sort_with_data(summary->ops, compare_ops, (void *)summary->catalog);
    g_array_sort(summary->open_spans, compare_open_spans);
}

tl_summary *tl_summarise(tl_source *source, tl_index *index)
{
    tl_summary *summary = tl_summary_new(source);
    summary->steps = g_array_new(false, false, sizeof(tl_step));
    summary->index = index;

    tl_visitor visitor = tl_summary_visitor(summary);
    tl_totals totals = tl_walk(source, &visitor);
    tl_summary_seal(summary, &totals);
    g_array_sort(summary->steps, compare_steps);
    summary->index = NULL;
    return summary;
}

void tl_summary_free(tl_summary *summary)
{
    for (size_t kind = 0; kind < TL_KIND_COUNT; kind++)
        g_ptr_array_unref(summary->ops_by_name[kind]);
    g_ptr_array_unref(summary->ops);
    g_clear_pointer(&summary->steps, g_array_unref);
    tl_histogram_clear(&summary->step_durations);
    g_array_unref(summary->counters);
    g_array_unref(summary->open_spans);
    g_free(summary);
}
