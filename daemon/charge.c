#include "daemon/charge.h"

#include "protocol/ring.h"

#include <glib.h>

#define MIB (UINT64_C(1) << 20)

typedef struct {
    uint64_t most;
    tl_problem problem;
} limit;

static const struct {
    limit user, peer;
} limits[CHARGE_KIND_COUNT] = {
    [CHARGE_AGENTS] = {{4096, "its user has 4,096 agents connected"}},
    [CHARGE_CALLERS] = {{256, "your user has 256 commands connected"}},
    [CHARGE_ENTRUSTED] = {{256, "its user has 256 connections in the service manager's store"}},
    [CHARGE_MAPPED_BYTES] = {{2048 * sizeof(tl_ring),
                              "the daemon has mapped the memory of 2,048 processes of its user"}},
    [CHARGE_PACKET_BYTES] = {{256 * MIB, "the unfinished packets of its user take 256 MiB"}},
    [CHARGE_DEFINITION_BYTES] = {{1024 * MIB, "the names and entities of its user take 1 GiB"},
                                 {256 * MIB, "its names and entities take 256 MiB"}},
    [CHARGE_REPLY_BYTES] = {{256 * MIB, "the unread replies to your user would take 256 MiB"}},
    [CHARGE_SNAPSHOTS] = {{256, "your user has 256 snapshots under way"}},
    [CHARGE_FIRINGS] = {{256, "its user has 256 snapshots of triggers to come"}},
};

/* By user. A total of 0 has no entry. */
static GHashTable *totals[CHARGE_KIND_COUNT];

tl_problem charge_set(charge *self, uint64_t amount)
{
    if (amount == self->amount)
        return NULL;
    if (!totals[self->kind])
        totals[self->kind] = g_hash_table_new(NULL, NULL);

    GHashTable *table = totals[self->kind];
    void *key = GUINT_TO_POINTER(self->user);
    uint64_t total = GPOINTER_TO_SIZE(g_hash_table_lookup(table, key)) - self->amount + amount;
    limit user = limits[self->kind].user, peer = limits[self->kind].peer;
    if (peer.problem && amount > peer.most)
        return peer.problem;
    if (total > user.most)
        return user.problem;

    self->amount = amount;
    if (total > 0)
        g_hash_table_insert(table, key, GSIZE_TO_POINTER(total));
    else
        g_hash_table_remove(table, key);
    return NULL;
}
