#include "tests/xspace/reading.h"

TestSuite(xspace_grouping, .timeout = TEST_TIMEOUT);

static xspace *new_host(void)
{
    xspace *x = xspace_new();
    XPLANE(x, "/host:CPU");
    xspace_line(x, 1, "main", 0);
    return x;
}

static void add_gpu(xspace *x, const char *name)
{
    XPLANE(x, name);
    xspace_line(x, 7, "Stream #7", 0);
}

#define assert_group(read, name, group) assert_text(arg_of(read, name, TL_ARG_STEP), group)

Test(xspace_grouping, a_step_id_joins_an_executor_to_its_function)
{
    g_autoptr(xspace) x = new_host();
    XEVENT(x, "TraceContext", 0, 100, XINT("step_num", 123));
    XEVENT(x, "FunctionRun", 10, 90, XINT("id", 0));
    XEVENT(x, "apart", 20, 5, XINT("_a", 1));
    xspace_line(x, 2, "pool", 0);
    XEVENT(x, "matmul", 30, 70);
    XEVENT(x, "ExecutorState::Process", 20, 80, XINT("id", 0));
    XEVENT(x, "later", 200, 5);

    g_autoptr(reading) read = read_built(x);
    assert_steps(read, "0 'TraceContext 123' 0+100");
    assert_text(arg_of(read, "TraceContext", "step_name"), "TraceContext 123");
    assert_group(read, "matmul", "0");
    assert_group(read, "apart", "none");
    assert_group(read, "later", "none");
}

Test(xspace_grouping, contexts_match_by_type_and_raw_bits)
{
    g_autoptr(xspace) x = new_host();
    XEVENT(x, "root", 0, 100, XINT("_r", 1), XTEXT("graph_type", "train"), XINT("_pt", 2),
           XINT("_p", -1));
    xspace_line(x, 2, "pool", 0);
    XEVENT(x, "same", 200, 5, XINT("_ct", 2), XUINT("_c", UINT64_MAX));
    XEVENT(x, "other type", 300, 5, XINT("_ct", 3), XINT("_c", -1));

    g_autoptr(reading) read = read_built(x);
    assert_steps(read, "0 'train 0' 0+100");
    assert_group(read, "same", "0");
    assert_group(read, "other type", "none");
}

Test(xspace_grouping, a_context_shared_by_a_crowd_joins_nothing)
{
    for (int crowd = 63; crowd <= 64; crowd++) {
        g_autoptr(xspace) x = new_host();
        XEVENT(x, "root", 0, 100, XINT("_r", 1));
        for (int i = 0; i < crowd; i++) {
            XEVENT(x, "producer", i, 1, XINT("_pt", 0), XINT("_p", 9));
            XEVENT(x, "consumer", 200 + i, 1, XINT("_ct", 0), XINT("_c", 9));
        }
        g_autoptr(reading) read = read_built(x);
        assert_group(read, "consumer", crowd < 64 ? "0" : "none");
    }
}

Test(xspace_grouping, roots_go_by_level_and_then_by_start)
{
    g_autoptr(xspace) x = new_host();
    XEVENT(x, "low", 0, 50, XINT("_r", 1), XINT("step_num", 4));
    XEVENT(x, "work", 1, 1);
    XEVENT(x, "high", 10, 10, XINT("_r", 2));
    XEVENT(x, "work", 11, 1);
    XEVENT(x, "outer", 100, 50, XINT("_r", 1), XINT("_pt", 0), XINT("_p", 1), XINT("step_num", 5),
           XINT("iter_num", 6));
    XEVENT(x, "SessionRun", 200, 50);
    XEVENT(x, "work", 201, 1);
    xspace_line(x, 2, "pool", 0);
    XEVENT(x, "early child", 90, 5, XINT("_r", 1), XINT("_ct", 0), XINT("_c", 1));

    g_autoptr(reading) read = read_built(x);
    assert_steps(read, "1 'low 4' 0+50, 0 'high 4' 10+10, 2 'outer 6' 100+50, "
                       "3 'SessionRun 3' 200+50");
    assert_group(read, "early child", "2");
}

