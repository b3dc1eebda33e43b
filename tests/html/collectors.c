/* What the charts' collectors keep when they cannot keep everything. */
#include "analysis/excerpt.h"
#include "analysis/flame.h"
#include "capture/formats/importer.h"
#include "tests/support/check.h"

static tl_importer *importer_with_a_thread(uint32_t n_names)
{
    tl_importer *importer = tl_importer_new("chrome", 1000);
    tl_catalog *catalog = tl_importer_source(importer)->catalog;
    tl_process process = TL__PROCESS__INIT;
    tl_track track = TL__TRACK__INIT;

    tl_catalog_add(catalog->processes, &process);
    tl_catalog_add(catalog->tracks, &track);
    while (catalog->names->len <= n_names)
        tl_catalog_append_name(catalog, (tl_text){"name", 4});
    return importer;
}

static void add(tl_importer *importer, uint32_t name, int64_t start, int64_t end)
{
    tl_importer_add_span(importer, 0, TL_KIND_HOST, name, start, end, NULL, 0);
}

static void on_span(void *flame, const tl_span *span)
{
    tl_flame_add(flame, span);
}

static tl_flame *flame_of(tl_importer *importer)
{
    g_autoptr(tl_source) source = tl_importer_finish(importer, false, NULL);
    tl_flame *flame = tl_flame_new();
    tl_walk(source, &(tl_visitor){on_span, .context = flame});
    return flame;
}

Test(collectors, the_flame_graph_keeps_a_name_apart_under_each_caller)
{
    tl_importer *importer = importer_with_a_thread(3);
    add(importer, 1, 0, 100);
    add(importer, 3, 10, 40);
    add(importer, 3, 50, 80);
    add(importer, 2, 100, 150);
    add(importer, 3, 110, 120);

    g_autoptr(tl_flame) flame = flame_of(importer);
    const GPtrArray *nodes = tl_flame_rank(flame);
    const tl_flame_node *common = nodes->pdata[2], *rare = nodes->pdata[4];

    assert_equal(nodes->len, 5);
    cr_assert(common->name == 3 && common->parent->name == 1 && common->count == 2);
    cr_assert(common->total == 60 && common->parent->self == 40);
    cr_assert(rare->name == 3 && rare->parent->name == 2 && rare->total == 10);
    cr_assert_not(tl_flame_has_folded(flame));
}

Test(collectors, a_full_flame_graph_loses_no_time_and_finds_a_heavy_path_that_comes_late)
{
    enum {
        NAMES = 1000,
        HEAVY = 1000000
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    tl_importer *importer = importer_with_a_thread(NAMES);
    int64_t at = 0;

    for (int n_spans = 0; n_spans < 3 * TL_FLAME_NODES;) {
        const int height = g_rand_int_range(random, 1, n_spans % 50 ? 8 : 2 * TL_FLAME_DEPTH);
        for (int depth = 0; depth < height; depth++, n_spans++)
            add(importer, (uint32_t)g_rand_int_range(random, 1, NAMES), at + depth,
                at + 2 * height - depth);
        at += 2 * height;
    }
    add(importer, NAMES, at, at + HEAVY);

    g_autoptr(tl_flame) flame = flame_of(importer);
    const GPtrArray *nodes = tl_flame_rank(flame);
    const tl_flame_node *root = nodes->pdata[0], *heaviest = nodes->pdata[1];

    cr_assert(nodes->len <= TL_FLAME_NODES && tl_flame_has_folded(flame));
    assert_equal(root->total, at + HEAVY);
    cr_assert(heaviest->name == NAMES && heaviest->total == HEAVY);
    for (guint i = 1; i < nodes->len; i++)
        if (((const tl_flame_node *)nodes->pdata[i])->parent->rank >= i)
            cr_assert_fail("node %u comes before its parent", i);
}

Test(collectors, an_excerpt_is_the_longest_spans_in_whatever_order_they_come)
{
    enum {
        COUNT = 1009, /* a prime, so that each stride visits every length */
        KEPT = 50
    };
    for (int64_t stride = 1; stride < COUNT; stride += 53) {
        tl_importer *importer = importer_with_a_thread(1);
        for (int64_t i = 0; i < COUNT; i++)
            add(importer, 1, i * COUNT, i * COUNT + i * stride % COUNT);

        g_autoptr(tl_source) source = tl_importer_finish(importer, false, NULL);
        g_autoptr(tl_excerpt) excerpt = tl_excerpt_of(source, NULL, KEPT);
        const tl_excerpt_span *spans = (const tl_excerpt_span *)excerpt->spans->data;

        assert_equal(excerpt->n_seen, COUNT);
        assert_equal(excerpt->spans->len, KEPT);
        for (int i = 0; i < KEPT; i++)
            assert_equal(spans[i].end - spans[i].start, COUNT - 1 - i);
    }
}
