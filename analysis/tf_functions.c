#include "analysis/tf_functions.h"

#include "analysis/groups.h"

static const struct {
    const char *prefix, *name;
} modes[TL_CALL_MODE_COUNT] = {
    [TL_CALL_EAGER] = {"eager", "eager"},
    [TL_CALL_CONCRETE] = {"concrete", "concrete"},
    [TL_CALL_TRACED] = {"traced-", "traced"},
    [TL_CALL_NOT_TRACED] = {"notTraced-", "not_traced"},
};

const char *tl_call_mode_name(tl_call_mode mode)
{
    return modes[mode].name;
}

/* TL_CALL_MODE_COUNT if it is no call. */
static tl_call_mode mode_of(const tl_row *row)
{
    if (tl_is_device_work(row->kind) || !row->function_call)
        return TL_CALL_MODE_COUNT;

    tl_call_mode mode = 0;
    while (mode < TL_CALL_MODE_COUNT && !g_str_has_prefix(row->function_call, modes[mode].prefix))
        mode++;
    return mode;
}

static bool is_call(const tl_row *row)
{
    return mode_of(row) < TL_CALL_MODE_COUNT;
}

int64_t tl_tf_function_expensive_time(const tl_tf_function *function)
{
    return function->modes[TL_CALL_EAGER].self + function->modes[TL_CALL_TRACED].self;
}

int64_t tl_tf_function_time(const tl_tf_function *function)
{
    return tl_tf_function_expensive_time(function) + function->modes[TL_CALL_CONCRETE].self +
           function->modes[TL_CALL_NOT_TRACED].self;
}

const char *tl_tf_function_compiler(const tl_tf_function *function)
{
    if (function->has_used_xla)
        return function->has_used_other ? "mixed" : "xla";
    return function->has_used_other ? "other" : NULL;
}

static int compare_times(const void *a, const void *b)
{
    return TL_ORDER(tl_tf_function_time(b), tl_tf_function_time(a));
}

static tl_tf_function *function_of(tl_groups *functions, const tl_table *table, const tl_row *call)
{
    const char *name = tl_row_name(table, call);
    return tl_groups_row(functions, &name);
}

static void add_call(tl_tf_function *function, const tl_row *call)
{
    function->modes[mode_of(call)].count++;
    function->modes[mode_of(call)].self += tl_row_duration(call);
    function->tracing_count = MAX(function->tracing_count, call->tracing_count);
    function->has_used_xla |= g_str_has_suffix(call->function_call, "-xla");
    function->has_used_other |= g_str_has_suffix(call->function_call, "-nonXla");
}

static const tl_row *caller_of(const tl_row *call)
{
    const tl_row *around = call->parent;
    while (around && !is_call(around))
        around = around->parent;
    return around;
}

GPtrArray *tl_tf_functions_of(const tl_table *table)
{
    tl_groups *functions = tl_groups_new(sizeof(const char *), sizeof(tl_tf_function));

    for (const tl_row *row = table->rows; row < table->rows + table->count; row++) {
        if (!is_call(row))
            continue;
        if (row->is_chosen)
            add_call(function_of(functions, table, row), row);

        const tl_row *caller = caller_of(row);
        if (caller && caller->is_chosen)
            function_of(functions, table, caller)->modes[mode_of(caller)].self -=
                tl_row_duration(row);
    }
    return tl_groups_finish(functions, compare_times);
}
