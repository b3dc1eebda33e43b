/* Pages of shared memory come into being when they are first touched, and the kernel answers a
 * touch that it cannot serve with SIGBUS. So each part of a ring is reserved just before its first
 * use, where failure is an error like any other. All of it at once would take 165 MiB. */
#pragma once
#include "protocol/ring.h"

#include <stddef.h>

/* Both are free of locks, and keep errno. The second tells the ring's reader of a failure. */
bool tl_reserve_pages(void *start, size_t size);
bool tl_reserve(tl_ring *ring, void *part, size_t size);

uint8_t *tl_page_start(void *address);
