#include "capture/formats/xspace_model.h"

void tl_xspace_free(tl_xspace *space)
{
    GArray *arrays[] = {space->planes, space->lines, space->events, space->stats, space->hostnames};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_string_chunk_free(space->texts);
    g_free(space->damage);
    g_free(space);
}

void tl_xspace_note(tl_xspace *space, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    tl_note note = TL__NOTE__INIT;
    note.text = text;
    tl_catalog_add(space->catalog->notes, &note);
}

const tl_event *tl_xstats_find(const tl_xspace *space, tl_xstats stats, tl_xword name)
{
    for (uint32_t i = stats.count; i-- > 0;) {
        const tl_event *stat = &g_array_index(space->stats, tl_event, stats.first + i);
        if (stat->name == name)
            return stat;
    }
    return NULL;
}

const tl_event *tl_xevent_stat(const tl_xspace *space, const tl_xevent *event, tl_xword name)
{
    const tl_event *own = tl_xstats_find(space, event->stats, name);
    return own ? own : tl_xstats_find(space, event->shared_stats, name);
}
