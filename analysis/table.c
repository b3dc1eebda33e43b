#include "analysis/table.h"

#include <stdlib.h>

/* What a name says, which holds for all its spans of a kind unless their arguments say more. */
typedef struct {
    bool is_known, is_communication;
    uint8_t activity;
} name_reading;

typedef struct {
    tl_table *table;
    const tl_catalog *catalog;
    bool is_tensorflow;
    GArray *rows;
    size_t limit;
    GArray *readings; /* by name and kind */
    tl_sieve in_range, chosen;
} collector;

static const char *text_arg(const collector *self, const tl_span *span, const char *key)
{
    const char *text = tl_arg_text(tl_find_arg(self->catalog, span->args, span->n_args, key));
    return text && *text ? text : NULL;
}

static int64_t integer_arg(const collector *self, const tl_span *span, const char *key)
{
    int64_t value = 0;
    tl_arg_integer(tl_find_arg(self->catalog, span->args, span->n_args, key), &value);
    return value;
}

static const char *keep(const collector *self, const char *text)
{
    return text ? g_string_chunk_insert_const(self->table->texts, text) : NULL;
}

static void parse_three(const char *list, int64_t ret[static 3])
{
    for (int i = 0; i < 3 && list && *list; i++) {
        char *end;
        ret[i] = g_ascii_strtoll(list + 1, &end, 10);
        list = *end == ',' ? end : NULL;
    }
}

static guint hash_shape(const void *shape)
{
    return (guint)tl_text_hash((tl_text){shape, sizeof(tl_launch_shape)});
}

static gboolean are_shapes_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(tl_launch_shape)) == 0;
}

static const tl_launch_shape *shape_of(const collector *self, const tl_span *span)
{
    tl_launch_shape shape = {
        .registers = integer_arg(self, span, TL_ARG_REGISTERS),
        .shared_memory = integer_arg(self, span, TL_ARG_SHARED_MEMORY),
        .dynamic_shared_memory = integer_arg(self, span, TL_ARG_DYNAMIC_SHARED_MEMORY),
    };
    parse_three(text_arg(self, span, TL_ARG_GRID), shape.grid);
    parse_three(text_arg(self, span, TL_ARG_BLOCK), shape.block);

    tl_launch_shape *known = g_hash_table_lookup(self->table->shapes, &shape);
    if (!known)
        g_hash_table_add(self->table->shapes, known = g_memdup2(&shape, sizeof shape));
    return known;
}

static tl_op_name stated_op(const collector *self, const char *text)
{
    tl_op_name op = {keep(self, text), keep(self, "")};
    tl_parse_tf_op(text, self->table->texts, &op);
    return op;
}

static tl_op_name op_of_device_work(const collector *self, const tl_span *span)
{
    const char *stated = text_arg(self, span, "tf_op"), *hlo = text_arg(self, span, "hlo_op");

    if (!stated && !self->table->rules.as_tensorflow)
        stated = text_arg(self, span, "level 0"); /* its name in 2020 */
    if (hlo && !self->table->rules.as_tensorflow)
        return (tl_op_name){keep(self, hlo), keep(self, TL_HLO_OP_TYPE)};
    return stated ? stated_op(self, stated) : (tl_op_name){0};
}

static tl_op_name op_of_host_span(const collector *self, const tl_span *span)
{
    const char *name = tl_catalog_span_name(self->catalog, span->name);
    const char *category = text_arg(self, span, TL_ARG_CATEGORY),
               *stated = text_arg(self, span, "tf_op");
    tl_op_name op = {0};

    if (!self->is_tensorflow) {
        bool is_op = g_strcmp0(category, "cpu_op") == 0 || g_strcmp0(category, "Operator") == 0;
        return is_op ? (tl_op_name){keep(self, name), keep(self, "")} : op;
    }

    /* TensorFlow takes even an allocation for a call of the op that made it. */
    if (stated && (span->end > span->start || self->table->rules.as_tensorflow))
        return stated_op(self, stated);
    tl_parse_tf_op(name, self->table->texts, &op);
    return op;
}

static name_reading read_name(collector *self, const tl_span *span)
{
    guint index = span->name * TL_KIND_COUNT + span->kind;
    if (index >= self->readings->len)
        g_array_set_size(self->readings, index + 1);

    name_reading *reading = &g_array_index(self->readings, name_reading, index);
    bool is_special = tl_activity_depends_on_args(self->catalog, span);
    if (!reading->is_known || is_special)
        *reading =
            (name_reading){!is_special,
                           span->kind == TL_KIND_KERNEL &&
                               tl_is_communication(tl_catalog_name(self->catalog, span->name)),
                           (uint8_t)tl_activity_of(self->catalog, span, self->table->rules)};
    return *reading;
}

static void mark_by_filter(collector *self, tl_row *row, tl_span span)
{
    row->is_in_range = tl_sieve_passes_span(&self->in_range, &span);
    row->is_chosen = tl_sieve_passes_span(&self->chosen, &span);
    if (row->is_in_range && tl_is_device_work(span.kind)) {
        self->table->device_start = MIN(self->table->device_start, span.start);
        self->table->device_end = MAX(self->table->device_end, span.end);
    }
}

