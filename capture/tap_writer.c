#include "capture/tap_writer.h"

#include "capture/error.h"
#include "capture/tap_encoder.h"
#include "capture/tap_samples.h"

#include <errno.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 128 << 10, /* unpacked: it stays in cache, and is all that a short range reads */
    BLOCK_SAMPLES = 16 << 10,
    BLOCK_DEFINITIONS = 1024, /* of each sort, to bound a block's size */
    BUFFERED_BYTES = 4 << 20, /* over all tracks */
    WRITE_BYTES = 64 << 10,
};

struct tl_tap_writer {
    int fd;
    GError *failure;
    uint64_t size, n_lost;
    uint64_t limit;
    char *complaint;
    tl_buffer out;
    ZSTD_CCtx *zstd;
    GPtrArray *inputs;
    size_t buffered_bytes;
    GArray *samples;

    /* All the file's names, and those other definitions that are not yet written. */
    tl_catalog *pending;
    uint32_t n_names_written;
    uint32_t n_processes, n_tracks, n_counters;
};

typedef struct {
    tl_event_encoder encoder;
    tl_track *written; /* as the file last defined it, with the file's ids */
} track_state;

struct tl_tap_input {
    tl_tap_writer *writer;
    const tl_catalog *catalog;
    tl_name_map names;
    GArray *process_ids, *counter_ids; /* the file's, by the catalog's */
    uint32_t n_facts, n_notes, n_devices;
    GPtrArray *tracks; /* track_state, or NULL */
    bool has_noted_clock;
    uint32_t n_mirrored_names, n_mirrored_tracks, copied_track;
};

