#include "cli/top_layout.h"

#include "capture/printable.h"
#include "capture/units.h"

enum {
    NARROWEST_NAME = 20,
    SMALLEST_TABLE = 4, /* a gap, the titles, a row, and how many more there are */
    GAP = 2,
    MOST_WARNINGS = 3,
};

typedef struct {
    column column;
    int width;
    uint16_t needs; /* it is left out of lines narrower than this */
    char sort_key;
} fixed_column;

/* The last of each takes the rest of the line. */
static const fixed_column op_columns[] = {
    {{"self_percent", "SELF%", CELL_PERCENT}, 6},
    {{"self_ns", "SELF", CELL_DURATION}, 7, 0, 's'},
    {{"total_ns", "TOTAL", CELL_DURATION}, 7, 70, 't'},
    {{"count", "COUNT", CELL_COUNT}, 11, 50, 'c'},
    {{"per_s", "PER SEC", CELL_NUMBER}, 10, 110},
    {{"mean_ns", "MEAN", CELL_DURATION}, 7, 60, 'm'},
    {{"p50_ns", "P50", CELL_DURATION}, 7, 100},
    {{"p99_ns", "P99", CELL_DURATION}, 7, 80, '9'},
    {{"max_ns", "MAX", CELL_DURATION}, 7, 90, 'x'},
    {{"name", "NAME", CELL_NAME}, 0, 0, 'n'},
};

static const fixed_column counter_columns[] = {
    {{"pid", "PID", CELL_ID}, 7, 70},
    {{"last", "LAST", CELL_NUMBER}, 14},
    {{"per_s", "PER SEC", CELL_NUMBER}, 14, 50},
    {{"units", "UNITS", CELL_NAME}, 10, 60},
    {{"title", "COUNTER", CELL_NAME}},
};

static const fixed_column *column_sorted_by(int key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(op_columns); i++)
        if (key && op_columns[i].sort_key == key)
            return &op_columns[i];
    return NULL;
}

bool top_is_sort_key(int key)
{
    return column_sorted_by(key);
}

char top_sort_key_named(const char *title)
{
    for (size_t i = 0; i < G_N_ELEMENTS(op_columns); i++)
        if (g_ascii_strcasecmp(op_columns[i].column.title, title) == 0)
            return op_columns[i].sort_key;
    return 0;
}

static G_GNUC_PRINTF(3, 4) void add_line(GArray *lines, line_style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_array_append_vals(lines, &(top_line){tl_printable(text), style}, 1);
}

/* With no row, it adds the titles. */
static void add_row(GArray *lines, const fixed_column *spec, const json_t *row,
                    const top_layout *layout)
{
    top_line line = {.style = row ? LINE_PLAIN : LINE_TITLES};
    GString *text = g_string_new(NULL);
    size_t used = 0;

    for (bool is_last = false; !is_last; spec++) {
        is_last = spec->width == 0;
        if (layout->width < spec->needs)
            continue;

        size_t room =
            is_last ? MAX(layout->width, used + NARROWEST_NAME) - used : (size_t)spec->width;
        g_autofree char *cell =
            row ? cell_text(json_object_get(row, spec->column.key), spec->column.format, room)
                : g_strdup(spec->column.title);
        const char *shown = cell ? cell : "-";
        int width = (int)text_width(shown), padding = is_last ? 0 : MAX(spec->width - width, 0);
        int before = spec->column.format >= CELL_ID ? padding : 0;

        if (!row && spec->sort_key == layout->sort_key)
            line = (top_line){NULL, LINE_TITLES, (int)used + before, width};
        g_string_append_printf(text, "%*s%s%*s", before, "", shown, padding - before + GAP, "");
        used += (size_t)(width + padding + GAP);
    }
    line.text = g_strchomp(g_string_free(text, false));
    g_array_append_val(lines, line);
}

