/* Makes steps of the spans that match a glob, in place of any steps that the events have: a server
 * has requests rather than iterations. The spans stay. One inside another is not a step. */
#pragma once
#include "capture/source.h"

typedef struct tl_step_marker tl_step_marker;

tl_step_marker *tl_step_marker_new(const tl_catalog *catalog, const char *glob);
void tl_step_marker_free(tl_step_marker *marker);

/* The result lives until the next call, and may be empty. Steps are numbered from 0, as they come.
 */
tl_batch tl_step_marker_apply(tl_step_marker *marker, const tl_batch *batch);

/* Has the source's batches marked from now on. It reads them all once, to number steps by start. */
tl_source *tl_source_with_steps(tl_source *source, const char *glob);