static void add_row(void *context, const tl_span *span)
{
    collector *self = context;
    bool is_on_device = tl_is_device_work(span->kind);
    if (span->fate != TL_FATE_FINISHED || self->rows->len > self->limit ||
        !(is_on_device || span->kind == TL_KIND_HOST || span->kind == TL_KIND_API))
        return;

    tl_row row = {span->id,    span->start, span->end,          span->self,
                  span->track, span->name,  .step = span->step, span->launch};
    mark_by_filter(self, &row, *span);
    for (uint32_t i = span->depth; i-- > 0 && !row.parent_id;)
        row.parent_id = tl_frame_is_shown(&span->parents[i]) ? span->parents[i].id : 0;

    row.kind = (uint8_t)span->kind;
    name_reading reading = read_name(self, span);
    row.activity = reading.activity;
    row.is_communication = reading.is_communication;
    row.op = is_on_device ? op_of_device_work(self, span) : op_of_host_span(self, span);
    row.work = tl_work_of(self->catalog, span);
    if (is_on_device)
        row.shape = shape_of(self, span);
    if (self->is_tensorflow && !is_on_device) {
        row.function_call = keep(self, text_arg(self, span, "tf_function_call"));
        row.tracing_count = (uint32_t)integer_arg(self, span, "tracing_count");
    }
    row.is_eager = self->is_tensorflow && integer_arg(self, span, "is_eager");
    g_array_append_val(self->rows, row);
}

/* A row starts with its id. */
static int compare_ids(const void *a, const void *b)
{
    return TL_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static const tl_row *find_row(const tl_table *table, uint64_t id)
{
    return bsearch(&id, table->rows, table->count, sizeof *table->rows, compare_ids);
}

static void collect_rows(tl_table *table, tl_source *source, const tl_filter *wide, size_t limit)
{
    const tl_filter *original = source->filter;
    tl_filter chosen = *original;
    chosen.index = NULL; /* the walk has placed the spans already */
    tl_filter in_range = chosen;
    in_range.name = NULL;

    g_autoptr(GArray) readings = g_array_new(false, true, sizeof(name_reading));
    collector self = {
        .table = table,
        .catalog = source->catalog,
        .is_tensorflow = strcmp(source->header->format, "xspace") == 0,
        .rows = g_array_sized_new(false, false, sizeof(tl_row), 1),
        .limit = limit,
        .readings = readings,
        .in_range = tl_sieve_new(&in_range, source->catalog),
        .chosen = tl_sieve_new(&chosen, source->catalog),
    };

    source->filter = wide;
    tl_walker *walker = tl_walker_new(source, &(tl_visitor){add_row, .context = &self});
    while (self.rows->len <= limit && tl_walker_advance(walker))
        continue;
    tl_walker_free(walker);
    source->filter = original;

    tl_sieve_clear(&self.in_range);
    tl_sieve_clear(&self.chosen);
    table->count = self.rows->len;
    table->rows = (tl_row *)g_array_free(self.rows, false);
}

static void link_rows(tl_table *table)
{
    qsort(table->rows, table->count, sizeof *table->rows, compare_ids);
    for (tl_row *row = table->rows; row < table->rows + table->count; row++) {
        row->parent = find_row(table, row->parent_id);
        if (row->parent)
            row->op_around = tl_row_is_op(row->parent) ? row->parent : row->parent->op_around;
    }
}

tl_table *tl_table_collect(tl_source *source, const tl_filter *wide, tl_rules rules, size_t limit)
{
    g_autoptr(tl_table) table = g_new(tl_table, 1);
    *table = (tl_table){
        .source = source,
        .index = wide->index,
        .rules = rules,
        .device_start = INT64_MAX,
        .device_end = INT64_MIN,
        .texts = g_string_chunk_new(4096),
        .shapes = g_hash_table_new_full(hash_shape, are_shapes_equal, g_free, NULL),
    };

    collect_rows(table, source, wide, limit);
    if (table->count > limit)
        return NULL;
    link_rows(table);
    return g_steal_pointer(&table);
}

void tl_table_free(tl_table *table)
{
    g_free(table->rows);
    g_string_chunk_free(table->texts);
    g_hash_table_unref(table->shapes);
    g_free(table);
}

const tl_row *tl_table_launcher(const tl_table *table, const tl_row *device_work)
{
    return device_work->launch ? find_row(table, device_work->launch->id) : NULL;
}

tl_op_name tl_table_op_of(const tl_table *table, const tl_row *device_work)
{
    const tl_row *launcher = tl_table_launcher(table, device_work);
    if (device_work->op.name || !launcher || !launcher->parent || table->rules.as_tensorflow)
        return device_work->op;

    if (launcher->op_around)
        return launcher->op_around->op;
    return (tl_op_name){
        g_string_chunk_insert_const(table->texts, tl_row_name(table, launcher->parent)),
        g_string_chunk_insert_const(table->texts, "")};
}
