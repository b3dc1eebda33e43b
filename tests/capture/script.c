#include "tests/capture/script.h"

#include "capture/tap_writer.h"

#include <fcntl.h>
#include <unistd.h>

static bool next_batch(tl_source *source, tl_batch *ret)
{
    script *self = (script *)source;
    if (self->next == self->batches->len)
        return false;
    *ret = g_array_index(self->batches, tl_batch, self->next++);
    return true;
}

static void rewind_script(tl_source *source)
{
    ((script *)source)->next = 0;
}

static void clear_batch(void *pointer)
{
    g_free((void *)((tl_batch *)pointer)->events);
    g_free((void *)((tl_batch *)pointer)->samples);
}

void script_free(script *self)
{
    g_array_unref(self->batches);
    tl_source_clear(&self->source);
    g_free(self);
}

static void free_source(tl_source *source)
{
    script_free((script *)source);
}

script *script_new(void)
{
    tl_header header = TL__HEADER__INIT;
    header.tick_ps = 1000;
    header.start_wall_ns = INT64_C(1790000000123456789);

    script fresh = {{tl_message_copy(&header), tl_catalog_new(),
                     tl_message_copy(&(tl_ending)TL__ENDING__INIT), .next = next_batch,
                     .rewind = rewind_script, .free = free_source},
                    g_array_new(false, false, sizeof(tl_batch))};
    g_array_set_clear_func(fresh.batches, clear_batch);
    return g_memdup2(&fresh, sizeof fresh);
}

static uint32_t process_with(tl_catalog *catalog, int32_t pid)
{
    for (guint i = 0; i < catalog->processes->len; i++)
        if (tl_catalog_process(catalog, i)->pid == pid)
            return i;

    tl_process process = TL__PROCESS__INIT;
    process.pid = pid;
    process.name = "made up";
    process.rank = -1;
    return tl_catalog_add(catalog->processes, &process);
}

uint32_t script_thread(script *self, int32_t pid, int64_t tid, const char *name)
{
    tl_track track = TL__TRACK__INIT;
    track.process = process_with(self->source.catalog, pid);
    track.tid = tid;
    track.name = (char *)name;
    return tl_catalog_add(self->source.catalog->tracks, &track);
}

uint32_t script_stream(script *self, int32_t pid, int32_t device, int64_t stream)
{
    uint32_t id = script_thread(self, pid, stream, "");
    tl_track *track = self->source.catalog->tracks->pdata[id];
    track->is_device = true;
    track->device = device;
    return id;
}

uint32_t script_counter(script *self, uint32_t process, const char *name, bool is_double)
{
    tl_counter counter = TL__COUNTER__INIT;
    counter.process = process;
    counter.name = (char *)name;
    counter.core = -1;
    counter.is_double = is_double;
    counter.multiplier = 1;
    return tl_catalog_add(self->source.catalog->counters, &counter);
}

uint32_t script_name(script *self, const char *text)
{
    return tl_catalog_intern(self->source.catalog, tl_text_of(text));
}

void script_add(script *self, uint32_t track, const tl_event *events, size_t count)
{
    tl_batch batch = {track, g_memdup2(events, count * sizeof *events), count,
                      .position = (uint64_t)self->batches->len << 32};
    g_array_append_val(self->batches, batch);
}

void script_sample(script *self, tl_sample sample)
{
    tl_batch batch = {.samples = g_memdup2(&sample, sizeof sample), .n_samples = 1};
    g_array_append_val(self->batches, batch);
}

script *script_ticking(int64_t length)
{
    script *made = script_new();
    uint32_t thread = script_thread(made, 1, 1, "");
    for (int64_t time = 0; time < 1000; time += 10)
        SCRIPT(made, thread, BEGIN(time, "tick"), END(time + length));
    return made;
}

int64_t script_end_time(const script *self)
{
    return tl_catalog_process(self->source.catalog, 0)->end_time;
}

void scripts_save(script **scripts, size_t count, const char *path, guint batches_a_flush)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    g_autoptr(tl_tap_writer) writer = tl_tap_writer_new(fd, scripts[0]->source.header);
    tl_tap_input **inputs = g_newa(tl_tap_input *, count);
    guint longest = 0;
    for (size_t i = 0; i < count; i++) {
        inputs[i] = tl_tap_input_new(writer, scripts[i]->source.catalog);
        longest = MAX(longest, scripts[i]->batches->len);
    }

    for (guint at = 0; at < longest; at++) {
        for (size_t i = 0; i < count; i++)
            if (at < scripts[i]->batches->len)
                tl_tap_input_write(inputs[i], &g_array_index(scripts[i]->batches, tl_batch, at));
        if (batches_a_flush > 0 && at % batches_a_flush == 0 && !tl_tap_writer_flush(writer, NULL))
            cr_assert_fail("cannot write %s", path);
    }

    for (size_t i = 0; i < count; i++)
        tl_tap_input_close(inputs[i], 0);
    cr_assert(tl_tap_writer_finish(writer, scripts[0]->source.ending, NULL));
    close(fd);
}

void script_save(script *self, const char *path, guint batches_a_flush)
{
    scripts_save(&self, 1, path, batches_a_flush);
}

tl_source *open_source(const char *path)
{
    g_autoptr(GError) error = NULL;
    tl_source *source = tl_source_open(path, NULL, &error);
    if (!source)
        cr_assert_fail("%s", error->message);
    return source;
}
