#include "analysis/sql_scan.h"

#include "capture/formats/text.h"

/* More than a time can be off by, as a real in a row or cut to an integer in a condition. */
#define TIME_MARGIN_NS 4

struct tl_reading {
    tl_source *source;
    const tl_filter *given; /* may be NULL */
    tl_filter filter;       /* the same, or everything */
    tl_index *own_index;
    tl_scan *holder; /* the scan whose walker is on the source, or NULL */

    bool is_at_end, has_catalog;
    tl_totals totals;
};

struct tl_scan {
    tl_reading *reading;
    const tl_sql_table *table;
    tl_column_set used;
    GArray *conditions;
    GStringChunk *condition_texts;

    tl_filter filter;
    tl_walker *walker;
    bool has_all;

    /* The batch in hand. After a row's columns comes its place among all that the walk offered. */
    GArray *rows;
    guint n_rows, at;
    GStringChunk *texts;
    GString *scratch;

    uint64_t n_given;
    uint64_t n_offered, n_to_skip; /* in this walk */
};

tl_reading *tl_reading_new(tl_source *source)
{
    tl_reading *self = g_new(tl_reading, 1);
    *self = (tl_reading){source, source->filter, source->filter ? *source->filter : TL_EVERYTHING};
    return self;
}

void tl_reading_free(tl_reading *reading)
{
    g_clear_pointer(&reading->own_index, tl_index_free);
    g_free(reading);
}

static void take_source(tl_reading *self)
{
    tl_scan *holder = g_steal_pointer(&self->holder);
    if (holder)
        g_clear_pointer(&holder->walker, tl_walker_free);
}

/* Walks of different times find different shortcomings, and the worst is the one to tell. */
static void note_end(tl_reading *self, const tl_totals *totals)
{
    self->is_at_end = self->has_catalog = true;
    self->totals.lost_events = MAX(self->totals.lost_events, totals->lost_events);
    self->totals.cut_spans = MAX(self->totals.cut_spans, totals->cut_spans);
    self->totals.waits = MAX(self->totals.waits, totals->waits);
    self->totals.wait_time = MAX(self->totals.wait_time, totals->wait_time);
}

tl_totals tl_reading_totals(tl_reading *reading)
{
    if (!reading->is_at_end) {
        take_source(reading);
        tl_totals totals = tl_walk(reading->source, &(tl_visitor){0});
        note_end(reading, &totals);
    }
    return reading->totals;
}

static const tl_index *need_index(tl_reading *self)
{
    if (!self->filter.index && !self->own_index) {
        take_source(self);
        self->own_index = tl_index_build(self->source);
    }
    return self->filter.index ? self->filter.index : self->own_index;
}

static bool uses_any(const tl_scan *self, tl_column_flags flags)
{
    for (int i = 0; i < self->table->n_columns; i++)
        if (self->table->columns[i].flags & flags && tl_scan_uses(self, i))
            return true;
    return false;
}

static int64_t ticks_near(const tl_source *source, tl_cell ns, int direction)
{
    __int128 whole = ns.type == TL_CELL_REAL ? tl_nearest_integer(ns.real) : ns.integer;
    __int128 ticks = (whole + direction * TIME_MARGIN_NS) * 1000 / source->header->tick_ps;
    return (int64_t)CLAMP(ticks + direction, INT64_MIN, INT64_MAX);
}

static void narrow_times(tl_scan *self, const tl_condition *condition)
{
    const tl_source *source = self->reading->source;
    unsigned char relation = condition->relation;
    bool is_upper =
        relation == SQLITE_INDEX_CONSTRAINT_LT || relation == SQLITE_INDEX_CONSTRAINT_LE;

    if (is_upper || tl_is_equality(relation))
        self->filter.until = MIN(self->filter.until, ticks_near(source, condition->value, 1));
    if (!is_upper && !uses_any(self, TL_COLUMN_EARLIER))
        self->filter.from = MAX(self->filter.from, ticks_near(source, condition->value, -1));
}

static bool is_narrowed(const tl_scan *self)
{
    const tl_filter *whole = &self->reading->filter;
    return self->filter.from != whole->from || self->filter.until != whole->until;
}

static void add_condition(tl_scan *self, tl_condition condition)
{
    tl_column_flags flags = self->table->columns[condition.column].flags;
    if (flags & TL_COLUMN_MADE || condition.value.type == TL_CELL_NULL)
        return;

    if (condition.value.type == TL_CELL_TEXT)
        condition.value.text = g_string_chunk_insert(self->condition_texts, condition.value.text);
    if (flags & TL_COLUMN_START)
        narrow_times(self, &condition);
    g_array_append_val(self->conditions, condition);
}

tl_scan *tl_scan_new(tl_reading *reading, const tl_sql_table *table, tl_column_set used,
                     const tl_condition *conditions, size_t n_conditions)
{
    tl_scan *self = g_new(tl_scan, 1);
    *self = (tl_scan){
        reading,
        table,
        used,
        g_array_new(false, false, sizeof(tl_condition)),
        g_string_chunk_new(256),
        reading->filter,
        .rows = g_array_new(false, false, (guint)(table->n_columns + 1) * sizeof(tl_cell)),
        .texts = g_string_chunk_new(64 << 10),
        .scratch = g_string_new(NULL),
    };
    for (size_t i = 0; i < n_conditions; i++)
        add_condition(self, conditions[i]);
    if (uses_any(self, TL_COLUMN_PLACED))
        self->filter.index = need_index(reading);
    return self;
}

