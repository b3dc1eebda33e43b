#include "tests/json/imported.h"

SANDBOXED_SUITE(json_events);

Test(json_events, begins_and_ends_pair_in_order_of_time_and_mix_with_whole_slices)
{
    assert_reads_as("[{'ph':'E','ts':9,'cat':'x','args':{'b':2,'c':3}},"
                    " {'ph':'X','name':'inner','ts':2,'dur':3},"
                    " {'ph':'B','name':'outer','ts':1,'cat':'y','args':{'a':1,'b':1}},"
                    " {'ph':'B','name':'other','ts':3,'tid':1},"
                    " {'ph':'E','ts':4,'tid':2}]",
                    "0/0 host inner 2000+3000 self 3000\n"
                    "0/0 host outer 1000+8000 self 5000 a=1 b=2 c=3 cat=<y>\n"
                    "0/1 host other 3000 open\n"
                    "note: left out 1 event that ended a slice with no begin\n");
}

Test(json_events, of_two_pairs_with_the_same_times_the_first_to_begin_is_the_parent)
{
    assert_reads_as("[{'ph':'B','name':'a','ts':1},{'ph':'B','name':'b','ts':1},"
                    " {'ph':'E','ts':2},{'ph':'E','ts':2}]",
                    "0/0 host a 1000+1000 self 0\n"
                    "0/0 host b 1000+1000 self 1000\n");
}

Test(json_events, a_slice_without_a_duration_is_open_unless_thread_time_stands_in)
{
    assert_reads_as("[{'ph':'X','name':'a','ts':1,'tid':1},"
                    " {'ph':'X','name':'b','ts':1,'tid':2,'tdur':0},"
                    " {'ph':'X','name':'c','ts':1,'tid':3,'dur':-1},"
                    " {'ph':'X','name':'d','ts':1,'tid':4,'tdur':4},"
                    " {'ph':'X','name':'e','ts':1,'tid':5,'tdur':4,'dur':6}]",
                    "0/1 host a 1000 open\n"
                    "0/2 host b 1000 open\n"
                    "0/3 host c 1000 open\n"
                    "0/4 host d 1000+4000 self 4000\n"
                    "0/5 host e 1000+6000 self 6000\n");
}

Test(json_events, async_slices_pair_by_category_id_and_name_across_threads)
{
    assert_reads_as("[{'ph':'b','name':'a','id':7,'ts':1},"
                    " {'ph':'b','name':'b','id':7,'ts':2},"
                    " {'ph':'e','name':'a','id':'7','ts':3,'tid':1,'pid':1},"
                    " {'ph':'e','name':'b','id':7,'ts':4,'cat':'other'},"
                    " {'ph':'n','name':'mark','id':7,'ts':4},"
                    " {'ph':'e','id':7,'ts':5},"
                    " {'ph':'S','name':'old','id':'0x1','ts':6},"
                    " {'ph':'F','name':'old','id':'0x1','ts':8}]",
                    "0/0 async a 1000+2000 self 2000 detached\n"
                    "0/0 async b 2000+3000 self 3000 detached\n"
                    "0/0 async old 6000+2000 self 2000 detached\n"
                    "0/0 instant mark 4000+0 self 0\n"
                    "note: left out 1 event that ended a slice with no begin\n");
}

Test(json_events, a_local_async_id_pairs_only_within_its_process)
{
    assert_reads_as("[{'ph':'b','name':'a','id2':{'local':'1'},'ts':1,'pid':1},"
                    " {'ph':'b','name':'a','id2':{'local':'1'},'ts':2,'pid':2},"
                    " {'ph':'e','name':'a','id2':{'local':'1'},'ts':3,'pid':1},"
                    " {'ph':'e','name':'a','id2':{'local':'1'},'ts':9,'pid':2}]",
                    "1/0 async a 1000+2000 self 2000 detached\n"
                    "2/0 async a 2000+7000 self 7000 detached\n");
}

Test(json_events, each_key_of_a_counter_is_a_series_of_integers_unless_one_value_is_not)
{
    assert_reads_as("[{'ph':'C','name':'q','cat':'c','ts':1,'pid':4,'args':{'n':2,'load':1}},"
                    " {'ph':'C','name':'q','ts':2,'pid':4,'args':{'n':'3','load':0.5}},"
                    " {'ph':'C','name':'q','ts':3,'pid':5,'id':'x','args':{'n':4}},"
                    " {'ph':'C','name':'q','ts':4,'pid':4,'args':{'n':'1,5'}}]",
                    "4 sample q/load 1000 1d\n"
                    "4 sample q/load 2000 0.5d\n"
                    "4 sample q/n 1000 2\n"
                    "4 sample q/n 2000 3\n"
                    "5 sample q/n in x 3000 4\n"
                    "note: left out 1 event with a counter's value that is no number (first on "
                    "line 1)\n");
}

