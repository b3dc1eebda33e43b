/* Finds an XSpace's steps as TensorFlow does. Events form a graph: by nesting, by the ids that tie
 * threads together, and from launches to their device work. A group is a root with all that
 * descends from it. */
#pragma once
#include "capture/formats/importer.h"
#include "capture/formats/xspace_model.h"

/* Sets the events' groups, from the file if it has them. They must be sorted by track, then by
 * start, the longer first, and have their kinds. */
void tl_xspace_group(tl_xspace *space);

/* Adds a step for each group that did some computing. */
void tl_xspace_add_steps(const tl_xspace *space, tl_importer *importer);
