#include "analysis/diff_series.h"

#include "common/macros.h"

#include <math.h>

enum {
    MAX_SLOTS = 1024
};

typedef struct {
    uint64_t position, calls;
    int64_t ns;
} slot;

/* The lowest ticket wins a slot. Taking every Nth position would fall in step with a loop. */
static uint64_t ticket(uint64_t position)
{
    uint64_t mixed = (position + 1) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return mixed ^ mixed >> 32;
}

static void contend(slot *holder, slot rival)
{
    if (rival.position == holder->position) {
        holder->calls += rival.calls;
        holder->ns += rival.ns;
    } else if (ticket(rival.position) < ticket(holder->position)) {
        *holder = rival;
    }
}

static void widen_slots(tl_series *series)
{
    slot *slots = (slot *)series->slots->data;
    guint last = 0;

    series->shift++;
    for (guint i = 1; i < series->slots->len; i++) {
        if (slots[i].position >> series->shift == slots[last].position >> series->shift)
            contend(&slots[last], slots[i]);
        else
            slots[++last] = slots[i];
    }
    g_array_set_size(series->slots, last + 1);
}

/* How many slots start at or before `position`. Nearly always, that is all of them. */
static guint count_slots_up_to(const tl_series *series, uint64_t position)
{
    const slot *slots = (const slot *)series->slots->data;
    guint low = 0, high = series->slots->len;
    for (guint probe = high - 1; low < high; probe = low + (high - low) / 2) {
        if (slots[probe].position >> series->shift <= position >> series->shift)
            low = probe + 1;
        else
            high = probe;
    }
    return low;
}

void tl_series_add(tl_series *series, uint64_t position, int64_t ns)
{
    if (series->count++ == 0)
        series->slots = g_array_new(false, false, sizeof(slot));

    slot added = {position, 1, MAX(ns, 0)};
    guint at = count_slots_up_to(series, position);
    slot *before = at > 0 ? &g_array_index(series->slots, slot, at - 1) : NULL;
    if (before && before->position >> series->shift == position >> series->shift)
        contend(before, added);
    else
        g_array_insert_val(series->slots, at, added);

    while (series->slots->len > MAX_SLOTS)
        widen_slots(series);
}

void tl_series_clear(tl_series *series)
{
    g_clear_pointer(&series->slots, g_array_unref);
    *series = (tl_series){0};
}

uint32_t tl_series_batch_size(const tl_series *series)
{
    return series->slots ? MAX(series->slots->len / TL_MAX_BATCHES, 1) : 1;
}

tl_batches tl_series_batches(const tl_series *series, double fraction)
{
    guint n_slots = series->slots ? series->slots->len : 0;
    tl_batches batches = {MIN(n_slots, TL_MAX_BATCHES)};
    double times[MAX_SLOTS];

    for (guint i = 0; i < n_slots; i++) {
        const slot *sample = &g_array_index(series->slots, slot, i);
        times[i] = (double)sample->ns / (double)sample->calls;
    }
    for (guint i = 0; i < batches.count; i++) {
        guint first = i * n_slots / batches.count, end = (i + 1) * n_slots / batches.count;
        batches.values[i] = log(fmax(tl_quantile(times + first, end - first, fraction), 1));
    }
    return batches;
}

int64_t tl_series_grain(const tl_series *series)
{
    int64_t grain = 0;
    for (guint i = 0; series->slots && i < series->slots->len && grain != 1; i++) {
        for (int64_t rest = MAX(g_array_index(series->slots, slot, i).ns, 0); rest != 0;) {
            int64_t remainder = grain % rest;
            grain = rest;
            rest = remainder;
        }
    }
    return grain;
}
