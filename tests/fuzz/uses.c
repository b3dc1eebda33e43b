#include "tests/fuzz/uses.h"

#include "analysis/analysis.h"
#include "capture/formats/export.h"
#include "capture/formats/xspace.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/scratch.h"

static void require_sound_event(const tl_catalog *catalog, const tl_event *event)
{
    require(event->type < TL_EVENT_TYPE_COUNT);
    require(event->type != TL_EVENT_BEGIN || event->kind < TL_KIND_COUNT);
    require(event->type != TL_EVENT_ARG || event->kind < TL_VALUE_TYPE_COUNT);
    require(!tl_event_has_name(event) || event->name < catalog->names->len);
    require(!tl_event_has_text(event) || event->text);
}

void require_sound_batch(const tl_catalog *catalog, const tl_batch *batch)
{
    require(batch->n_events == 0 || batch->track < catalog->tracks->len);
    for (size_t i = 0; i < batch->n_events; i++)
        require_sound_event(catalog, &batch->events[i]);
    for (size_t i = 0; i < batch->n_samples; i++)
        require(batch->samples[i].counter < catalog->counters->len);
}

static void check_batch(void *catalog, const tl_batch *batch)
{
    require_sound_batch(catalog, batch);
}

static tl_totals walk(tl_source *source)
{
    return tl_walk(source, &(tl_visitor){.batch = check_batch, .context = source->catalog});
}

static void analyse(tl_source *source)
{
    tl_analysis_free(tl_analyse(source, (tl_analysis_options){0}));
}

static bool export(tl_source *source, tl_export *write, FILE *file)
{
    g_autoptr(tl_index) index = tl_index_build(source);
    const tl_filter *original = source->filter;
    tl_filter indexed = original ? *original : TL_EVERYTHING;
    tl_totals totals;

    indexed.index = index;
    source->filter = &indexed;
    bool is_written = write(source, file, &totals, NULL);
    source->filter = original;
    return is_written;
}

static void export_for_viewers(tl_source *source)
{
    g_autoptr(FILE) file = scratch_new();
    export(source, tl_export_perfetto, file);
    export(source, tl_export_csv, file);
}

/* Whatever went in, what comes out is well formed. A .tap passes on word of any damage. */
static void export_and_read_back(tl_source *source, tl_export *write)
{
    g_autoptr(FILE) file = scratch_new();
    if (!export(source, write, file))
        return;

    g_autoptr(tl_source) copy = scratch_open(file);
    require(copy);
    walk(copy);
    require(!copy->damage || g_strcmp0(copy->damage, source->damage) == 0);
}

static void copy_as_tap(tl_source *source)
{
    export_and_read_back(source, tl_export_tap);
}

static void copy_as_chrome(tl_source *source)
{
    export_and_read_back(source, tl_export_chrome);
}

static void copy_as_xspace(tl_source *source)
{
    export_and_read_back(source, tl_export_xspace);
}

void use_source(tl_source *source, size_t choice)
{
    static void (*const uses[])(tl_source *) = {analyse, export_for_viewers, copy_as_tap,
                                                copy_as_chrome, copy_as_xspace};

    tl_totals first = walk(source), second = walk(source);
    require(memcmp(&first, &second, sizeof first) == 0);
    require(!source->ending != !source->damage);

    int64_t third = tl_totals_duration(&first) / 3;
    tl_filter middle = {first.first_time + third, first.last_time - third};
    source->filter = choice / G_N_ELEMENTS(uses) % 3 == 0 ? &middle : NULL;
    uses[choice % G_N_ELEMENTS(uses)](source);
    source->filter = NULL;
}
