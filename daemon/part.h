/* The files that hold pasts. Each is a .tap file of one process that stands alone.
 *
 * A daemon writes them to a locked folder of its own in the store, so a folder that is not locked
 * is a dead daemon's. A part is deleted with its last reference. */
#pragma once
#include "capture/catalog.h"

#include <sys/types.h>

typedef struct {
    char *path;
    tl_header *header;
    uint64_t size;
    int64_t end_time; /* 0 until it is finished, and for one that a dead daemon left */
    struct part_folder *folder;
} part;

/* `past` tells apart the series that parts belong to, and `index` counts within it. The caller
 * closes *ret_fd. */
part *part_create(uint64_t past, uint64_t index, const tl_header *header, int *ret_fd,
                  GError **error);
part *part_ref(part *self);
void part_unref(void *self);

void part_set_size(part *self, uint64_t size);
uint64_t parts_size(uid_t owner);

/* Takes over what dead daemons left: an array for each unbroken series of parts, the oldest first.
 */
GPtrArray *parts_recover(void);
