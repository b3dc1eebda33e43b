/* From parts to a snapshot: prefaces, the chain and its tail. */
#include "capture/chain.h"
#include "capture/preface.h"
#include "capture/tail.h"
#include "tests/capture/describe.h"
#include "tests/capture/script.h"
#include "tests/support/recorder.h"

#include <fcntl.h>
#include <unistd.h>

SANDBOXED_SUITE(tails);

typedef struct {
    const tl_catalog *catalog;
    int64_t from;
    GPtrArray *lines;
} lister;

static void list_span(void *context, const tl_span *span)
{
    lister *self = context;
    bool is_finished = span->fate == TL_FATE_FINISHED && span->kind != TL_KIND_INSTANT;
    if (!is_finished || span->end < self->from)
        return;

    GString *line = g_string_new(NULL);
    g_string_printf(line, "%" PRId64 " %s %" PRId64 "-%" PRId64 " self %" PRId64 " depth %u",
                    tl_catalog_track(self->catalog, span->track)->tid,
                    tl_catalog_name(self->catalog, span->name), span->start, span->end, span->self,
                    span->depth);
    for (const tl_event *arg = span->args; arg < span->args + span->n_args; arg++)
        g_string_append_printf(line, " %s=%" PRId64, tl_catalog_name(self->catalog, arg->name),
                               tl_event_has_text(arg) ? g_str_hash(arg->text) : arg->integer);
    g_ptr_array_add(self->lines, g_string_free(line, false));
}

static void list_step(void *context, const tl_step *step)
{
    lister *self = context;
    if (step->fate == TL_FATE_FINISHED && step->end >= self->from)
        g_ptr_array_add(self->lines,
                        g_strdup_printf("step %" PRId64 " %s %" PRId64 "-%" PRId64, step->number,
                                        tl_catalog_name(self->catalog, step->name), step->start,
                                        step->end));
}

static void list_sample(void *context, const tl_sample *sample)
{
    lister *self = context;
    if (sample->time >= self->from)
        g_ptr_array_add(self->lines,
                        g_strdup_printf("%s %" PRId64 " %" PRId64,
                                        tl_catalog_counter(self->catalog, sample->counter)->name,
                                        sample->time, sample->value.integer));
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *list_what_ends_from(tl_source *source, int64_t from)
{
    lister self = {source->catalog, from, g_ptr_array_new_with_free_func(g_free)};
    tl_walk(source, &(tl_visitor){list_span, list_step, list_sample, .context = &self});
    g_ptr_array_sort(self.lines, compare_lines);
    return self.lines;
}

static void save_part(const script *made, tl_walker *walker, guint first, guint end,
                      const char *path)
{
    g_autoptr(tl_preface) preface = tl_preface_new(walker, TL_ALL_TRACKS, NULL);
    tl_header header = *made->source.header;
    header.preface_events = tl_preface_count(preface);

    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    g_autoptr(tl_tap_writer) writer = tl_tap_writer_new(fd, &header);
    tl_tap_input *input = tl_tap_input_new(writer, made->source.catalog);
    tl_preface_write(preface, input);
    cr_assert(tl_tap_writer_flush(writer, NULL));

    for (guint i = first; i < MIN(end, made->batches->len); i++) {
        tl_walker_take(walker, &g_array_index(made->batches, tl_batch, i));
        tl_tap_input_write(input, &g_array_index(made->batches, tl_batch, i));
    }
    tl_tap_input_close(input, 0);
    cr_assert(tl_tap_writer_finish(writer, &(tl_ending)TL__ENDING__INIT, NULL));
    close(fd);
}

static GStrv save_in_parts(script *made, guint batches_a_part)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    tl_walker *walker = tl_walker_new_live(made->source.catalog, &(tl_visitor){0});

    for (guint i = 0; i < made->source.catalog->tracks->len; i++)
        ((tl_track *)made->source.catalog->tracks->pdata[i])->slot = i;
    for (guint first = 0; first < made->batches->len; first += batches_a_part) {
        g_autofree char *path = g_strdup_printf("%u.tap", first);
        save_part(made, walker, first, first + batches_a_part, path);
        g_strv_builder_add(paths, path);
    }
    tl_walker_free(walker);
    return g_strv_builder_end(paths);
}

