#include "capture/filter.h"

#include <fnmatch.h>

typedef enum {
    UNKNOWN,
    PASSES,
    FAILS
} verdict;

tl_sieve tl_sieve_new(const tl_filter *filter, const tl_catalog *catalog)
{
    return (tl_sieve){filter, catalog, g_array_new(false, true, 1), g_array_new(false, true, 1)};
}

void tl_sieve_clear(tl_sieve *sieve)
{
    g_array_unref(sieve->name_verdicts);
    g_array_unref(sieve->counter_verdicts);
}

bool tl_glob_passes(const char *glob, GArray *verdicts, uint32_t index, const char *text)
{
    if (!glob)
        return true;
    if (index >= verdicts->len)
        g_array_set_size(verdicts, index + 1);

    uint8_t *known = &g_array_index(verdicts, uint8_t, index);
    if (*known == UNKNOWN)
        *known = strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0 ? PASSES : FAILS;
    return *known == PASSES;
}

static bool passes_place(const tl_sieve *sieve, uint32_t process, int64_t time)
{
    const tl_filter *filter = sieve->filter;
    return time >= filter->from && time < filter->until &&
           (!filter->by_pid || tl_catalog_process(sieve->catalog, process)->pid == filter->pid);
}

static bool passes_number(const tl_filter *filter, const tl_step *step)
{
    return !filter->by_step ||
           (step && step->number >= filter->first_step && step->number <= filter->last_step);
}

bool tl_sieve_passes_span(tl_sieve *sieve, tl_span *span)
{
    const tl_catalog *catalog = sieve->catalog;
    if (!passes_place(sieve, tl_catalog_track(catalog, span->track)->process, span->start) ||
        !tl_glob_passes(sieve->filter->name, sieve->name_verdicts, span->name,
                        tl_catalog_span_name(catalog, span->name)))
        return false;

    if (sieve->filter->index)
        tl_index_place(sieve->filter->index, span);
    return passes_number(sieve->filter, span->step);
}

bool tl_sieve_passes_step(const tl_sieve *sieve, const tl_step *step)
{
    return passes_place(sieve, tl_catalog_track(sieve->catalog, step->track)->process,
                        step->start) &&
           passes_number(sieve->filter, step);
}

bool tl_sieve_passes_moment(const tl_sieve *sieve, uint32_t process, int64_t time)
{
    const tl_filter *filter = sieve->filter;
    return passes_place(sieve, process, time) &&
           (!filter->by_step ||
            passes_number(filter, tl_index_step_at(filter->index, process, time)));
}

bool tl_sieve_passes_sample(tl_sieve *sieve, const tl_sample *sample)
{
    const tl_counter *counter = tl_catalog_counter(sieve->catalog, sample->counter);
    return tl_sieve_passes_moment(sieve, counter->process, sample->time) &&
           tl_glob_passes(sieve->filter->name, sieve->counter_verdicts, sample->counter,
                          counter->name);
}