Test(xspace_grouping, a_step_is_its_longest_device_marker_unless_the_host_marker_holds_that)
{
    g_autoptr(xspace) x = new_host();
    for (int i = 0; i < 3; i++) {
        XEVENT(x, "step", 100 * i, 100, XINT("_r", 1));
        XEVENT(x, "graph launch", 100 * i + 1, 1, XINT("correlation_id", i));
    }
    add_gpu(x, "/device:GPU:0");
    XEVENT(x, "a", 50, 40, XINT("correlation_id", 0));
    XEVENT(x, "b", 150, 10, XINT("correlation_id", 1));
    XEVENT(x, "c", 190, 30, XINT("correlation_id", 1));
    XEVENT(x, "ncclAllReduce", 250, 10, XINT("correlation_id", 2));
    add_gpu(x, "/device:GPU:1");
    XEVENT(x, "d", 230, 10, XINT("correlation_id", 1));

    g_autoptr(reading) read = read_built(x);
    assert_steps(read, "0 'step 0' 0+100, 1 'step 1' 150+70"); /* the third computes nothing */
    assert_equal(span_named(read, "d")->step->number, 1);
}

Test(xspace_grouping, stored_groups_are_used_as_they_are)
{
    g_autoptr(xspace) x = new_host();
    XEVENT(x, "train", 0, 100, XINT("group_id", 8));
    XEVENT(x, "inside", 10, 10);
    XEVENT(x, "TraceContext", 200, 10);
    XEVENT(x, "work", 300, 10, XINT("group_id", 8));

    g_autoptr(reading) read = read_built(x);
    assert_steps(read, "8 '' 0+100");
    assert_group(read, "inside", "none");
    assert_group(read, "TraceContext", "none");
}

Test(xspace_grouping, the_iterations_of_a_loop_are_the_steps)
{
    g_autoptr(xspace) x = new_host();
    XEVENT(x, "TraceContext", 0, 1000);
    xspace_line(x, 2, "pool", 0);
    for (int i = 0; i < 4; i++) {
        XEVENT(x, "ExecutorState::Process", 100 * i, 50, XINT("id", 9), XINT("iter_num", i / 2));
        XEVENT(x, "work", 100 * i, 10);
    }
    xspace_line(x, 3, "input", 0);
    XEVENT(x, "IteratorGetNextOp::DoCompute", 0, 5, XINT("id", 9), XINT("iter_num", 1));

    g_autoptr(reading) read = read_built(x);
    assert_steps(read, "0 'ExecutorState::Process 0' 0+50, 1 'ExecutorState::Process 1' 200+50");
    assert_group(read, "IteratorGetNextOp::DoCompute", "1");
}

Test(xspace_grouping, a_loop_op_rules_out_steps_and_the_reader_is_told)
{
    g_autoptr(xspace) x = new_host();
    XEVENT(x, "TraceContext", 0, 100);
    XEVENT(x, "WhileOp-StartBody", 10, 10);

    g_autoptr(reading) read = read_built(x);
    assert_steps(read, "");
    assert_contains(((tl_note *)read->source->catalog->notes->pdata[0])->text, "WhileOp-StartBody");
}

Test(xspace_grouping, the_nearest_eager_execution_says_whether_an_op_is_eager)
{
    g_autoptr(xspace) x = new_host();
    XEVENT(x, "EagerExecute", 0, 100, XINT("is_func", 0));
    XEVENT(x, "launch", 1, 1, XINT("correlation_id", 1));
    XEVENT(x, "EagerExecute", 10, 50, XINT("is_func", 1));
    XEVENT(x, "compiled", 11, 1);
    add_gpu(x, "/device:GPU:0");
    XEVENT(x, "kernel", 5, 1, XINT("correlation_id", 1));

    g_autoptr(reading) read = read_built(x);
    assert_text(arg_of(read, "kernel", "is_eager"), "1");
    assert_text(arg_of(read, "compiled", "is_eager"), "none");
}

Test(xspace_grouping, a_root_that_descends_from_itself_is_still_a_step)
{
    g_autoptr(xspace) x = new_host();
    XEVENT(x, "root", 0, 100, XINT("_r", 1), XINT("_ct", 0), XINT("_c", 1));
    XEVENT(x, "child", 10, 10, XINT("_pt", 0), XINT("_p", 1));

    g_autoptr(reading) read = read_built(x);
    assert_steps(read, "0 'root 0' 0+100");
}
