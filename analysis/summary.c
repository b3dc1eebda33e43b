#include "analysis/summary.h"

typedef struct {
    const tl_catalog *catalog;
    tl_summary *summary;
    GPtrArray *ops_by_name[TL_KIND_COUNT];
} summariser;

static tl_op_stats *new_op(summariser *self, tl_span_kind kind, uint32_t name)
{
    tl_op_stats *op = g_new(tl_op_stats, 1);
    *op = (tl_op_stats){name, kind};
    g_ptr_array_set_size(self->ops_by_name[kind], (int)self->catalog->names->len);
    g_ptr_array_add(self->summary->ops, op);
    return self->ops_by_name[kind]->pdata[name] = op;
}

static inline tl_op_stats *op_of(summariser *self, tl_span_kind kind, uint32_t name)
{
    const GPtrArray *by_name = self->ops_by_name[kind];
    return tl_likely(name < by_name->len && by_name->pdata[name]) ? by_name->pdata[name]
                                                                  : new_op(self, kind, name);
}

static inline void add_time(tl_op_stats *op, int64_t duration, int64_t self_time)
{
    op->total = tl_wrapping_add(op->total, duration);
    op->self = tl_wrapping_add(op->self, self_time);
    tl_histogram_add(&op->durations, duration);
}

static void add_work(const summariser *self, tl_op_stats *op, const tl_event *arg)
{
    if (arg->kind != TL_VALUE_UINT && (arg->kind != TL_VALUE_INT || arg->integer < 0))
        return;

    const char *key = tl_catalog_name(self->catalog, arg->name);
    if (strcmp(key, TL_ARG_FLOPS) == 0)
        op->flops += arg->bits;
    else if (strcmp(key, TL_ARG_BYTES) == 0)
        op->bytes += arg->bits;
}

static void add_span(void *context, const tl_span *span)
{
    summariser *self = context;
    if (tl_unlikely(span->fate != TL_FATE_FINISHED)) {
        tl_open_span open = {span->track, span->name, span->depth, span->start, span->end};
        if (span->fate == TL_FATE_OPEN)
            g_array_append_val(self->summary->open_spans, open);
        return;
    }

    tl_op_stats *op = op_of(self, span->kind, span->name);
    add_time(op, tl_span_duration(span), span->self);
    for (uint32_t i = 0; i < span->n_args; i++)
        add_work(self, op, &span->args[i]);
}

static void add_plain_spans(void *context, const tl_plain_span *spans, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_time(op_of(context, TL_KIND_HOST, spans[i].name), spans[i].duration, spans[i].self);
}

static void add_step(void *context, const tl_step *step)
{
    tl_summary *summary = ((summariser *)context)->summary;
    if (step->fate != TL_FATE_FINISHED)
        return;
    g_array_append_vals(summary->steps, step, 1);
    tl_histogram_add(&summary->step_durations, tl_wrapping_subtract(step->end, step->start));
}

static bool is_less(tl_number a, tl_number b, bool is_double)
{
    return is_double ? a.real < b.real : a.integer < b.integer;
}

static void add_sample(void *context, const tl_sample *sample)
{
    summariser *self = context;
    GArray *counters = self->summary->counters;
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

static int compare_ops(const void *left, const void *right)
{
    const tl_op_stats *a = *(tl_op_stats *const *)left, *b = *(tl_op_stats *const *)right;
    return a->self != b->self ? TL_ORDER(b->self, a->self) : TL_ORDER(a->name, b->name);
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

tl_summary *tl_summarise(tl_source *source)
{
    tl_summary *summary = g_new(tl_summary, 1);
    *summary = (tl_summary){
        .ops = g_ptr_array_new_with_free_func(free_op),
        .steps = g_array_new(false, false, sizeof(tl_step)),
        .counters = g_array_new(false, true, sizeof(tl_counter_stats)),
        .open_spans = g_array_new(false, false, sizeof(tl_open_span)),
    };

    summariser self = {source->catalog, summary};
    for (size_t kind = 0; kind < TL_KIND_COUNT; kind++)
        self.ops_by_name[kind] = g_ptr_array_new();
    summary->totals =
        tl_walk(source, &(tl_visitor){add_span, add_step, add_sample,
                                      .plain_spans = add_plain_spans, .context = &self});
    for (size_t kind = 0; kind < TL_KIND_COUNT; kind++)
        g_ptr_array_unref(self.ops_by_name[kind]);

    g_ptr_array_sort(summary->ops, compare_ops);
    g_array_sort(summary->steps, compare_steps);
    g_array_sort(summary->open_spans, compare_open_spans);
    return summary;
}

void tl_summary_free(tl_summary *summary)
{
    g_ptr_array_unref(summary->ops);
    g_array_unref(summary->steps);
    tl_histogram_clear(&summary->step_durations);
    g_array_unref(summary->counters);
    g_array_unref(summary->open_spans);
    g_free(summary);
}