static int compare_rows(const void *left, const void *right, void *key)
{
    const json_t *a = json_object_get(*(json_t *const *)left, key);
    const json_t *b = json_object_get(*(json_t *const *)right, key);
    return json_is_string(a) ? strcmp(json_string_value(a), json_string_value(b))
                             : TL_ORDER(json_number_value(b), json_number_value(a));
}

/* It takes at most `room` lines, with the empty one before it. `sort_by` may be NULL. */
static void add_table(GArray *lines, const fixed_column *columns, const json_t *rows,
                      const char *sort_by, size_t room, const top_layout *layout)
{
    size_t count = json_array_size(rows), shown = layout->max_rows ? layout->max_rows : count;
    if (count == 0 || room < MIN(count + 2, SMALLEST_TABLE))
        return;

    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(sorted, json_array_get(rows, i));
    if (sort_by)
        g_ptr_array_sort_with_data(sorted, compare_rows, (char *)sort_by);

    shown = MIN(shown, count + 2 <= room ? count : room - 3);
    add_line(lines, LINE_PLAIN, "%s", "");
    add_row(lines, columns, NULL, layout);
    for (guint i = 0; i < shown; i++)
        add_row(lines, columns, sorted->pdata[i], layout);
    if (shown < count)
        add_line(lines, LINE_PLAIN, "and %s more", count_text(count - shown).text);
}

static int64_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static short_text duration_at(const json_t *object, const char *key)
{
    return duration_text(integer_at(object, key));
}

static void add_summary(GArray *lines, const json_t *frame)
{
    const json_t *steps = json_object_get(frame, "steps");
    const json_t *caveats = json_object_get(frame, "caveats");
    int64_t start = integer_at(frame, "start_ns");
    uint64_t n_processes = (uint64_t)integer_at(frame, "processes");

    add_line(lines, LINE_SUMMARY, "From %s to %s: %s %s, %s events lost",
             start ? duration_text(start).text : "the start",
             duration_text(start + integer_at(frame, "dur_ns")).text, count_text(n_processes).text,
             plural(n_processes, "process", "processes"),
             count_text((uint64_t)integer_at(frame, "lost_events")).text);
    if (json_is_object(steps))
        add_line(lines, LINE_PLAIN, "Steps: %s at %s/s, p50 %s, p99 %s, max %s",
                 count_text((uint64_t)integer_at(steps, "count")).text,
                 number_text(json_number_value(json_object_get(steps, "per_s"))).text,
                 duration_at(steps, "p50_ns").text, duration_at(steps, "p99_ns").text,
                 duration_at(steps, "max_ns").text);
    else
        add_line(lines, LINE_PLAIN, "Steps: none finished");

    for (size_t i = 0; i < MIN(json_array_size(caveats), MOST_WARNINGS); i++)
        add_line(lines, LINE_WARNING, "! %s", json_string_value(json_array_get(caveats, i)));
}

static void clear_line(void *line)
{
    g_free(((top_line *)line)->text);
}

GArray *top_lay_out(const json_t *frame, const top_layout *layout)
{
    const json_t *ops = json_object_get(frame, "ops");
    const json_t *counters = json_object_get(frame, "counters");
    GArray *lines = g_array_new(false, false, sizeof(top_line));
    g_array_set_clear_func(lines, clear_line);
    add_summary(lines, frame);

    /* Counters get a third of the room, and whatever the ops do not need. */
    size_t height = MAX(layout->height ? layout->height : SIZE_MAX, lines->len);
    size_t room = height - lines->len, n_counters = json_array_size(counters);
    size_t for_counters =
        n_counters && room / 3 >= SMALLEST_TABLE ? MIN(n_counters + 2, room / 3) : 0;

    /* By self time they are in the report's order already, with waits after work. */
    const char *sort_by =
        layout->sort_key == 's' ? NULL : column_sorted_by(layout->sort_key)->column.key;
    add_table(lines, op_columns, ops, sort_by, room - for_counters, layout);
    add_table(lines, counter_columns, counters, NULL, height - lines->len, layout);
    return lines;
}
