#include "daemon/footprint.h"

enum {
    NAME_OVERHEAD = 32,
    MESSAGE_OVERHEAD = 256,
    TRACK_BYTES = 1024,
    GRAIN = 64 << 10, /* so that most updates leave the charge as it is */
};

footprint footprint_of(const feed *to)
{
    return (footprint){to->catalog, {CHARGE_DEFINITION_BYTES, to->user}};
}

void footprint_clear(footprint *self)
{
    charge_release(&self->charge);
}

static void weigh_messages(footprint *self, const GPtrArray *list, guint *n_weighed)
{
    while (*n_weighed < list->len)
        self->bytes +=
            MESSAGE_OVERHEAD + protobuf_c_message_get_packed_size(list->pdata[(*n_weighed)++]);
}

tl_problem footprint_update(footprint *self, uint64_t other_bytes)
{
    const tl_catalog *catalog = self->catalog;
    while (self->n_names < catalog->names->len)
        self->bytes += NAME_OVERHEAD + strlen(tl_catalog_name(catalog, self->n_names++));
    weigh_messages(self, catalog->counters, &self->n_counters);
    weigh_messages(self, catalog->facts, &self->n_facts);

    uint64_t total = self->bytes + (uint64_t)catalog->tracks->len * TRACK_BYTES + other_bytes;
    return charge_set(&self->charge, total / GRAIN * GRAIN);
}
