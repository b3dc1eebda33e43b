/* What only a whole reading of a capture can tell about a span: its step, and its launch.
 *
 * A host span belongs to the step in which it starts, whatever its thread, since backward passes
 * and loaders run on threads of their own. Where steps overlap, as a server's do, only the thread's
 * own step counts. Device work belongs to the step of its launch, since a device can lag by a whole
 * step. Memory grows with the steps and the launches. */
#pragma once
#include "capture/source.h"
#include "capture/span.h"

typedef struct tl_index tl_index;

/* Walks the whole source, whatever its filter. */
tl_index *tl_index_build(tl_source *source);

/* Or feed it from a walk that is being made anyway, then seal it. */
tl_index *tl_index_new(const tl_source *source);
void tl_index_add_step(tl_index *index, const tl_step *step);
void tl_index_add_span(tl_index *index, const tl_span *span);
void tl_index_seal(tl_index *index);

void tl_index_free(tl_index *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tl_index, tl_index_free)

/* tl_step, finished or open, by start. */
const GArray *tl_index_steps(const tl_index *index);

/* Sets its `step` and `launch`. */
void tl_index_place(const tl_index *index, tl_span *span);

/* Whether a process runs several steps at once. */
bool tl_index_steps_overlap(const tl_index *index, uint32_t process);

/* The step that holds a moment in a process, or NULL. */
const tl_step *tl_index_step_at(const tl_index *index, uint32_t process, int64_t time);
