/* What a GPU is, and the most that it can do. A figure that cannot be known is 0, never a guess. */
#pragma once
#include "capture/catalog.h"

typedef enum {
    TL_FP64,
    TL_FP32,
    TL_FP16,
    TL_TENSOR_TF32,
    TL_TENSOR_FP16,
    TL_TENSOR_FP8,
    TL_TENSOR_INT8,
    TL_PRECISION_COUNT,
} tl_precision;

typedef struct {
    double tflops; /* dense 16-bit work on tensor cores, or the best that it has without them */
    double gb_per_s;
    double tflops_by_precision[TL_PRECISION_COUNT];
    /* As TensorFlow reckoned in 2020: the 32-bit rate added to the tensor rate, which no kernel
     * gets. */
    double tflops_2020;
} tl_peaks;

tl_peaks tl_peaks_of(const tl_device *device);
const char *tl_precision_name(tl_precision precision);

/* FLOPs a byte, above which compute is the limit rather than memory. */
static inline double tl_ridge_point(double tflops, double gb_per_s)
{
    return gb_per_s > 0 ? tflops * 1000 / gb_per_s : 0;
}

/* As TensorFlow words it: "GPU", or with a stated vendor "Nvidia GPU (Volta)". */
char *tl_device_type(const tl_device *device);
