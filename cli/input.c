#include "cli/input.h"

#include "capture/printable.h"
#include "capture/step_marker.h"
#include "capture/units.h"
#include "cli/message.h"

#include <stdio.h>

static void on_progress(uint64_t done, uint64_t total)
{
    if (total > 0)
        show_progress("reading: %.0f%%", 100.0 * (double)done / (double)total);
    else
        show_progress("reading: %s", size_text(done).text);
}

void input_need_index(input *self)
{
    if (!self->index)
        self->filter.index = self->index = tl_index_build(self->source);
    self->source->filter = &self->filter;
}

static int64_t time_in(const tl_source *source, int64_t ns)
{
    if (ns == INT64_MIN || ns == INT64_MAX)
        return ns;
    __int128 time = (__int128)source->header->start_time + tl_source_ticks(source, ns);
    return (int64_t)MIN(time, INT64_MAX);
}

static bool chooses_by_place(const tl_filter *filter)
{
    return filter->from > INT64_MIN || filter->until < INT64_MAX || filter->by_pid;
}

/* In our own captures nothing of a step starts before it, so earlier blocks need not be read. */
static bool narrow_to_steps(input *self, const char *path)
{
    input_need_index(self);
    const GArray *all = tl_index_steps(self->index);
    const tl_step *steps = (const tl_step *)all->data;
    int64_t lowest = INT64_MAX, highest = INT64_MIN;

    for (guint i = 0; i < all->len; i++) {
        if (steps[i].number >= self->filter.first_step &&
            steps[i].number <= self->filter.last_step) {
            if (!*self->source->header->format)
                self->filter.from = MAX(self->filter.from, steps[i].start);
            return true;
        }
        lowest = MIN(lowest, steps[i].number);
        highest = MAX(highest, steps[i].number);
    }

    g_autofree char *what = g_strconcat("nothing in ", path, " matches --step", NULL);
    g_autofree char *range = g_strdup_printf(
        "its steps run from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, lowest, highest);
    fail(what, all->len ? range : "it has no steps",
         all->len ? NULL : "--step-span GLOB, to take spans as the steps");
    return false;
}

input *input_open(const char *path, const options *given)
{
    g_autoptr(GError) error = NULL;
    tl_source *source = tl_source_open(path, on_progress, &error);
    if (!source) {
        fail_with(error);
        return NULL;
    }

    if (given->start.step_span)
        source = tl_source_with_steps(source, given->start.step_span);

    g_autoptr(input) self = g_new(input, 1);
    *self = (input){source, given->filter};
    tl_filter *filter = &self->filter;
    filter->from = time_in(source, filter->from);
    filter->until = time_in(source, filter->until);
    if (chooses_by_place(filter) || filter->name)
        source->filter = filter;

    return !filter->by_step || narrow_to_steps(self, path) ? g_steal_pointer(&self) : NULL;
}

bool input_has_matched(const input *self, const options *given, const tl_totals *totals)
{
    const tl_filter *filter = &given->filter;
    bool is_filtered = chooses_by_place(filter) || filter->name;
    bool is_empty = totals->spans + totals->open_spans + totals->instants + totals->samples == 0 &&
                    (filter->name || totals->steps == 0);

    if (is_filtered && is_empty) {
        const tl_source *source = self->source;
        int64_t end = source->ending ? source->ending->end_time : source->header->start_time;
        g_autofree char *length =
            g_strconcat("times count from its start, and it is ",
                        duration_text(tl_source_ns(source, end - source->header->start_time)).text,
                        " long", NULL);
        fail("nothing in the capture passes the filters",
             filter->from > INT64_MIN && source->ending ? length : NULL,
             "tapline report without them for its names, or tapline info for its processes");
        return false;
    }
    if (given->start.step_span && totals->steps == 0 && !chooses_by_place(filter)) {
        fail("no finished span matches --step-span", NULL,
             "tapline report without it, for the names");
        return false;
    }
    return true;
}

void input_free(input *self)
{
    g_clear_pointer(&self->index, tl_index_free);
    tl_source_free(self->source);
    g_free(self);
}

GPtrArray *list_caveats(const tl_source *source, const tl_totals *totals)
{
    GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);

    if (source->damage)
        g_ptr_array_add(
            caveats, g_strdup_printf("Incomplete: %s. This is what came before.%s", source->damage,
                                     totals->open_spans > 0
                                         ? " Spans shown as open may have ended in what is missing."
                                         : ""));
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

void say_caveats(const tl_source *source, const tl_totals *totals)
{
    g_autoptr(GPtrArray) caveats = list_caveats(source, totals);
    for (guint i = 0; i < caveats->len; i++)
        say("%s", (const char *)caveats->pdata[i]);
}
