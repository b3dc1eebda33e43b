#include "capture/formats/xspace_dialect.h"

#include "capture/formats/xspace_schema.h"

char *tl_xprof_op_name(const char *name)
{
    GString *op = g_string_new(name);
    g_string_replace(op, "::", ".", 0);
    g_strdelimit(op->str, ":#", '_'); /* a # would start a list of arguments */

    g_autofree char *type = g_ascii_strdown(op->str, -1);
    g_strcanon(type, G_CSET_a_2_z G_CSET_DIGITS, '_');
    g_string_append_printf(op, ":%s%s", g_ascii_isdigit(*type) ? "_" : "", type);
    return g_string_free(op, false);
}

const char *tl_xprof_copy_name(const char *name)
{
    static const char *const directions[][2] = {
        {"HtoD", "MemcpyHToD"}, {"DtoH", "MemcpyDToH"}, {"DtoD", "MemcpyDToD"}};
    for (size_t i = 0; i < G_N_ELEMENTS(directions); i++)
        if (strstr(name, directions[i][0]))
            return directions[i][1];
    return name;
}

static void add_if_known(tl_xstat_list stats, const char *name, tl_value_type type, uint64_t value)
{
    if (value > 0)
        tl_xstat_add(stats, name, &(tl_event){.bits = value, .kind = (uint16_t)type});
}

void tl_xprof_describe_device(tl_xstat_list stats, const tl_device *device)
{
    bool is_nvidia = g_ascii_strcasecmp(device->vendor, "Nvidia") == 0;
    if (*device->vendor)
        tl_xstat_add_text(stats, "device_vendor", is_nvidia ? "Nvidia" : device->vendor);
    if (*device->name)
        tl_xstat_add_text(stats, "gpu_device_name", device->name);
    add_if_known(stats, "clock_rate", TL_VALUE_INT, device->clock_khz);
    add_if_known(stats, "core_count", TL_VALUE_INT, device->cores);
    add_if_known(stats, "memory_bandwidth", TL_VALUE_UINT, device->memory_bandwidth);
    add_if_known(stats, "memory_size", TL_VALUE_UINT, device->memory_size);
    if (device->capability_major > 0) {
        tl_xstat_add_int(stats, "compute_cap_major", device->capability_major);
        tl_xstat_add_int(stats, "compute_cap_minor", device->capability_minor);
    }
    if (device->peak_tflops > 0)
        tl_xstat_add(stats, "peak_teraflops_per_second",
                     &(tl_event){.real = device->peak_tflops, .kind = TL_VALUE_DOUBLE});
}

static const struct {
    const char *arg, *label;
} launch_details[] = {
    {TL_ARG_REGISTERS, "regs"},
    {TL_ARG_SHARED_MEMORY, "static_shared"},
    {TL_ARG_DYNAMIC_SHARED_MEMORY, "dynamic_shared"},
    {TL_ARG_GRID, "grid"},
    {TL_ARG_BLOCK, "block"},
};

static const tl_event *arg_of(const tl_catalog *catalog, const tl_span *span, const char *key)
{
    return tl_find_arg(catalog, span->args, span->n_args, key);
}

static void append_detail(GString *details, const char *label, const tl_event *arg)
{
    int64_t number;
    const char *list = tl_arg_text(arg);
    if (tl_arg_integer(arg, &number)) {
        g_string_append_printf(details, "%s:%" G_GINT64_FORMAT " ", label, number);
    } else if (list) {
        g_string_append_printf(details, "%s:", label);
        for (; *list; list++)
            if (g_ascii_isdigit(*list) || *list == ',')
                g_string_append_c(details, *list);
        g_string_append_c(details, ' ');
    }
}

void tl_xprof_add_details(tl_xstat_list stats, const tl_catalog *catalog, const tl_span *span)
{
    const char *stat = span->kind == TL_KIND_KERNEL   ? "kernel_details"
                       : span->kind == TL_KIND_MEMCPY ? "memcpy_details"
                                                      : "memset_details";
    if (arg_of(catalog, span, stat))
        return;

    g_autoptr(GString) details = g_string_new(NULL);
    if (span->kind == TL_KIND_KERNEL) {
        int64_t occupancy = 0; /* always written: without details, a kernel is not counted */
        tl_arg_integer(arg_of(catalog, span, "est. achieved occupancy %"), &occupancy);
        for (size_t i = 0; i < G_N_ELEMENTS(launch_details); i++)
            append_detail(details, launch_details[i].label,
                          arg_of(catalog, span, launch_details[i].arg));
        g_string_append_printf(details, "occ_pct:%" G_GINT64_FORMAT, occupancy);
    } else {
        append_detail(details, "size", arg_of(catalog, span, TL_ARG_BYTES));
    }
    tl_xstat_add_text(stats, stat, g_strchomp(details->str));
}

const char *tl_xprof_stat_name(const char *key, tl_span_kind kind, bool is_native)
{
    /* Under their own names, a program's arguments could upset xprof's steps, or ours. */
    static const struct {
        const char *key, *stat;
        bool is_native_kept;
    } reserved[] = {
#define RESERVED(key, is_native_kept) {key, key " (arg)", is_native_kept}
        RESERVED("group_id", false),
        RESERVED("correlation_id", false),
        RESERVED("_r", false),
        RESERVED("step_name", true),
        RESERVED("_a", true),
        RESERVED("_p", true),
        RESERVED("_pt", true),
        RESERVED("_c", true),
        RESERVED("_ct", true),
        RESERVED(XSPACE_OWN_KIND, false),
        RESERVED(XSPACE_OWN_FATE, false),
#undef RESERVED
    };

    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
        if (strcmp(key, reserved[i].key) == 0)
            return is_native && reserved[i].is_native_kept ? key : reserved[i].stat;
    for (size_t i = 0; kind == TL_KIND_KERNEL && i < G_N_ELEMENTS(launch_details); i++)
        if (strcmp(key, launch_details[i].arg) == 0)
            return NULL;
    return strcmp(key, TL_ARG_BYTES) == 0 ? "bytes_accessed" : key;
}
