#include "capture/formats/kineto.h"

#include "capture/formats/json_values.h"

#include <inttypes.h>

tl_span_kind tl_kineto_slice_kind(const tl_catalog *catalog, const tl_chrome_event *event,
                                  bool *is_kineto)
{
    static const struct {
        const char *category;
        tl_span_kind kind;
    } kinds[] = {
        {"cpu_op", TL_KIND_HOST},          {"cuda_runtime", TL_KIND_API},
        {"kernel", TL_KIND_KERNEL},        {"python_function", TL_KIND_HOST},
        {"user_annotation", TL_KIND_HOST}, {"cuda_driver", TL_KIND_API},
        {"gpu_memcpy", TL_KIND_MEMCPY},    {"gpu_memset", TL_KIND_MEMSET},
        {"cuda_sync", TL_KIND_SYNC},       {"gpu_user_annotation", TL_KIND_DERIVED},
        {"Operator", TL_KIND_HOST},        {"Runtime", TL_KIND_API},
        {"Kernel", TL_KIND_KERNEL},        {"Memcpy", TL_KIND_MEMCPY},
        {"Memset", TL_KIND_MEMSET},
    };
    const char *category = tl_catalog_name(catalog, event->category);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(category, kinds[i].category) == 0) {
            *is_kineto = true;
            return kinds[i].kind;
        }
    }

    /* Anyone might use these two words, and what is the profiler's own is left out of reports. */
    bool is_overhead = strcmp(category, "overhead") == 0 && (*is_kineto || event->pid.number < 0);
    bool is_window = strcmp(category, "Trace") == 0 &&
                     g_str_has_prefix(tl_catalog_name(catalog, event->name), "PyTorch Profiler");
    *is_kineto |= is_window;
    return is_overhead || is_window ? TL_KIND_PROFILER : TL_KIND_HOST;
}

bool tl_kineto_is_profiler_instant(const char *name)
{
    return g_str_has_prefix(name, "Iteration Start: ") || strcmp(name, "Record Window End") == 0;
}

bool tl_kineto_parse_step(const char *name, int64_t *ret_number)
{
    static const char prefix[] = "ProfilerStep#";
    return strncmp(name, prefix, strlen(prefix)) == 0 &&
           tl_json_parse_integer(tl_text_of(name + strlen(prefix)), ret_number);
}

static const char *const memory_totals[] = {"Total Allocated", "Total Reserved", NULL};

bool tl_kineto_is_memory_counter(const tl_counter *counter)
{
    return g_str_equal(counter->category, "memory") && g_str_equal(counter->units, "bytes") &&
           g_strv_contains(memory_totals, counter->name);
}

void tl_kineto_sample_memory(tl_chrome_places *places, const tl_catalog *catalog,
                             const tl_chrome_event *event)
{
    enum {
        CPU,
        CUDA
    };
    int64_t type, index = 0;
    if (strcmp(tl_catalog_name(catalog, event->name), "[memory]") != 0 ||
        !tl_arg_integer(tl_chrome_arg(catalog, event, "Device Type"), &type))
        return;

    char device[64] = "CPU";
    tl_arg_integer(tl_chrome_arg(catalog, event, "Device Id"), &index);
    if (type == CUDA)
        snprintf(device, sizeof device, "GPU %" PRId64, index);
    else if (type != CPU)
        snprintf(device, sizeof device, "device %" PRId64 " of type %" PRId64, index, type);

    tl_counter counter = TL__COUNTER__INIT;
    counter.category = "memory";
    counter.units = "bytes";
    counter.device = device;

    for (const char *const *total = memory_totals; *total; total++) {
        counter.name = (char *)*total;
        tl_chrome_add_sample(places, event, &counter, tl_chrome_arg(catalog, event, *total));
    }
}

static int64_t count_at(const json_t *object, const char *key, int64_t otherwise)
{
    const json_t *value = json_object_get(object, key);
    int64_t count = json_is_number(value) ? tl_nearest_integer(json_number_value(value)) : -1;
    if (json_is_string(value))
        tl_json_parse_integer(tl_text_of(json_string_value(value)), &count);
    return count >= 0 ? count : otherwise;
}

static void add_device(tl_catalog *catalog, uint32_t process, size_t index, const json_t *from)
{
    const char *name = json_string_value(json_object_get(from, "name"));
    tl_device device = TL__DEVICE__INIT;
    device.process = process;
    device.index = (int32_t)count_at(from, "id", (int64_t)index);
    device.name = name ? (char *)name : "";
    device.cores = (uint32_t)count_at(from, "numSms", 0);
    device.memory_size = (uint64_t)count_at(from, "totalGlobalMem", 0);
    device.capability_major = (uint32_t)count_at(from, "computeMajor", 0);
    device.capability_minor = (uint32_t)count_at(from, "computeMinor", 0);

    /* AMD's parts state a compute capability too, which must not be taken for NVIDIA's. */
    int64_t warp_size = count_at(from, "warpSize", 0);
    if (warp_size == 64 || strstr(device.name, "AMD") || strstr(device.name, "Radeon"))
        device.vendor = "AMD";
    else if (warp_size == 32)
        device.vendor = "Nvidia";
    tl_catalog_add(catalog->devices, &device);
}

void tl_kineto_describe(tl_source *source, uint32_t process, const json_t *devices,
                        const json_t *distributed)
{
    for (size_t i = 0; i < json_array_size(devices); i++)
        add_device(source->catalog, process, i, json_array_get(devices, i));

    tl_process *entry = source->catalog->processes->pdata[process];
    entry->rank = (int32_t)MIN(count_at(distributed, "rank", -1), INT32_MAX);
    source->header->world_size = (uint32_t)count_at(distributed, "world_size", 0);
}
