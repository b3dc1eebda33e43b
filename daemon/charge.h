/* What a peer makes the daemon hold counts against it and its user, so that none can starve the
 * rest. docs/limits.md lists the limits. */
#pragma once
#include "protocol/packet.h"

#include <sys/types.h>

typedef enum {
    CHARGE_AGENTS,
    CHARGE_CALLERS,
    CHARGE_ENTRUSTED,        /* connections in the service manager's store */
    CHARGE_MAPPED_BYTES,     /* of shared memory */
    CHARGE_PACKET_BYTES,     /* that have come, and are not yet decoded */
    CHARGE_DEFINITION_BYTES, /* names, counters, threads and the entity graph */
    CHARGE_REPLY_BYTES,
    CHARGE_SNAPSHOTS, /* that commands asked for */
    CHARGE_FIRINGS,   /* of triggers, until their snapshots are written */
    CHARGE_KIND_COUNT,
} charge_kind;

/* One peer's share of one kind. It starts with an amount of 0, and must end so. */
typedef struct {
    charge_kind kind;
    uid_t user;
    uint64_t amount;
} charge;

/* Returns which limit forbids it, and then leaves the charge as it was. Less is never refused. */
tl_problem charge_set(charge *self, uint64_t amount);

static inline void charge_release(charge *self)
{
    charge_set(self, 0);
}
