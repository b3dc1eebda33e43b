/* A source read to its end, with every span and step kept for a test to look at. */
#pragma once
#include "capture/walk.h"
#include "tests/support/recorder.h"
#include "tests/xspace/builder.h"

typedef struct {
    tl_source *source;
    tl_index *index;
    GArray *spans; /* tl_span, with their steps and arguments but not their parents */
    const GArray *steps;
    GPtrArray *copies; /* of arguments, and of their text */
} reading;

reading *read_source(tl_source *source); /* takes it */
reading *read_file(const char *path);
reading *read_built(xspace *built);
void reading_free(reading *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reading, reading_free)

static inline const tl_span *span_at(const reading *self, guint index)
{
    return &g_array_index(self->spans, tl_span, index);
}

/* The first of that name, which must exist. */
const tl_span *span_named(const reading *self, const char *name);

/* An argument of span_named() as text, or "none". It lives until the next call. */
const char *arg_of(const reading *self, const char *name, const char *key);

/* Each step as "NUMBER 'NAME' START+DURATION", with commas between. */
void assert_steps(const reading *self, const char *expected);

/* Both reports must have the same ops, and the same steps with the same kernels. */
void assert_reports_agree(const char *file, const char *other);