Test(json_events, what_cannot_be_placed_or_is_not_read_is_counted)
{
    assert_reads_as("[{'ph':'i','name':'a','ts':1},\n{'ph':'X','dur':1},{'ts':1},7,"
                    " {'ph':'X','ts':1,'dur':'1,5'},{'ph':'X','ts':1e18,'dur':1},"
                    " {'ph':'P','ts':1},{'ph':'O'},{'ph':'s','ts':1},{}]",
                    "0/0 instant a 1000+0 self 0\n"
                    "note: left out 2 events of phases that tapline does not read (O, P)\n"
                    "note: left out 5 events without a usable ph, ts or dur (first on line 2)\n");
}

Test(json_events, ids_that_are_text_become_names_and_metadata_may_come_last)
{
    g_autoptr(tl_source) source =
        open_text("[{'ph':'i','ts':1,'pid':'CPU functions','tid':'main'},"
                  " {'ph':'i','ts':1,'pid':8,'tid':'3340707648'},"
                  " {'ph':'M','name':'thread_name','pid':'8','tid':3340707648,'args':{'name':'t'}},"
                  " {'ph':'M','name':'process_name','pid':8,'args':{'name':'p'}}]");
    const tl_catalog *catalog = source->catalog;

    assert_text(source->header->format, "chrome");
    assert_equal(catalog->processes->len, 2);
    assert_text(tl_catalog_process(catalog, 0)->name, "CPU functions");
    assert_text(tl_catalog_track(catalog, 0)->name, "main");
    assert_text(tl_catalog_process(catalog, 1)->name, "p");
    assert_equal(tl_catalog_process(catalog, 1)->rank, -1);
    assert_text(tl_catalog_track(catalog, 1)->name, "t");
    assert_equal(tl_catalog_track(catalog, 1)->tid, 3340707648);
    assert_equal(source->header->start_wall_ns, 0);
}

Test(json_events, slices_that_overlap_only_by_rounding_are_trimmed_to_nest)
{
    assert_reads_as("[{'ph':'X','name':'parent','ts':0,'dur':100},"
                    " {'ph':'X','name':'first','ts':10,'dur':31},"
                    " {'ph':'X','name':'second','ts':40,'dur':61}]",
                    "0/0 host first 10000+30000 self 30000\n"
                    "0/0 host parent 0+100000 self 10000\n"
                    "0/0 host second 40000+60000 self 60000\n");
}

Test(json_events, of_two_slices_that_cross_the_shorter_is_detached_and_both_keep_their_times)
{
    assert_reads_as("[{'ph':'X','name':'enter','ts':0,'dur':2.5},"
                    " {'ph':'X','name':'with','ts':2,'dur':100},"
                    " {'ph':'X','name':'op','ts':10,'dur':80},"
                    " {'ph':'X','name':'exit','ts':100,'dur':2.5}]",
                    "0/0 host enter 0+2500 self 2500 detached\n"
                    "0/0 host exit 100000+2500 self 2500 detached\n"
                    "0/0 host op 10000+80000 self 80000\n"
                    "0/0 host with 2000+100000 self 20000\n");
}

typedef struct {
    int64_t self, outermost, n_spans;
} sums;

static void add_up(void *context, const tl_span *span)
{
    sums *totals = context;
    if (span->fate == TL_FATE_DETACHED)
        return;

    cr_assert(span->fate == TL_FATE_FINISHED && span->self >= 0);
    totals->self += span->self;
    totals->outermost += span->depth == 0 ? tl_span_duration(span) : 0;
    totals->n_spans++;
}

Test(json_events, however_slices_overlap_none_is_lost_and_self_times_add_up)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 200; round++) {
        g_autoptr(GString) text = g_string_new("[");
        for (int i = 0; i < 40; i++) {
            int start = g_rand_int_range(random, 0, 60), duration = g_rand_int_range(random, 0, 20);
            g_string_append_printf(text, "{'ph':'X','ts':%d,'dur':%d},", start, duration);
        }

        g_autoptr(tl_source) source = open_text(text->str);
        sums totals = {0};
        tl_walk(source, &(tl_visitor){add_up, .context = &totals});
        assert_equal(totals.n_spans, 40);
        assert_equal(totals.self, totals.outermost);
    }
}
