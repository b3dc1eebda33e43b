#include "cli/input.h"

#include "capture/printable.h"
#include "cli/message.h"
#include "cli/units.h"

#include <stdio.h>

static void on_progress(uint64_t done, uint64_t total)
{
    if (total > 0)
        show_progress("reading: %.0f%%", 100.0 * (double)done / (double)total);
    else
        show_progress("reading: %s", size_text(done).text);
}

tl_source *open_input(const char *path)
{
    g_autoptr(GError) error = NULL;
    tl_source *source = tl_source_open(path, &error);
    if (source)
        source->on_progress = on_progress;
    else
        fail_with(error);
    return source;
}

GPtrArray *list_caveats(const tl_source *source, const tl_totals *totals)
{
    GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);

    if (source->damage)
        g_ptr_array_add(
            caveats, g_strdup_printf("Incomplete: %s. This is what came before.", source->damage));
    if (totals->lost_events > 0)
        g_ptr_array_add(
            caveats,
            g_strdup_printf("Lost: %s %s. Counts are too low, and self times may be too high.",
                            count_text(totals->lost_events).text,
                            plural(totals->lost_events, "event", "events")));
    if (totals->waits > 0)
        g_ptr_array_add(
            caveats,
            g_strdup_printf(
                "Threads waited %s for the daemon, in %s %s. Spans that were open include it.",
                duration_text(tl_source_ns(source, totals->wait_time)).text,
                count_text(totals->waits).text, plural(totals->waits, "wait", "waits")));
    if (totals->cut_spans > 0)
        g_ptr_array_add(caveats,
                        g_strdup_printf("Left out: %s %s with only one end in the recording.",
                                        count_text(totals->cut_spans).text,
                                        plural(totals->cut_spans, "span", "spans")));

    for (guint i = 0; i < source->catalog->notes->len; i++) {
        const tl_note *note = source->catalog->notes->pdata[i];
        g_ptr_array_add(caveats,
                        g_strdup_printf("Process %d: %s.",
                                        tl_catalog_process(source->catalog, note->process)->pid,
                                        note->text));
    }
    return caveats;
}

void print_caveats(const tl_source *source, const tl_totals *totals)
{
    g_autoptr(GPtrArray) caveats = list_caveats(source, totals);
    for (guint i = 0; i < caveats->len; i++) {
        g_autofree char *safe = tl_printable(caveats->pdata[i]);
        printf("! %s\n", safe);
    }
}
