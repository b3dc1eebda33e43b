/* Writing a capture in another format. Each export writes what the source's filter passes, as it
 * reads, and gives the walk's totals. Memory grows with names, tracks and launches, not spans. */
#pragma once
#include "capture/walk.h"

#include <stdio.h>

typedef bool tl_export(tl_source *source, FILE *file, tl_totals *ret, GError **error);

tl_export tl_export_perfetto;
tl_export tl_export_chrome;
tl_export tl_export_csv; /* its steps and launches come from the filter's index */
tl_export tl_export_tap;

/* The rest is for the exports themselves. */

/* A file that remembers why writing failed. */
typedef struct {
    FILE *file;
    int errnum;
} tl_sink;

enum {
    TL_SINK_BYTES = 256 << 10 /* worth gathering for one write */
};

void tl_sink_write(tl_sink *sink, const void *bytes, size_t size);
void tl_sink_drain(tl_sink *sink, GString *text); /* writes it, and leaves it empty */
bool tl_sink_check(const tl_sink *sink, GError **error);

/* As tl_walk(), but it gives up once the sink has failed. */
tl_totals tl_walk_into(const tl_sink *sink, tl_source *source, const tl_visitor *visitor);

/* Whether it is known to have finished, or to have been open at the end. */
static inline bool tl_fate_is_known(tl_fate fate)
{
    return fate == TL_FATE_FINISHED || fate == TL_FATE_OPEN;
}

/* An element of an array of zeros that grows to hold it. */
static inline void *tl_element(GArray *array, uint32_t index, size_t size)
{
    if (tl_unlikely(index >= array->len))
        g_array_set_size(array, index + 1);
    return array->data + index * size;
}
#define TL_ELEMENT(array, type, index) ((type *)tl_element(array, index, sizeof(type)))
