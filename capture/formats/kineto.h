/* What Kineto, PyTorch's profiler, means by the names and keys of its Chrome traces. */
#pragma once
#include "capture/formats/chrome_places.h"

#include <jansson.h>

/* For a slice. Sets `*is_kineto` if the category is one of Kineto's. */
tl_span_kind tl_kineto_slice_kind(const tl_catalog *catalog, const tl_chrome_event *event,
                                  bool *is_kineto);
bool tl_kineto_is_profiler_instant(const char *name);
bool tl_kineto_parse_step(const char *name, int64_t *ret_number);

/* If the instant tells of an allocation, its totals become samples. */
void tl_kineto_sample_memory(tl_chrome_places *places, const tl_catalog *catalog,
                             const tl_chrome_event *event);

/* Takes the values of the keys deviceProperties and distributedInfo. Either may be NULL. */
void tl_kineto_describe(tl_source *source, uint32_t process, const json_t *devices,
                        const json_t *distributed);

/* Whether it is one that tl_kineto_sample_memory() makes. */
bool tl_kineto_is_memory_counter(const tl_counter *counter);
