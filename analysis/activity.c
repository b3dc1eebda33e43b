#include "analysis/activity.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct {
    const char *key, *title;
} activities[TL_ACTIVITY_COUNT] = {
    [TL_ACTIVITY_UNKNOWN] = {"unknown", "nothing recorded"},
    [TL_ACTIVITY_HOST_COMPUTE] = {"host_compute", "host compute"},
    [TL_ACTIVITY_HOST_TO_HOST] = {"host_to_host", "copy, host to host"},
    [TL_ACTIVITY_HOST_TO_DEVICE] = {"host_to_device", "copy, host to device"},
    [TL_ACTIVITY_HOST_PREPARE] = {"host_prepare", "launches and other runtime calls"},
    [TL_ACTIVITY_COLLECTIVES] = {"device_collectives", "collectives"},
    [TL_ACTIVITY_HOST_WAIT_INPUT] = {"host_wait_input", "waiting for input"},
    [TL_ACTIVITY_DEVICE_TO_DEVICE] = {"device_to_device", "copy, device to device"},
    [TL_ACTIVITY_DEVICE_TO_HOST] = {"device_to_host", "copy, device to host"},
    [TL_ACTIVITY_DEVICE_COMPUTE_32] = {"device_compute_32", "device compute, 32-bit"},
    [TL_ACTIVITY_DEVICE_COMPUTE_16] = {"device_compute_16", "device compute, 16-bit"},
};

/* TensorFlow looks for the first spelling alone, which no real copy has. */
static const struct {
    tl_activity activity;
    const char *spellings[4];
} copies[] = {
    {TL_ACTIVITY_HOST_TO_DEVICE, {"MemcpyHToD", "MemcpyH2D", "Memcpy HtoD", "Memcpy HtoA"}},
    {TL_ACTIVITY_DEVICE_TO_HOST, {"MemcpyDToH", "MemcpyD2H", "Memcpy DtoH", "Memcpy AtoH"}},
    {TL_ACTIVITY_DEVICE_TO_DEVICE, {"MemcpyDToD", "MemcpyD2D", "Memcpy DtoD", "Memcpy PtoP"}},
    {TL_ACTIVITY_HOST_TO_HOST, {"MemcpyHToH", "MemcpyH2H", "Memcpy HtoH"}},
};

const char *tl_activity_key(tl_activity activity)
{
    return activities[activity].key;
}

const char *tl_activity_title(tl_activity activity)
{
    return activities[activity].title;
}

static bool starts_with(const char *name, const char *prefix)
{
    return prefix && g_ascii_strncasecmp(name, prefix, strlen(prefix)) == 0;
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && !starts_with(name, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool contains_any(const char *name, const char *const *words)
{
    while (*words && !strstr(name, *words))
        words++;
    return *words;
}

bool tl_is_communication(const char *kernel)
{
    return contains_any(kernel, WORDS("nccl", "rccl", "hccl"));
}

bool tl_uses_tensor_cores(const char *kernel, tl_rules rules)
{
    return contains_any(kernel,
                        WORDS("16816", "c1688", "conv1x1", "conv2d_c1_k1", "dgrad_1x1_stride_2x2",
                              "direct_group", "first_layer_wgrad_kernel", "h1688", "h884", "hmma",
                              "i16832", "i8816", "s884", "s1688", "xmma_gemm", "xmma_implicit_gemm",
                              "xmma_sparse_conv", "xmma_sparse_gemm",
                              "xmma_warp_specialized_implicit_gemm")) ||
           (!rules.as_tensorflow &&
            contains_any(kernel, WORDS("nvjet_", "gmma", "tensorop", "_tensor16x8")));
}

bool tl_is_input_wait(const char *host_span)
{
    return starts_with(host_span, "IteratorGetNext") || strstr(host_span, "DataLoader");
}

static tl_activity copy_activity(const char *name, tl_rules rules)
{
    size_t n_spellings = rules.as_tensorflow ? 1 : G_N_ELEMENTS(copies[0].spellings);
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++)
        for (size_t j = 0; j < n_spellings; j++)
            if (starts_with(name, copies[i].spellings[j]))
                return copies[i].activity;
    return TL_ACTIVITY_UNKNOWN;
}

static bool is_16_bit(const char *name, const char *shape, tl_rules rules)
{
    if (shape)
        return strstr(shape, "half") || (!rules.as_tensorflow && strstr(shape, "bfloat16"));
    return contains_any(name, WORDS("half", "fp16")) ||
           (!rules.as_tensorflow &&
            contains_any(name, WORDS("Half", "f16", "F16", "loat16", "h884", "h1688", "h16816",
                                     "hgemm", "fp8", "Float8", "e4m3", "E4m3", "e5m2", "E5m2",
                                     "E2m1", "nvjet_ts", "nvjet_hs")));
}

static tl_activity device_activity(const tl_catalog *catalog, const tl_span *span, const char *name,
                                   tl_rules rules)
{
    tl_activity copy = copy_activity(name, rules);
    if (copy)
        return copy;
    if (rules.as_tensorflow ? starts_with(name, "nccl") : tl_is_communication(name))
        return TL_ACTIVITY_COLLECTIVES;
    if (span->kind == TL_KIND_MEMCPY && !rules.as_tensorflow)
        return TL_ACTIVITY_DEVICE_TO_DEVICE;

    const char *shape = tl_arg_text(tl_find_arg(catalog, span->args, span->n_args, "shape"));
    return is_16_bit(name, shape, rules) ? TL_ACTIVITY_DEVICE_COMPUTE_16
                                         : TL_ACTIVITY_DEVICE_COMPUTE_32;
}

/* TensorFlow's wrappers around a whole step, which would hide all that is not known about it. */
static bool is_wrapper(const tl_catalog *catalog, const tl_span *span, const char *name)
{
    return tl_find_arg(catalog, span->args, span->n_args, TL_ARG_STEP) &&
           (tl_find_arg(catalog, span->args, span->n_args, "step_name") ||
            (starts_with_any(name, WORDS("train", "test", "TraceContext")) && !strchr(name, '/')) ||
            starts_with_any(name, WORDS("EagerExecute", "EagerLocalExecute", "EagerKernelExecute",
                                        "FunctionRun")));
}

bool tl_activity_depends_on_args(const tl_catalog *catalog, const tl_span *span)
{
    return tl_find_arg(catalog, span->args, span->n_args,
                       tl_is_device_work(span->kind) ? "shape" : TL_ARG_STEP);
}

tl_activity tl_activity_of(const tl_catalog *catalog, const tl_span *span, tl_rules rules)
{
    const char *name = tl_catalog_name(catalog, span->name);
    if (tl_is_device_work(span->kind))
        return device_activity(catalog, span, name, rules);
    if ((span->kind != TL_KIND_HOST && span->kind != TL_KIND_API) ||
        is_wrapper(catalog, span, name))
        return TL_ACTIVITY_UNKNOWN;

    tl_activity copy = copy_activity(name, rules);
    if (tl_is_input_wait(name))
        return TL_ACTIVITY_HOST_WAIT_INPUT;
    if (starts_with(name, "InfeedEnqueue"))
        return TL_ACTIVITY_HOST_TO_DEVICE;
    if (copy == TL_ACTIVITY_HOST_TO_DEVICE || copy == TL_ACTIVITY_HOST_TO_HOST)
        return copy;
    if (rules.has_device &&
        (span->kind == TL_KIND_API || starts_with(name, "ExecutorState::Process")))
        return TL_ACTIVITY_HOST_PREPARE;
    return TL_ACTIVITY_HOST_COMPUTE;
}
