#include "tests/json/imported.h"

SANDBOXED_SUITE(json_kineto);

Test(json_kineto, device_work_joins_the_host_process_and_a_profiler_step_is_only_a_step)
{
    assert_reads_as(kineto_sample,
                    "90/91 api cudaLaunchKernel 22000+3000 self 3000 cat=<cuda_runtime> "
                    "correlation=5\n"
                    "90/91 host aten::mm \u00e9 20000+8000 self 5000 cat=<cpu_op>\n"
                    "90/91 step 2 10000+40000\n"
                    "90/gpu1:7 kernel gemm 30500+9250 self 9250 cat=<kernel> correlation=5 "
                    "device=1 grid=[2,1,1] stream=7\n");
}

Test(json_kineto, the_top_level_keys_give_devices_rank_and_wall_time)
{
    g_autoptr(tl_source) source = open_text(kineto_sample);
    const tl_catalog *catalog = source->catalog;
    const tl_device *device = catalog->devices->pdata[0];

    assert_text(source->header->format, "kineto");
    assert_equal(source->header->start_wall_ns, 1711964646000010001);
    assert_equal(source->header->world_size, 4);
    assert_equal(catalog->processes->len, 1);
    assert_equal(tl_catalog_process(catalog, 0)->rank, 3);
    assert_text(tl_catalog_track(catalog, 0)->name, "stream 7");
    assert_equal(device->index, 1);
    assert_equal(device->memory_size, 42297524224);
    assert_equal(device->capability_minor, 6);
    assert_text(device->vendor, "Nvidia");
}

Test(json_kineto, an_amd_part_is_not_taken_for_nvidias)
{
    g_autoptr(tl_source) source =
        open_text("{'traceEvents':[],'deviceProperties':[{'computeMajor':9,'warpSize':64}]}");
    assert_text(((tl_device *)source->catalog->devices->pdata[0])->vendor, "AMD");
}

Test(json_kineto, the_dialect_of_2020_reads_as_todays)
{
    assert_reads_as("[{'ph':'X','cat':'Operator','name':'a','pid':9,'tid':'8','ts':1,'dur':1,"
                    "  'args':{'Input dims':[[]]}},"
                    " {'ph':'X','cat':'Memset','name':'b','pid':2,'tid':'stream 7','ts':1,'dur':1,"
                    "  'args':{'external id':4}}]",
                    "9/8 host a 1000+1000 self 1000 Input Dims=[[]] cat=<Operator>\n"
                    "9/gpu2:7 memset b 1000+1000 self 1000 External id=4 cat=<Memset>\n");
}

Test(json_kineto, numbers_that_the_analyses_need_may_be_quoted)
{
    assert_reads_as("[{'ph':'X','cat':'kernel','name':'k','ts':'1','dur':'2',"
                    "  'args':{'device':'1','stream':'7','correlation':'5','group':'0'}}]",
                    "0/gpu1:7 kernel k 1000+2000 self 2000 cat=<kernel> correlation=5 device=1 "
                    "group=<0> stream=7\n");
}

Test(json_kineto, what_only_looks_like_device_work_or_a_step_is_neither)
{
    assert_reads_as(
        "[{'ph':'X','cat':'cpu_op','name':'triton','pid':9,'ts':1,'dur':1,'args':{'stream':0}},"
        " {'ph':'X','cat':'gpu_user_annotation','name':'ProfilerStep#1','tid':7,'ts':1,'dur':1},"
        " {'ph':'X','cat':'cuda_sync','name':'s','ts':1,'dur':1,'args':{'stream':4294967295}},"
        " {'ph':'X','cat':'overhead','name':'o','pid':-1,'tid':1,'ts':1,'dur':1}]",
        "9/0 host triton 1000+1000 self 1000 cat=<cpu_op> stream=0\n"
        "9/1 profiler o 1000+1000 self 1000 cat=<overhead>\n"
        "9/gpu0:-1 sync s 1000+1000 self 1000 cat=<cuda_sync> stream=4294967295\n"
        "9/gpu0:7 derived ProfilerStep#1 1000+1000 self 1000 cat=<gpu_user_annotation>\n");
}

Test(json_kineto, another_tools_use_of_the_profilers_categories_is_host_work)
{
    assert_reads_as("[{'ph':'X','cat':'Trace','name':'a','ts':1,'dur':1},"
                    " {'ph':'X','cat':'overhead','name':'b','ts':2,'dur':1}]",
                    "0/0 host a 1000+1000 self 1000 cat=<Trace>\n"
                    "0/0 host b 2000+1000 self 1000 cat=<overhead>\n");
}

Test(json_kineto, the_profilers_window_is_outside_the_time_range)
{
    g_autoptr(tl_source) source = open_text(
        "[{'ph':'X','cat':'Trace','name':'PyTorch Profiler (0)','pid':'Spans','ts':0,'dur':900},"
        " {'ph':'i','name':'Iteration Start: PyTorch Profiler','pid':'Traces','ts':0},"
        " {'ph':'i','name':'Record Window End','pid':'','tid':'','ts':9000},"
        " {'ph':'X','cat':'cpu_op','pid':9,'ts':10,'dur':5}]");
    tl_totals totals = tl_walk(source, &(tl_visitor){0});

    assert_equal(source->catalog->processes->len, 1);
    assert_equal(source->header->start_time, 10000);
    assert_equal(tl_totals_duration(&totals), 5000);
}

Test(json_kineto, memory_instants_are_also_counters_of_their_device)
{
    g_autoptr(tl_source) source =
        open_text("[{'ph':'i','name':'[memory]','pid':9,'ts':1,'args':{'Device Type':1,"
                  "  'Device Id':2,'Total Allocated':512,'Total Reserved':1024}},"
                  " {'ph':'i','name':'[memory]','pid':9,'ts':2,'args':{'Device Type':0,"
                  "  'Device Id':-1,'Total Allocated':64}}]");
    g_autofree char *text = describe(source);

    assert_contains(text, "9 sample memory/Total Allocated on CPU 2000 64\n"
                          "9 sample memory/Total Allocated on GPU 2 1000 512\n"
                          "9 sample memory/Total Reserved on GPU 2 1000 1024\n"
                          "9/0 instant [memory] 1000");
}

Test(json_kineto, a_file_merged_from_several_ranks_says_that_it_cannot_tell_their_gpus_apart)
{
    g_autoptr(tl_source) source = open_text("[{'ph':'X','cat':'Runtime','pid':8,'ts':1,'dur':1},"
                                            " {'ph':'X','cat':'Runtime','pid':9,'ts':1,'dur':1},"
                                            " {'ph':'X','cat':'Kernel','pid':0,'ts':1,'dur':1}]");
    g_autofree char *text = describe(source);
    assert_contains(text, "other processes launched work too");
}
