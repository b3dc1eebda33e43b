/* How much arithmetic and memory traffic a span stands for. Estimates, never measurements. */
#pragma once
#include "capture/span.h"

typedef struct {
    double flops, bytes; /* 0 if not known */
} tl_work;

/* As its arguments state it, or else from the shapes of PyTorch's matrix products and convolutions.
 */
tl_work tl_work_of(const tl_catalog *catalog, const tl_span *span);