static tl_source *tail_of(char **paths, int64_t from)
{
    g_autoptr(tl_source) chain = tl_chain_open((const char *const *)paths, NULL);
    int fd = open("tail.tap", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    g_autoptr(tl_tap_writer) writer = tl_tap_writer_new(fd, chain->header);
    tl_tap_input *input = tl_tap_input_new(writer, chain->catalog);

    tl_copy_tail(chain, from, input);
    tl_tap_input_close(input, 0);
    cr_assert(tl_tap_writer_finish(writer, &(tl_ending)TL__ENDING__INIT, NULL));
    close(fd);
    return open_source("tail.tap");
}

Test(tails, hold_just_what_ends_in_them_with_the_same_times_and_arguments)
{
    for (uint32_t seed = 1; seed <= 30; seed++) {
        g_autoptr(script) made = script_random(seed, 300);
        g_auto(GStrv) paths = save_in_parts(made, 7 + seed);
        int64_t from = script_end_time(made) * (seed % 5) / 8;

        g_autoptr(tl_source) tail = tail_of(paths, from);
        assert_same_lines(list_what_ends_from(tail, INT64_MIN),
                          list_what_ends_from(&made->source, from), DECIMAL(seed));
        assert_equal(tail->catalog->notes->len, 0);
    }
}

static int64_t latest_time_in(const script *made, guint n_batches)
{
    int64_t latest = 0;
    for (guint i = 0; i < n_batches; i++) {
        const tl_batch *batch = &g_array_index(made->batches, tl_batch, i);
        for (size_t j = 0; j < batch->n_events; j++)
            latest =
                tl_event_has_time(&batch->events[j]) ? MAX(latest, batch->events[j].time) : latest;
    }
    return latest;
}

Test(tails, need_none_of_the_parts_before_them)
{
    for (uint32_t seed = 1; seed <= 30; seed++) {
        g_autoptr(script) made = script_random(seed, 400);
        g_auto(GStrv) paths = save_in_parts(made, 20);
        guint n_dropped = 1 + seed % 8;
        int64_t from = latest_time_in(made, 20 * n_dropped) + 1;

        g_autoptr(tl_source) tail = tail_of(paths + n_dropped, from);
        GPtrArray *expected = list_what_ends_from(&made->source, from);
        cr_assert_gt(expected->len, 0);
        assert_same_lines(list_what_ends_from(tail, INT64_MIN), expected, DECIMAL(seed));
    }
}

Test(tails, tell_of_a_loss_that_may_lie_in_them_and_of_no_earlier_one)
{
    g_autoptr(script) made = script_new();
    SCRIPT(made, script_thread(made, 1, 2, ""), BEGIN(1, "a"), END(2), EVENT(LOSS, 100),
           BEGIN(3, "a"), END(4), EVENT(LOSS, 7), BEGIN(60, "a"), END(70));
    g_auto(GStrv) paths = save_in_parts(made, 1);
    g_autoptr(tl_source) tail = tail_of(paths, 50);

    tl_totals totals = tl_walk(tail, &(tl_visitor){0});
    assert_equal(totals.spans, 1);
    assert_equal(totals.lost_events, 7);
}

Test(tails, one_with_no_event_can_still_have_a_note)
{
    g_autoptr(script) made = script_new();
    int fd = open("tail.tap", O_WRONLY | O_CREAT, 0600);
    g_autoptr(tl_tap_writer) writer = tl_tap_writer_new(fd, made->source.header);
    tl_tap_input *input = tl_tap_input_new(writer, made->source.catalog);

    script_thread(made, 1, 2, "");
    tl_tap_input_note(input, 0, "less was kept");
    tl_tap_input_close(input, 0);
    cr_assert(tl_tap_writer_finish(writer, &(tl_ending)TL__ENDING__INIT, NULL));
    close(fd);
    assert_tapline(0, "Process 1: less was kept", "export", "tail.tap");
}

Test(tails, a_live_walker_holds_a_bounded_number_of_spans_that_never_end)
{
    g_autoptr(script) made = script_new();
    uint32_t track = script_thread(made, 1, 2, ""), name = script_name(made, "forgotten");
    tl_walker *walker = tl_walker_new_live(made->source.catalog, &(tl_visitor){0});

    for (uint32_t id = 1; id <= 300000; id++) {
        tl_event events[] = {{{id}, {name}, TL_EVENT_BEGIN, TL_KIND_ASYNC}, DETACH(id)};
        tl_walker_take(walker, &(tl_batch){track, events, 2});
    }
    g_autoptr(tl_preface) preface = tl_preface_new(walker, TL_ALL_TRACKS, NULL);
    cr_assert(tl_preface_count(preface) >= 65536 && tl_preface_count(preface) <= 2 * (size_t)65536);
    tl_walker_free(walker);
}
