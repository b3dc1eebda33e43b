#include "analysis/kernels.h"

#include "analysis/groups.h"

static bool is_eligible(const char *op)
{
    static const char *const words[] = {"Conv",     "conv",   "MatMul",   "matmul",
                                        "Einsum",   "einsum", "CudnnRNN", "cudnn_rnn",
                                        "aten::mm", "addmm",  "bmm",      "dot"};
    for (size_t i = 0; op && i < G_N_ELEMENTS(words); i++)
        if (strstr(op, words[i]) && !strstr(op, "onvert"))
            return true;
    return false;
}

static int compare_totals(const void *a, const void *b)
{
    return TL_ORDER(((const tl_kernel_stats *)b)->total, ((const tl_kernel_stats *)a)->total);
}

static void guess_at_tensor_cores(GPtrArray *kernels, tl_rules rules)
{
    g_autoptr(GHashTable) ops_that_use_them = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < kernels->len; i++) {
        tl_kernel_stats *kernel = kernels->pdata[i];
        kernel->uses_tensor_cores = tl_uses_tensor_cores(kernel->name, rules);
        if (kernel->uses_tensor_cores && kernel->op.name)
            g_hash_table_add(ops_that_use_them, (void *)kernel->op.name);
    }
    for (guint i = 0; i < kernels->len; i++) {
        tl_kernel_stats *kernel = kernels->pdata[i];
        kernel->is_op_eligible = kernel->uses_tensor_cores || is_eligible(kernel->op.name) ||
                                 is_eligible(kernel->op.type) ||
                                 g_hash_table_contains(ops_that_use_them, kernel->op.name);
    }
}

GPtrArray *tl_kernel_stats_of(const tl_table *table)
{
    tl_groups *groups = tl_groups_new(offsetof(tl_kernel_stats, count), sizeof(tl_kernel_stats));

    for (const tl_row *row = table->rows; row < table->rows + table->count; row++) {
        int64_t duration = tl_row_duration(row);
        if (row->kind != TL_KIND_KERNEL || !row->is_chosen)
            continue;

        tl_kernel_stats *stats =
            tl_groups_row(groups, &(tl_kernel_stats){tl_row_name(table, row), row->shape,
                                                     tl_table_op_of(table, row)});
        stats->min = stats->count++ ? MIN(stats->min, duration) : duration;
        stats->max = MAX(stats->max, duration);
        stats->total += duration;
    }

    GPtrArray *kernels = tl_groups_finish(groups, compare_totals);
    guess_at_tensor_cores(kernels, table->rules);
    return kernels;
}
