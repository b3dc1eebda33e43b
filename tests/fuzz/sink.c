#include "tests/fuzz/sink.h"

#include "capture/tap_writer.h"
#include "capture/walk.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/uses.h"

typedef struct {
    tl_catalog *catalog;
    FILE *file;
    tl_tap_writer *writer;
    tl_tap_input *input;
} sink;

static void deliver(void *context, const tl_batch *batch)
{
    sink *self = context;
    require_sound_batch(self->catalog, batch);
    tl_tap_input_write(self->input, batch);
}

feed sink_open(void)
{
    tl_header header = TL__HEADER__INIT;
    header.tick_ps = 1000;

    sink *self = g_new(sink, 1);
    *self = (sink){tl_catalog_new(), scratch_new()};
    tl_catalog_add(self->catalog->processes, &(tl_process)TL__PROCESS__INIT);
    self->writer = tl_tap_writer_new(fileno(self->file), &header);
    self->input = tl_tap_input_new(self->writer, self->catalog);
    return (feed){self->catalog, deliver, self};
}

void sink_close(feed to)
{
    g_autofree sink *self = to.context;
    tl_tap_input_close(self->input, 0);
    require(tl_tap_writer_finish(self->writer, &(tl_ending)TL__ENDING__INIT, NULL));

    g_autoptr(tl_source) recording = scratch_open(self->file);
    require(recording);
    tl_walk(recording, &(tl_visitor){0});
    require(!recording->damage);

    tl_tap_writer_free(self->writer);
    tl_catalog_free(self->catalog);
    fclose(self->file);
}
