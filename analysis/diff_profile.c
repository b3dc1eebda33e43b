#include "analysis/diff_profile.h"

#define NO_POSITION UINT32_MAX

typedef struct {
    const tl_source *source;
    tl_profile *profile;
    GPtrArray *ops_by_name[TL_KIND_COUNT];
    const tl_step *steps; /* the index's */
    GArray *positions;    /* for each of those, its place among the ones that count */
} profiler;

static guint hash_op(const void *pointer)
{
    const tl_op_profile *op = pointer;
    return g_str_hash(op->name) + op->kind;
}

static gboolean are_same_op(const void *left, const void *right)
{
    const tl_op_profile *a = left, *b = right;
    return a->kind == b->kind && strcmp(a->name, b->name) == 0;
}

static void free_op(void *pointer)
{
    tl_op_profile *op = pointer;
    tl_series_clear(&op->in_steps);
    tl_series_clear(&op->elsewhere);
    g_free(op);
}

/* A catalog may hold one text under several numbers. */
static tl_op_profile *op_of(profiler *self, const tl_span *span)
{
    GPtrArray *by_name = self->ops_by_name[span->kind];
    if (span->name >= by_name->len)
        g_ptr_array_set_size(by_name, (int)span->name + 1);
    if (tl_likely(by_name->pdata[span->name]))
        return by_name->pdata[span->name];

    tl_op_profile fresh = {tl_catalog_span_name(self->source->catalog, span->name), span->kind};
    tl_op_profile *op = g_hash_table_lookup(self->profile->op_set, &fresh);
    if (!op) {
        op = g_memdup2(&fresh, sizeof fresh);
        g_ptr_array_add(self->profile->ops, op);
        g_hash_table_add(self->profile->op_set, op);
    }
    return by_name->pdata[span->name] = op;
}

static uint32_t batch_of(uint64_t position, uint64_t n_steps)
{
    return (uint32_t)(position * TL_MAX_BATCHES / MAX(n_steps, TL_MAX_BATCHES));
}

static void add_span(void *context, const tl_span *span)
{
    profiler *self = context;
    if (span->fate != TL_FATE_FINISHED || span->kind == TL_KIND_PROFILER)
        return;

    tl_op_profile *op = op_of(self, span);
    int64_t ns = tl_source_ns(self->source, span->self);
    uint32_t position = span->step && self->steps
                            ? g_array_index(self->positions, uint32_t, span->step - self->steps)
                            : NO_POSITION;

    op->self += (double)ns;
    if (position == NO_POSITION) {
        tl_series_add(&op->elsewhere, op->elsewhere.count, ns);
    } else {
        tl_series_add(&op->in_steps, position, ns);
        op->self_in_steps += (double)ns;
        op->calls_in_batch[batch_of(position, self->profile->steps.count)]++;
    }
}

static bool does_step_count(const tl_source *source, const tl_step *step)
{
    const tl_sieve sieve = {source->filter, source->catalog};
    return step->fate == TL_FATE_FINISHED && tl_sieve_passes_step(&sieve, step);
}

uint64_t tl_count_steps(const tl_source *source)
{
    const GArray *steps = tl_index_steps(source->filter->index);
    uint64_t count = 0;
    for (guint i = 0; i < steps->len; i++)
        count += does_step_count(source, &g_array_index(steps, tl_step, i));
    return count;
}

static void add_steps(profiler *self)
{
    const GArray *all = tl_index_steps(self->source->filter->index);
    tl_profile *profile = self->profile;
    uint64_t n_steps = tl_count_steps(self->source);

    self->steps = (const tl_step *)all->data;
    for (guint i = 0; i < all->len; i++) {
        uint32_t position = NO_POSITION;
        if (does_step_count(self->source, &self->steps[i])) {
            int64_t ns = tl_source_ns(self->source, tl_step_duration(&self->steps[i]));
            position = (uint32_t)profile->steps.count;
            tl_series_add(&profile->steps, position, ns);
            profile->step_time += (double)ns;
            profile->step_time_in_batch[batch_of(position, n_steps)] += (double)ns;
        }
        g_array_append_val(self->positions, position);
    }
}

tl_profile *tl_profile_new(tl_source *source, bool by_step)
{
    tl_profile *profile = g_new(tl_profile, 1);
    *profile = (tl_profile){.ops = g_ptr_array_new_with_free_func(free_op),
                            .op_set = g_hash_table_new(hash_op, are_same_op)};

    g_autoptr(GArray) positions = g_array_new(false, false, sizeof(uint32_t));
    profiler self = {source, profile, .positions = positions};
    for (size_t kind = 0; kind < TL_KIND_COUNT; kind++)
        self.ops_by_name[kind] = g_ptr_array_new();
    if (by_step)
        add_steps(&self);

    profile->totals = tl_walk(source, &(tl_visitor){add_span, .context = &self});
    profile->duration = (double)tl_source_ns(source, tl_totals_duration(&profile->totals));
    for (size_t kind = 0; kind < TL_KIND_COUNT; kind++)
        g_ptr_array_unref(self.ops_by_name[kind]);
    return profile;
}

void tl_profile_free(tl_profile *profile)
{
    g_hash_table_unref(profile->op_set);
    g_ptr_array_unref(profile->ops);
    tl_series_clear(&profile->steps);
    g_free(profile);
}

const tl_op_profile *tl_profile_find(const tl_profile *profile, const tl_op_profile *like)
{
    return g_hash_table_lookup(profile->op_set, like);
}

tl_batches tl_profile_per_step(const tl_profile *profile, const double *sums)
{
    uint64_t n_steps = profile->steps.count, first = 0;
    tl_batches means = {(uint32_t)MIN(n_steps, TL_MAX_BATCHES)};

    for (uint32_t i = 0; i < means.count; i++) {
        uint64_t end = ((i + 1) * n_steps + means.count - 1) / means.count; /* as batch_of() cuts */
        means.values[i] = sums[i] / (double)(end - first);
        first = end;
    }
    return means;
}