void tl_scan_free(tl_scan *scan)
{
    if (scan->walker)
        take_source(scan->reading);
    g_array_unref(scan->conditions);
    g_string_chunk_free(scan->condition_texts);
    g_array_unref(scan->rows);
    g_string_chunk_free(scan->texts);
    g_string_free(scan->scratch, true);
    g_free(scan);
}

static void start_walk(tl_scan *self)
{
    tl_reading *reading = self->reading;
    tl_visitor visitor = self->table->visitor;
    visitor.context = self;
    take_source(reading);

    /* With no filter at all, a walk is faster. */
    if (is_narrowed(self) || self->filter.index)
        reading->source->filter = &self->filter;
    self->walker = tl_walker_new(reading->source, &visitor);
    reading->source->filter = reading->given;

    reading->holder = self;
    reading->is_at_end = false;
    self->n_offered = 0;
    self->n_to_skip = self->n_given;
}

static void read_more(tl_scan *self)
{
    tl_reading *reading = self->reading;
    if (self->table->list) {
        if (!reading->has_catalog)
            tl_reading_totals(reading);
        self->table->list(self, reading->source->catalog);
        self->has_all = true;
        return;
    }

    if (!self->walker)
        start_walk(self);
    self->has_all = !tl_walker_advance(self->walker);
    if (self->has_all) {
        note_end(reading, tl_walker_totals(self->walker));
        take_source(reading);
    }
}

bool tl_scan_next(tl_scan *scan)
{
    if (++scan->at >= scan->n_rows) {
        scan->at = scan->n_rows = 0;
        g_string_chunk_clear(scan->texts);
        while (scan->n_rows == 0 && !scan->has_all)
            read_more(scan);
    }
    scan->n_given++;
    return scan->n_rows > 0;
}

static tl_cell *row_at(const tl_scan *self, size_t at)
{
    return (tl_cell *)self->rows->data + at * (size_t)(self->table->n_columns + 1);
}

const tl_cell *tl_scan_row(const tl_scan *scan)
{
    return row_at(scan, scan->at);
}

int64_t tl_scan_row_id(tl_scan *scan)
{
    if (tl_sql_table_has_key(scan->table))
        return tl_scan_row(scan)[0].integer;

    /* A row's place is known only to a walk that skips nothing. Few queries ask for it. */
    if (is_narrowed(scan)) {
        take_source(scan->reading);
        scan->filter.from = scan->reading->filter.from;
        scan->filter.until = scan->reading->filter.until;
        scan->has_all = false;
        scan->n_rows = 0;
        scan->n_given--;
        tl_scan_next(scan);
    }
    return tl_scan_row(scan)[scan->table->n_columns].integer;
}

const tl_source *tl_scan_source(const tl_scan *scan)
{
    return scan->reading->source;
}

bool tl_scan_uses(const tl_scan *scan, int column)
{
    return scan->used & TL_COLUMN_BIT(column);
}

bool tl_scan_shows(const tl_scan *scan, uint32_t process)
{
    return !scan->filter.by_pid ||
           tl_catalog_process(tl_scan_source(scan)->catalog, process)->pid == scan->filter.pid;
}

const char *tl_scan_args_text(tl_scan *scan, const tl_span *span)
{
    g_string_truncate(scan->scratch, 0);
    tl_append_args_json(scan->scratch, tl_scan_source(scan)->catalog, span->args, span->n_args);
    return g_string_chunk_insert_len(scan->texts, scan->scratch->str, (gssize)scan->scratch->len);
}

static long double exact_value(tl_cell cell)
{
    return cell.type == TL_CELL_REAL ? (long double)cell.real : (long double)cell.integer;
}

static bool holds(const tl_condition *condition, tl_cell cell)
{
    const tl_cell value = condition->value;
    if (cell.type == TL_CELL_NULL)
        return false;

    int order = cell.type == TL_CELL_TEXT ? strcmp(cell.text, value.text)
                                          : TL_ORDER(exact_value(cell), exact_value(value));
    switch (condition->relation) {
    case SQLITE_INDEX_CONSTRAINT_GT:
        return order > 0;
    case SQLITE_INDEX_CONSTRAINT_GE:
        return order >= 0;
    case SQLITE_INDEX_CONSTRAINT_LT:
        return order < 0;
    case SQLITE_INDEX_CONSTRAINT_LE:
        return order <= 0;
    default:
        return order == 0;
    }
}

tl_cell *tl_scan_add(tl_scan *scan, const tl_cell *row)
{
    scan->n_offered++;
    for (guint i = 0; i < scan->conditions->len; i++) {
        const tl_condition *condition = &g_array_index(scan->conditions, tl_condition, i);
        if (!holds(condition, row[condition->column]))
            return NULL;
    }
    if (scan->n_to_skip > 0) {
        scan->n_to_skip--;
        return NULL;
    }

    if (scan->n_rows == scan->rows->len)
        g_array_set_size(scan->rows, scan->n_rows + 1);
    tl_cell *copy = row_at(scan, scan->n_rows++);
    memcpy(copy, row, (size_t)scan->table->n_columns * sizeof *row);
    copy[scan->table->n_columns].integer = (int64_t)scan->n_offered;
    return copy;
}
