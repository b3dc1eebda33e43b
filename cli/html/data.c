#include "cli/html/data.h"

#include "cli/html/charts.h"
#include "cli/input.h"
#include "cli/report_rows.h"

/* The bytes for each list. */
enum {
    LARGE = 400 * 1000,
    MEDIUM = 160 * 1000,
    SMALL = 55 * 1000,
    FOR_TABLES = 3 * LARGE + 3 * MEDIUM + 7 * SMALL,

    /* Overruns, and the few texts outside any list, such as the host's name. */
    FOR_THE_REST = 30 * DEAREST_TEXT,
};
G_STATIC_ASSERT(FOR_TABLES + FOR_CHARTS + FOR_THE_REST <= PAGE_DATA_LIMIT);

enum {
    MOST_OVERVIEW_ROWS = 300
};

typedef bool row_test(const tl_analysis *analysis, guint index);

static bool is_device_op(const tl_analysis *analysis, guint index)
{
    return tl_is_device_work(((const tl_op_stats *)analysis->summary->ops->pdata[index])->kind);
}

static bool is_other_op(const tl_analysis *analysis, guint index)
{
    return !is_device_op(analysis, index);
}

static bool has_samples(const tl_analysis *analysis, guint index)
{
    return g_array_index(analysis->summary->counters, tl_counter_stats, index).samples > 0;
}

static const struct {
    const char *key;
    report_list_id id;
    int room;
    row_test *is_wanted; /* or NULL for all */
} tables[] = {
    {"ops", LIST_OPS, LARGE, is_other_op},      {"kernels", LIST_OPS, LARGE, is_device_op},
    {"launches", LIST_KERNELS, LARGE},          {"device_ops", LIST_DEVICE_OPS, MEDIUM},
    {"roofline", LIST_ROOFLINE, MEDIUM},        {"counters", LIST_COUNTERS, MEDIUM, has_samples},
    {"tf_functions", LIST_TF_FUNCTIONS, SMALL}, {"open", LIST_OPEN, SMALL},
};

static void add_tables(json_t *data, const tl_analysis *analysis, name_table *names)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        const report_list all = report_list_of(analysis, tables[i].id);
        page_list list = page_list_new(names, tables[i].room);
        uint64_t total = 0;

        for (guint row = 0; row < all.count; row++) {
            if (tables[i].is_wanted && !tables[i].is_wanted(analysis, row))
                continue;
            total++;
            if (!page_list_is_full(&list))
                page_list_add(&list, all.make(analysis, row));
        }
        json_object_set_new(data, tables[i].key, page_list_finish(&list, total));
    }
}

/* Replaces an array of the overview with a list. */
static void fit(json_t *parent, const char *key, uint64_t total, name_table *names)
{
    const json_t *rows = json_object_get(parent, key);
    page_list list = page_list_new(names, SMALL);

    for (size_t i = 0; i < json_array_size(rows); i++)
        page_list_add(&list, json_incref(json_array_get(rows, i)));
    json_object_set_new(parent, key, page_list_finish(&list, total));
}

static uint64_t count_differences(const tl_step_comparison *comparison)
{
    uint64_t count = 0;
    for (guint i = 0; i < comparison->differences->len; i++)
        count += tl_growth(comparison->differences->pdata[i]) != 0;
    return count;
}

static json_t *bounded_overview(const tl_analysis *analysis, name_table *names)
{
    json_t *overview = report_overview(analysis, MOST_OVERVIEW_ROWS);
    g_autoptr(GPtrArray) caveats = list_caveats(analysis->source, &analysis->summary->totals);

    json_object_del(json_object_get(overview, "info"), "notes"); /* the caveats have them */
    fit(overview, "caveats", caveats->len, names);
    if (analysis->comparison)
        fit(json_object_get(overview, "step_stats"), "differences",
            count_differences(analysis->comparison), names);
    if (analysis->gpu) {
        json_t *gpu = json_object_get(overview, "gpu");
        fit(gpu, "devices", analysis->gpu->devices->len, names);
        fit(gpu, "streams", analysis->gpu->streams->len, names);
        fit(gpu, "idle_causes", analysis->gpu->idle_causes->len, names);
    }
    return overview;
}

char *page_data(const tl_analysis *analysis, const char *title)
{
    g_auto(name_table) names = name_table_new();
    g_autoptr(json_t) data = bounded_overview(analysis, &names);

    add_members(data, "{ss ss sb}", "title", title, "version", TL_VERSION, "is_filtered",
                analysis->source->filter != NULL);
    tame_json(data);
    add_tables(data, analysis, &names);
    add_charts(data, analysis, &names);
    json_object_set(data, "names", names.rows);
    return json_for_script(data);
}