/* All or nothing, so that an ending can follow. */
static void append_to_file(tl_tap_writer *self, GError **error)
{
    for (size_t done = 0; done < self->out.size;) {
        ssize_t written = write(self->fd, self->out.data + done, self->out.size - done);
        if (written < 0 && errno != EINTR) {
            tl_fail_errno(error, errno, "cannot write the capture");
            if (done > 0 && ftruncate(self->fd, (off_t)self->size) == 0)
                lseek(self->fd, 0, SEEK_END);
            return;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    self->size += self->out.size;
}

static void write_out(tl_tap_writer *self)
{
    if (!self->failure && (self->out.size > 0 || self->out.failed)) {
        if (self->out.failed)
            tl_fail_errno(&self->failure, ENOMEM, "cannot write the capture");
        else if (self->size + self->out.size > self->limit)
            tl_fail(&self->failure, "%s", self->complaint);
        else
            append_to_file(self, &self->failure);
    }
    self->out.size = 0;
}

static void write_out_if_large(tl_tap_writer *self)
{
    if (self->out.size >= WRITE_BYTES)
        write_out(self);
}

static void put_message(tl_tap_writer *self, tl_block_type type, const void *message)
{
    g_autoptr(GBytes) packed = tl_message_pack(message);
    size_t mark = tl_block_begin(&self->out);

    tl_column_put(&self->out, self->zstd, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed),
                  TL_COLUMN_REPEATS);
    if (type == TL_BLOCK_ENDING) /* so that it can be found from the end of the file */
        tl_put_u32(&self->out, (uint32_t)(self->out.size - mark + 4));
    tl_block_end(&self->out, mark, (tl_block){(uint16_t)type});
    write_out_if_large(self);
}

/* Lends the next few of `list` to a repeated field. */
static void *next_slice(GPtrArray *list, uint32_t *done, size_t *ret_count)
{
    *ret_count = TL_MIN(list->len - *done, BLOCK_DEFINITIONS);
    *done += (uint32_t)*ret_count;
    return *ret_count > 0 ? &list->pdata[*done - *ret_count] : NULL;
}

static void put_definitions(tl_tap_writer *self)
{
    tl_catalog *pending = self->pending;
    uint32_t processes = 0, tracks = 0, counters = 0, facts = 0, notes = 0, devices = 0;

    for (;;) {
        Tl__Definitions slice = TL__DEFINITIONS__INIT;
        slice.names = next_slice(pending->names, &self->n_names_written, &slice.n_names);
        slice.processes = next_slice(pending->processes, &processes, &slice.n_processes);
        if (processes == pending->processes->len) { /* the rest refer to them */
            slice.tracks = next_slice(pending->tracks, &tracks, &slice.n_tracks);
            slice.counters = next_slice(pending->counters, &counters, &slice.n_counters);
            slice.facts = next_slice(pending->facts, &facts, &slice.n_facts);
            slice.notes = next_slice(pending->notes, &notes, &slice.n_notes);
            slice.devices = next_slice(pending->devices, &devices, &slice.n_devices);
        }
        if (tl__definitions__get_packed_size(&slice) == 0)
            break;
        put_message(self, TL_BLOCK_DEFINITIONS, &slice);
    }

    GPtrArray *written[] = {pending->processes, pending->tracks, pending->counters,
                            pending->facts,     pending->notes,  pending->devices};
    for (size_t i = 0; i < G_N_ELEMENTS(written); i++)
        g_ptr_array_set_size(written[i], 0);
}

static uint32_t process_id(const tl_tap_input *input, uint32_t process)
{
    return g_array_index(input->process_ids, uint32_t, process);
}

static void define_process(tl_tap_input *input, uint32_t index, int64_t end_time)
{
    tl_process process = *tl_catalog_process(input->catalog, index);
    process.id = process_id(input, index);
    process.end_time = end_time ? end_time : process.end_time;
    tl_catalog_add(input->writer->pending->processes, &process);
}

static void take_new_definitions(tl_tap_input *input)
{
    const tl_catalog *catalog = input->catalog;
    tl_tap_writer *writer = input->writer;

    for (; input->process_ids->len < catalog->processes->len; writer->n_processes++) {
        g_array_append_val(input->process_ids, writer->n_processes);
        define_process(input, input->process_ids->len - 1, 0);
    }
    while (input->n_facts < catalog->facts->len) {
        tl_fact fact = *(tl_fact *)catalog->facts->pdata[input->n_facts++];
        fact.process = process_id(input, fact.process);
        tl_catalog_add(writer->pending->facts, &fact);
    }
    while (input->n_notes < catalog->notes->len) {
        tl_note note = *(tl_note *)catalog->notes->pdata[input->n_notes++];
        note.process = process_id(input, note.process);
        tl_catalog_add(writer->pending->notes, &note);
    }
    while (input->n_devices < catalog->devices->len) {
        tl_device device = *(tl_device *)catalog->devices->pdata[input->n_devices++];
        device.process = process_id(input, device.process);
        tl_catalog_add(writer->pending->devices, &device);
    }
}

/* Only counters that were sampled are defined. */
static uint32_t counter_id(tl_tap_input *input, uint32_t index)
{
    if (index >= input->counter_ids->len)
        g_array_set_size(input->counter_ids, index + 1);

    uint32_t *known = &g_array_index(input->counter_ids, uint32_t, index);
    if (!*known) {
        tl_counter counter = *tl_catalog_counter(input->catalog, index);
        counter.process = process_id(input, counter.process);
        tl_catalog_add(input->writer->pending->counters, &counter);
        *known = ++input->writer->n_counters;
    }
    return *known - 1;
}

static void define_track(tl_tap_input *input, uint32_t index, track_state *state)
{
    tl_track track = *tl_catalog_track(input->catalog, index);
    if (state->written && state->written->tid == track.tid &&
        strcmp(state->written->name, track.name) == 0)
        return;

    track.id = state->written ? state->written->id : input->writer->n_tracks++;
    track.process = process_id(input, track.process);
    tl_catalog_add(input->writer->pending->tracks, &track);
    tl_message_free(state->written);
    state->written = tl_message_copy(&track);
}

void tl_tap_input_note(tl_tap_input *input, uint32_t process, const char *text)
{
    take_new_definitions(input); /* the process may be one that no batch has brought in */
    tl_note note = TL__NOTE__INIT;
    note.process = process_id(input, process);
    note.text = (char *)text;
    tl_catalog_add(input->writer->pending->notes, &note);
}

static void note_backward_clock(tl_tap_input *input, uint32_t track, const track_state *state)
{
    if (input->has_noted_clock || state->encoder.n_backward_steps == 0)
        return;

    tl_tap_input_note(input, tl_catalog_track(input->catalog, track)->process,
                      "its clock stepped back; until it caught up, spans were given no length");
    input->has_noted_clock = true;
}

static void flush_track(tl_tap_input *input, uint32_t index)
{
    tl_tap_writer *writer = input->writer;
    track_state *state = input->tracks->pdata[index];
    if (!state)
        return;

    define_track(input, index, state);
    note_backward_clock(input, index, state);
    if (state->encoder.n_events == 0)
        return;

    put_definitions(writer);
    writer->buffered_bytes -= tl_event_encoder_size(&state->encoder);
    tl_event_encoder_finish(&state->encoder, state->written->id, writer->zstd, &writer->out);
    write_out_if_large(writer);
}

static void flush_input(tl_tap_input *input)
{
    take_new_definitions(input);
    for (uint32_t index = 0; index < input->tracks->len; index++)
        flush_track(input, index);
}

static void flush_samples(tl_tap_writer *self)
{
    put_definitions(self);
    if (self->samples->len > 0)
        tl_samples_encode(&self->out, self->zstd, self->samples);
    g_array_set_size(self->samples, 0);
    write_out_if_large(self);
}

static void flush_all(tl_tap_writer *self)
{
    for (uint32_t i = 0; i < self->inputs->len; i++)
        flush_input(self->inputs->pdata[i]);
    flush_samples(self);
    write_out(self);
}

static void free_track_state(void *pointer)
{
    track_state *state = pointer;
    if (!state)
        return;
    tl_event_encoder_clear(&state->encoder);
    tl_message_free(state->written);
    g_free(state);
}

static track_state *track_of(tl_tap_input *input, uint32_t index)
{
    if (index >= input->tracks->len)
        g_ptr_array_set_size(input->tracks, (int)index + 1);
    if (!input->tracks->pdata[index])
        input->tracks->pdata[index] = g_new0(track_state, 1);
    return input->tracks->pdata[index];
}

static void mirror_catalog(tl_tap_input *input)
{
    take_new_definitions(input);
    for (uint32_t *next = &input->n_mirrored_names; *next < input->catalog->names->len; ++*next)
        tl_catalog_intern(input->writer->pending,
                          tl_text_of(tl_catalog_name(input->catalog, *next)));
    for (uint32_t *next = &input->n_mirrored_tracks; *next < input->catalog->tracks->len; ++*next)
        define_track(input, *next, track_of(input, *next));
    while (input->counter_ids->len < input->catalog->counters->len)
        counter_id(input, input->counter_ids->len);
}

static void write_events(tl_tap_input *input, const tl_batch *batch)
{
    tl_tap_writer *writer = input->writer;
    tl_event_encoder *encoder = &track_of(input, batch->track)->encoder;
    size_t size_before = tl_event_encoder_size(encoder);
    tl_event_encoder_add(encoder, &input->names, batch->events, batch->n_events);
    size_t size = tl_event_encoder_size(encoder);
    writer->buffered_bytes += size - size_before;
    writer->n_lost += encoder->n_lost;
    encoder->n_lost = 0;

    bool has_ended = batch->events[batch->n_events - 1].type == TL_EVENT_TRACK_END;
    if (has_ended || size >= BLOCK_BYTES)
        flush_track(input, batch->track);
    if (has_ended)
        free_track_state(g_steal_pointer(&input->tracks->pdata[batch->track]));
    if (writer->buffered_bytes >= BUFFERED_BYTES)
        flush_all(writer);
}

void tl_tap_input_write(tl_tap_input *input, const tl_batch *batch)
{
    take_new_definitions(input);
    if (batch->n_events > 0)
        write_events(input, batch);

    for (size_t i = 0; i < batch->n_samples; i++) {
        tl_sample sample = batch->samples[i];
        sample.counter = counter_id(input, sample.counter);
        g_array_append_val(input->writer->samples, sample);
        if (input->writer->samples->len == BLOCK_SAMPLES)
            flush_samples(input->writer);
    }
}

void tl_tap_input_copy(tl_tap_input *input, const tl_batch *batch)
{
    mirror_catalog(input);
    if (batch->n_events > 0 && batch->track != input->copied_track) {
        flush_track(input, input->copied_track);
        input->copied_track = batch->track;
    }
    tl_tap_input_write(input, batch);
}

tl_tap_input *tl_tap_input_new(tl_tap_writer *writer, const tl_catalog *catalog)
{
    tl_tap_input *input = g_new(tl_tap_input, 1);
    *input = (tl_tap_input){
        .writer = writer,
        .catalog = catalog,
        .names = {catalog, writer->pending, g_array_new(false, true, sizeof(uint32_t))},
        .process_ids = g_array_new(false, false, sizeof(uint32_t)),
        .counter_ids = g_array_new(false, true, sizeof(uint32_t)),
        .tracks = g_ptr_array_new_with_free_func(free_track_state),
    };
    g_ptr_array_add(writer->inputs, input);
    take_new_definitions(input);
    return input;
}

void tl_tap_input_close(tl_tap_input *input, int64_t end_time)
{
    flush_input(input);
    for (uint32_t index = 0; index < input->process_ids->len; index++)
        define_process(input, index, end_time);

    g_ptr_array_remove(input->writer->inputs, input);
    g_array_unref(input->names.known);
    g_array_unref(input->process_ids);
    g_array_unref(input->counter_ids);
    g_ptr_array_unref(input->tracks);
    g_free(input);
}

tl_tap_writer *tl_tap_writer_new(int fd, const tl_header *header)
{
    tl_tap_writer *writer = g_new(tl_tap_writer, 1);
    *writer = (tl_tap_writer){
        .fd = fd,
        .limit = UINT64_MAX,
        .zstd = ZSTD_createCCtx(),
        .inputs = g_ptr_array_new(),
        .samples = g_array_new(false, false, sizeof(tl_sample)),
        .pending = tl_catalog_new(),
        .n_names_written = 1, /* the empty name goes without saying */
    };
    if (!writer->zstd)
        g_error("out of memory");

    tl_tap_put_signature(&writer->out);
    put_message(writer, TL_BLOCK_HEADER, header);
    write_out(writer);
    return writer;
}

void tl_tap_writer_free(tl_tap_writer *writer)
{
    tl_buffer_clear(&writer->out);
    ZSTD_freeCCtx(writer->zstd);
    g_ptr_array_unref(writer->inputs);
    g_array_unref(writer->samples);
    tl_catalog_free(writer->pending);
    g_clear_error(&writer->failure);
    g_free(writer->complaint);
    g_free(writer);
}

void tl_tap_writer_limit(tl_tap_writer *writer, uint64_t size, const char *complaint)
{
    writer->limit = size;
    g_free(writer->complaint);
    writer->complaint = g_strdup(complaint);
}

bool tl_tap_writer_has_failed(const tl_tap_writer *writer)
{
    return writer->failure;
}

bool tl_tap_writer_flush(tl_tap_writer *writer, GError **error)
{
    flush_all(writer);
    return !writer->failure || tl_fail(error, "%s", writer->failure->message);
}

bool tl_tap_writer_finish(tl_tap_writer *writer, const tl_ending *ending, GError **error)
{
    tl_ending told = *ending;
    flush_all(writer);
    if (writer->failure)
        told.damage = writer->failure->message;

    put_message(writer, TL_BLOCK_ENDING, &told);
    append_to_file(writer, writer->failure ? NULL : &writer->failure);
    writer->out.size = 0;
    return tl_tap_writer_flush(writer, error);
}

uint64_t tl_tap_writer_size(const tl_tap_writer *writer)
{
    return writer->size;
}

uint64_t tl_tap_writer_lost_events(const tl_tap_writer *writer)
{
    return writer->n_lost;
}
