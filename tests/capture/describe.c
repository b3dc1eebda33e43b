#include "tests/capture/describe.h"

#include "tests/support/check.h"

typedef struct {
    const tl_catalog *catalog;
    detail level;
    GPtrArray *lines;
} describer;

G_GNUC_PRINTF(4, 5)
static void add_line(describer *self, uint32_t process, const char *place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *rest = g_strdup_vprintf(format, args);
    va_end(args);
    g_ptr_array_add(
        self->lines,
        g_strdup_printf("%d/%s: %s", tl_catalog_process(self->catalog, process)->pid, place, rest));
}

#define ADD_TO_TRACK(self, id, ...)                                                                \
    do {                                                                                           \
        const tl_track *on = tl_catalog_track((self)->catalog, id);                                \
        g_autofree char *tid = g_strdup_printf("%" PRId64, on->tid);                               \
        add_line(self, on->process, tid, __VA_ARGS__);                                             \
    } while (false)

static char *event_text(const tl_catalog *catalog, const tl_event *event)
{
    g_autofree char *value = tl_event_has_text(event) ? g_strdup(event->text)
                                                      : g_strdup_printf("%" PRId64, event->integer);
    return tl_event_has_name(event)
               ? g_strdup_printf("%d.%d %s=%s", event->type, event->kind,
                                 tl_catalog_name(catalog, event->name), value)
               : g_strdup_printf("%d #%u %s", event->type, event->async, value);
}

static void on_sample(void *context, const tl_sample *sample)
{
    describer *self = context;
    const tl_counter *counter = tl_catalog_counter(self->catalog, sample->counter);
    add_line(self, counter->process, counter->name, "%" PRId64 " at %" PRId64,
             sample->value.integer, sample->time);
}

static void on_batch(void *context, const tl_batch *batch)
{
    describer *self = context;
    for (size_t i = 0; i < batch->n_events; i++) {
        g_autofree char *text = event_text(self->catalog, &batch->events[i]);
        ADD_TO_TRACK(self, batch->track, "%s", text);
    }
    for (size_t i = 0; i < batch->n_samples; i++)
        on_sample(self, &batch->samples[i]);
}

GPtrArray *describe_batches(tl_source *source)
{
    describer self = {source->catalog, IN_FULL, g_ptr_array_new_with_free_func(g_free)};
    tl_walk(source, &(tl_visitor){.context = &self, .batch = on_batch});
    return self.lines;
}

static int compare_places(const void *a, const void *b)
{
    const char *left = *(char *const *)a, *right = *(char *const *)b;
    return strncmp(left, right, strcspn(left, ":") + 1);
}

GPtrArray *describe_events(tl_source *source)
{
    GPtrArray *lines = describe_batches(source);
    g_ptr_array_sort(lines, compare_places);
    return lines;
}

static void on_span(void *context, const tl_span *span)
{
    describer *self = context;
    g_autoptr(GString) more = g_string_new(NULL);
    if (self->level == IN_FULL)
        g_string_printf(more, " self %" PRId64 " depth %u", span->self, span->depth);
    else if (span->fate != TL_FATE_FINISHED && span->fate != TL_FATE_OPEN)
        return;

    if (self->level == IN_FULL || span->fate == TL_FATE_FINISHED)
        g_string_append_printf(more, " until %" PRId64, span->end);
    for (uint32_t i = 0; i < span->n_args; i++) {
        g_autofree char *text = event_text(self->catalog, &span->args[i]);
        g_string_append_printf(more, " (%s)", text);
    }
    ADD_TO_TRACK(self, span->track, "%s %s from %" PRId64 " fate %d%s",
                 tl_span_kind_name(span->kind), tl_catalog_name(self->catalog, span->name),
                 span->start, span->fate, more->str);
}

static void on_step(void *context, const tl_step *step)
{
    describer *self = context;
    if (self->level == IN_FULL || step->fate == TL_FATE_FINISHED)
        ADD_TO_TRACK(self, step->track,
                     "step %" PRId64 " '%s' from %" PRId64 " fate %d until %" PRId64, step->number,
                     tl_catalog_name(self->catalog, step->name), step->start, step->fate,
                     step->end);
}

static void on_loss(void *context, uint32_t track, int64_t time, uint64_t count)
{
    describer *self = context;
    if (self->level == IN_FULL)
        ADD_TO_TRACK(self, track, "lost %" PRIu64 " at %" PRId64, count, time);
}

static void on_wait(void *context, uint32_t track, int64_t time, int64_t duration)
{
    describer *self = context;
    if (self->level == IN_FULL)
        ADD_TO_TRACK(self, track, "waited %" PRId64 " at %" PRId64, duration, time);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *describe_walk(tl_source *source, const tl_filter *filter, detail level)
{
    describer self = {source->catalog, level, g_ptr_array_new_with_free_func(g_free)};
    source->filter = filter;
    tl_walk(source, &(tl_visitor){on_span, on_step, on_sample, on_loss, on_wait, .context = &self});
    source->filter = NULL;
    g_ptr_array_sort(self.lines, compare_lines);
    return self.lines;
}

void assert_same_lines(GPtrArray *actual, GPtrArray *expected, const char *what)
{
    for (guint i = 0; i < MAX(actual->len, expected->len); i++) {
        const char *got = i < actual->len ? actual->pdata[i] : "nothing";
        const char *wanted = i < expected->len ? expected->pdata[i] : "nothing";
        if (strcmp(got, wanted) != 0)
            cr_assert_fail("%s, line %u:\n  got      %s\n  expected %s", what, i, got, wanted);
    }
    g_ptr_array_unref(actual);
    g_ptr_array_unref(expected);
}
