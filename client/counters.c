/* A counter is a cell in the ring's memory. Whoever reads the ring samples it from there, so an
 * update is one atomic operation, and the last value outlives the process. */
#include "client/agent.h"
#include "client/reserve.h"
#include "client/tapline.h"
#include "common/number.h"

#include <math.h>
#include <string.h>

enum {
    MAX_GROUPS = 256
};

#define FLOATING_RESOLUTION 0.001

/* One for each cell, at the same index. */
struct tapline_counter {
    tl_counter_declaration declared;
    uint32_t core;
};

typedef struct {
    uint32_t count;
    tapline_name names[MAX_GROUPS];
} group_list;

/* These grow under the memory lock. */
static tapline_counter counters[TL_RING_MAX_CELLS];
static uint32_t n_counters;
static group_list devices, sets;

static uint32_t declare_group(group_list *list, tl_declaration_type type, const char *name,
                              unsigned size)
{
    tl_group_declaration group = {tapline_intern(name), TL_MIN(size, UINT16_MAX)};
    if (!group.name)
        return 0;

    tl_memory_lock();
    uint32_t index = 0;
    while (index < list->count && list->names[index] != group.name)
        index++;
    if (index == list->count && index < MAX_GROUPS &&
        tl_memory_declare(type, &group, sizeof group, NULL))
        list->names[list->count++] = group.name;
    uint32_t number = index < list->count ? index + 1 : 0;
    tl_memory_unlock();
    return number;
}

tapline_device tapline_device_new(const char *name, unsigned cores)
{
    return declare_group(&devices, TL_DECLARE_DEVICE, name, cores);
}

tapline_counter_group tapline_counter_group_new(const char *name, unsigned max_active)
{
    return declare_group(&sets, TL_DECLARE_COUNTER_SET, name, max_active);
}

static tapline_counter *find(const tl_counter_declaration *wanted)
{
    for (uint32_t i = 0; i < n_counters; i += counters[i].declared.cores) {
        const tl_counter_declaration *known = &counters[i].declared;
        if (known->name == wanted->name && known->category == wanted->category &&
            known->device == wanted->device && known->counter_set == wanted->counter_set)
            return &counters[i];
    }
    return NULL;
}

static tapline_counter *add(const tl_counter_declaration *wanted)
{
    tl_ring *ring = tl_memory_ring();
    if (wanted->device > devices.count || wanted->counter_set > sets.count ||
        wanted->cores > TL_RING_MAX_CELLS - n_counters ||
        !tl_reserve(ring, &ring->cells[n_counters], wanted->cores * sizeof *ring->cells) ||
        !tl_memory_declare(TL_DECLARE_COUNTER, wanted, sizeof *wanted, NULL))
        return NULL;

    tapline_counter *first = &counters[n_counters];
    for (uint32_t core = 0; core < wanted->cores; core++) {
        tl_memory_use_cell(n_counters, wanted->is_absolute);
        counters[n_counters++] = (tapline_counter){*wanted, core};
    }
    return first;
}

tapline_counter *tapline_counter_declare(const tapline_counter_spec *spec)
{
    tapline_counter_spec known = {0};
    if (spec)
        memcpy(&known, spec, TL_MIN(spec->size, sizeof known));

    bool is_double = known.flags & TAPLINE_FLOATING;
    if (!isfinite(known.resolution) || known.resolution <= 0)
        known.resolution = is_double ? FLOATING_RESOLUTION : 1;

    tl_counter_declaration wanted = {
        .category = tapline_intern(known.category),
        .name = tapline_intern(known.name),
        .description = tapline_intern(known.description),
        .units = tapline_intern(known.units),
        .device = known.device,
        .counter_set = known.group,
        .cores = TL_MAX(known.cores, 1),
        .is_absolute = (known.flags & TAPLINE_ABSOLUTE) != 0,
        .is_double = is_double,
        .resolution = known.resolution,
    };
    if (!wanted.name)
        return NULL;

    tl_memory_lock();
    tapline_counter *counter = find(&wanted);
    if (!counter)
        counter = add(&wanted);
    tl_memory_unlock();
    return counter;
}

tapline_counter *tapline_counter_new(const char *category, const char *name, const char *units,
                                     unsigned flags)
{
    return tapline_counter_declare(&(tapline_counter_spec){sizeof(tapline_counter_spec),
                                                           .category = category, .name = name,
                                                           .units = units, .flags = flags});
}

tapline_counter *tapline_counter_core(tapline_counter *counter, unsigned core)
{
    return counter && core < counter->declared.cores ? counter - counter->core + core : NULL;
}

static _Atomic uint64_t *cell_of(const tapline_counter *counter)
{
    tl_ring *ring = counter ? tl_agent_ring() : NULL;
    return ring ? &ring->cells[counter - counters].bits : NULL;
}

static uint64_t bits_of(double value)
{
    return (tl_number){.real = value}.bits;
}

static void store(const tapline_counter *counter, uint64_t bits)
{
    _Atomic uint64_t *cell = cell_of(counter);
    if (cell)
        atomic_store_explicit(cell, bits, memory_order_relaxed);
}

static void add_integer(const tapline_counter *counter, int64_t amount)
{
    _Atomic uint64_t *cell = cell_of(counter);
    if (cell)
        atomic_fetch_add_explicit(cell, (uint64_t)amount, memory_order_relaxed);
}

static void add_real(const tapline_counter *counter, double amount)
{
    _Atomic uint64_t *cell = cell_of(counter);
    if (!cell)
        return;

    tl_number old = {.bits = atomic_load_explicit(cell, memory_order_relaxed)};
    while (!atomic_compare_exchange_weak_explicit(cell, &old.bits, bits_of(old.real + amount),
                                                  memory_order_relaxed, memory_order_relaxed))
        continue;
}

static bool is_floating(const tapline_counter *counter)
{
    return counter && counter->declared.is_double;
}

void tapline_counter_set(tapline_counter *counter, int64_t value)
{
    store(counter, is_floating(counter) ? bits_of((double)value) : (uint64_t)value);
}

void tapline_counter_set_double(tapline_counter *counter, double value)
{
    store(counter, is_floating(counter) ? bits_of(value) : (uint64_t)tl_nearest_integer(value));
}

void tapline_counter_add(tapline_counter *counter, int64_t amount)
{
    if (is_floating(counter))
        add_real(counter, (double)amount);
    else
        add_integer(counter, amount);
}

void tapline_counter_add_double(tapline_counter *counter, double amount)
{
    if (is_floating(counter))
        add_real(counter, amount);
    else
        add_integer(counter, tl_nearest_integer(amount));
}
