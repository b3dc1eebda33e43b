#include "analysis/peaks.h"

/* Dense multiply-adds for each core in a cycle, from the vendors' architecture papers. */
typedef struct {
    uint32_t capability; /* major * 10 + minor */
    uint16_t by_precision[TL_PRECISION_COUNT];
    uint16_t in_2020;
} rates;

/* clang-format off */
static const rates nvidia_rates[] = {
    /*     FP64 FP32 FP16  TF32  FP16   FP8  INT8   2020 */
    { 60, {  32,  64, 128                        },   64},
    { 61, {   4, 128,   2                        },  128},
    { 62, {   4, 128, 256                        },  128},
    { 70, {  32,  64, 128,    0,  512            },  576},
    { 72, {  32,  64, 128,    0,  512            },  576},
    { 75, {   2,  64, 128,    0,  512,    0, 1024},  576},
    { 80, {  32,  64, 256,  512, 1024,    0, 2048},  320},
    { 86, {   2, 128, 128,  256,  512,    0, 1024},  384},
    { 87, {   2, 128,   0,  512, 1024,    0, 2048},  384},
    { 89, {   2, 128, 128,  256,  512, 1024, 1024},  384},
    { 90, {  64, 128, 256, 1024, 2048, 4096, 4096}},
    {100, {  64, 128,   0, 2048, 4096, 8192, 8192}},
    {101, {   0, 128                             }},
    {103, {   0, 128,   0, 2048, 4096, 8192      }},
    {110, {   0, 128                             }},
    {120, {   2, 128, 128,  256,  512, 1024, 1024}},
    {121, {   2, 128, 128,  256,  512, 1024, 1024}},
};
/* clang-format on */

/* gfx908 and gfx90a both call themselves 9.0. */
static const rates amd_rates[] = {
    {90, {[TL_TENSOR_FP16] = 512}},
    {94, {[TL_TENSOR_FP16] = 1024}},
    {95, {[TL_TENSOR_FP16] = 2048}},
};

enum {
    FIRST_WITH_TENSOR_CORES = 70
};

const char *tl_precision_name(tl_precision precision)
{
    static const char *const names[TL_PRECISION_COUNT] = {
        "fp64", "fp32", "fp16", "tensor_tf32", "tensor_fp16", "tensor_fp8", "tensor_int8"};
    return names[precision];
}

static uint32_t capability_of(const tl_device *device)
{
    return device->capability_major * 10 + device->capability_minor;
}

static bool is_from(const tl_device *device, const char *vendor)
{
    return g_ascii_strcasecmp(device->vendor, vendor) == 0;
}

static const rates *rates_of(const tl_device *device)
{
    bool is_nvidia = !*device->vendor || is_from(device, "Nvidia"); /* files of 2020 name none */
    const rates *list = is_nvidia ? nvidia_rates : amd_rates;
    size_t count = is_nvidia                ? G_N_ELEMENTS(nvidia_rates)
                   : is_from(device, "AMD") ? G_N_ELEMENTS(amd_rates)
                                            : 0;

    for (size_t i = 0; i < count; i++)
        if (list[i].capability == capability_of(device))
            return &list[i];
    return NULL;
}

tl_peaks tl_peaks_of(const tl_device *device)
{
    tl_peaks peaks = {.gb_per_s = (double)device->memory_bandwidth / 1e9};
    const rates *known = rates_of(device);
    double tflops_for_one = 2.0 * device->cores * (double)device->clock_khz / 1e9;

    for (tl_precision precision = 0; known && precision < TL_PRECISION_COUNT; precision++)
        peaks.tflops_by_precision[precision] = known->by_precision[precision] * tflops_for_one;
    peaks.tflops_2020 = known ? known->in_2020 * tflops_for_one : 0;

    const double *by = peaks.tflops_by_precision;
    if (device->peak_tflops > 0)
        peaks.tflops = device->peak_tflops;
    else if (capability_of(device) >= FIRST_WITH_TENSOR_CORES)
        peaks.tflops = by[TL_TENSOR_FP16];
    else
        peaks.tflops = MAX(by[TL_FP32], by[TL_FP16]);
    return peaks;
}

char *tl_device_type(const tl_device *device)
{
    static const struct {
        uint32_t from;
        const char *name;
    } families[] = {{130, NULL},          {100, "Blackwell"}, {90, "Hopper"},
                    {89, "Ada Lovelace"}, {80, "Ampere"},     {75, "Turing"},
                    {70, "Volta"},        {60, "Pascal"},     {0, NULL}};

    if (is_from(device, "AMD"))
        return g_strdup_printf("AMD GPU - gfx-%uXX series", device->capability_major);
    if (!is_from(device, "Nvidia"))
        return g_strdup("GPU");

    size_t i = 0;
    while (families[i].from > capability_of(device))
        i++;
    return families[i].name ? g_strdup_printf("Nvidia GPU (%s)", families[i].name)
                            : g_strdup("Nvidia GPU");
}
