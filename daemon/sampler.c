#include "daemon/sampler.h"

#include <fnmatch.h>

typedef struct {
    bool is_wanted;
    tl_number seen; /* of a running total: its value at the last sample */
} counter_state;

struct sampler {
    const tl_catalog *catalog;
    char *glob;
    int64_t period, due;
    GArray *counters;
    uint32_t n_wanted;
    GArray *samples;
};

sampler *sampler_new(const tl_catalog *catalog, const char *glob, int64_t period)
{
    sampler *self = g_new(sampler, 1);
    *self = (sampler){catalog,
                      g_strdup(glob),
                      period,
                      tl_now(),
                      .counters = g_array_new(false, false, sizeof(counter_state)),
                      .samples = g_array_new(false, false, sizeof(tl_sample))};
    return self;
}

void sampler_free(sampler *self)
{
    g_free(self->glob);
    g_array_unref(self->counters);
    g_array_unref(self->samples);
    g_free(self);
}

static void match_new_counters(sampler *self)
{
    while (self->counters->len < self->catalog->counters->len) {
        const tl_counter *counter = tl_catalog_counter(self->catalog, self->counters->len);
        g_autofree char *path = g_strconcat(counter->category, "/", counter->name, NULL);
        counter_state state = {*self->glob && (fnmatch(self->glob, counter->name, 0) == 0 ||
                                               fnmatch(self->glob, path, 0) == 0)};
        self->n_wanted += state.is_wanted;
        g_array_append_val(self->counters, state);
    }
}

bool sampler_wants(sampler *self, uint32_t counter)
{
    match_new_counters(self);
    return g_array_index(self->counters, counter_state, counter).is_wanted;
}

static tl_batch result(const sampler *self)
{
    return (tl_batch){.samples = (tl_sample *)self->samples->data, .n_samples = self->samples->len};
}

tl_batch sampler_filter(sampler *self, const tl_batch *batch)
{
    g_array_set_size(self->samples, 0);
    for (size_t i = 0; i < batch->n_samples; i++)
        if (sampler_wants(self, batch->samples[i].counter))
            g_array_append_vals(self->samples, &batch->samples[i], 1);
    return result(self);
}

tl_batch sampler_take(sampler *self, const ring_source *from)
{
    int64_t now = tl_now();
    g_array_set_size(self->samples, 0);

    for (uint32_t i = 0; i < self->catalog->counters->len; i++) {
        if (!sampler_wants(self, i))
            continue;
        const tl_counter *counter = tl_catalog_counter(self->catalog, i);
        counter_state *state = &g_array_index(self->counters, counter_state, i);
        tl_number value = ring_source_counter_value(from, i);

        tl_sample sample = {now, value, i};
        if (!counter->is_absolute)
            sample.value = tl_number_subtract(value, state->seen, counter->is_double);
        state->seen = value;
        g_array_append_val(self->samples, sample);
    }
    return result(self);
}

tl_batch sampler_take_if_due(sampler *self, const ring_source *from)
{
    /* The loop's timers count whole milliseconds, and may fire that much early. */
    int64_t now = tl_now() + TL_MS / 2;
    if (now < sampler_due(self))
        return (tl_batch){0};

    self->due += ((now - self->due) / self->period + 1) * self->period;
    return sampler_take(self, from);
}

int64_t sampler_due(sampler *self)
{
    match_new_counters(self);
    return self->n_wanted > 0 ? self->due : INT64_MAX;
}
