/* What is done with a capture once it is open, since bad input can do its harm far from a parser.
 */
#pragma once
#include "capture/source.h"

/* Fails unless all that the batch refers to is defined. */
void require_sound_batch(const tl_catalog *catalog, const tl_batch *batch);

/* Walks it twice, then does one of the things that commands do. `choice` is any number. */
void use_source(tl_source *source, size_t choice);
