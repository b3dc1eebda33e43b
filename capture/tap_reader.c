#include "capture/tap_reader.h"

#include "capture/error.h"
#include "capture/tap_decoder.h"
#include "capture/tap_samples.h"
#include "common/message.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

enum {
    BATCH_EVENTS = 1024,
    POSITIONS_A_BLOCK = 1 << 20,
};

typedef struct {
    tl_source source;
    FILE *file;
    uint64_t file_size; /* 0 for a pipe */
    uint64_t offset;    /* of the block in hand */
    uint64_t next_offset;
    uint64_t first_offset;  /* after the header */
    uint64_t defined_until; /* so that a second reading adds nothing to the catalog again */
    uint64_t damaged_at;    /* where every later reading stops too, or 0 */
    uint64_t n_blocks, position;
    bool is_over;
    tl_block block;
    tl_buffer payload, scratch;
    ZSTD_DCtx *zstd;

    tl_event_decoder decoder;
    bool is_decoding;
    tl_buffer has_read_track;
    GArray *samples;
    tl_event events[BATCH_EVENTS];
} tap_reader;

static bool stop(tap_reader *self, const char *why)
{
    g_clear_pointer(&self->source.ending, tl_message_free);
    g_free(self->source.damage);
    self->source.damage = g_strdup_printf("%s at byte %" PRIu64, why, self->offset);
    /* Part of a block may have been handed out, and every reading must give the same. */
    self->damaged_at = self->is_decoding ? self->next_offset : self->offset;
    self->is_over = true;
    return false;
}

static bool read_exactly(tap_reader *self, void *bytes, size_t size)
{
    if (fread(bytes, 1, size, self->file) == size)
        return true;
    return stop(self, ferror(self->file) ? g_strerror(errno) : "the recording is cut off");
}

static bool can_skip(const tap_reader *self)
{
    const tl_block *block = &self->block;
    if (block->type != TL_BLOCK_EVENTS && block->type != TL_BLOCK_SAMPLES)
        return block->type == TL_BLOCK_DEFINITIONS && self->offset < self->defined_until;
    return block->last_time < self->source.from || (block->first_time > self->source.until &&
                                                    !(block->flags & TL_BLOCK_ENDS_DETACHED_SPAN));
}

static bool read_block(tap_reader *self)
{
    do {
        uint8_t header[TL_BLOCK_HEADER_SIZE];
        self->offset = self->next_offset;
        self->is_over = self->offset == self->damaged_at;
        if (self->is_over || !read_exactly(self, header, sizeof header))
            return false;
        if (!tl_block_parse_header(header, &self->block))
            return stop(self, "the file is damaged");
        self->next_offset += sizeof header + self->block.size;
        self->position = self->n_blocks++ * POSITIONS_A_BLOCK;
    } while (self->file_size && can_skip(self) &&
             fseeko(self->file, (off_t)self->next_offset, SEEK_SET) == 0);

    if (self->source.on_progress)
        self->source.on_progress(self->offset, self->file_size);

    uint8_t *payload = tl_buffer_room(&self->payload, self->block.size);
    if (!payload)
        return stop(self, g_strerror(ENOMEM));
    return read_exactly(self, payload, self->block.size) &&
           (tl_block_is_intact(&self->block, payload) || stop(self, "the file is damaged"));
}

static tl_reader payload_of(const tap_reader *self)
{
    return tl_reader_of(self->payload.data, self->block.size);
}

static void *unpack(tap_reader *self, const ProtobufCMessageDescriptor *descriptor)
{
    tl_reader payload = payload_of(self);
    tl_reader column = tl_column_read(&payload, self->zstd, &self->scratch);
    return column.failed ? NULL : tl_message_unpack(descriptor, column.next, column.left);
}

static void *unpack_with_valid_text(tap_reader *self, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = unpack(self, descriptor), *valid = message ? tl_message_copy(message) : NULL;
    tl_message_free(message);
    return valid;
}

static bool put_if(bool is_sound, GPtrArray *list, uint32_t index, const void *message)
{
    if (!is_sound || index > list->len)
        return false;
    tl_catalog_put(list, index, message);
    return true;
}

/* A track may be renamed but not moved, or a second reading would find its events elsewhere. */
static bool is_sound_track(const tl_catalog *catalog, const tl_track *track)
{
    const tl_track *old =
        track->id < catalog->tracks->len ? tl_catalog_track(catalog, track->id) : track;
    return track->process < catalog->processes->len && track->process == old->process &&
           track->is_device == old->is_device && track->device == old->device;
}

static bool add_definitions(tl_catalog *catalog, const Tl__Definitions *new)
{
    bool ok = true;
    for (size_t i = 0; i < new->n_names; i++)
        tl_catalog_append_name(catalog, tl_text_of(new->names[i]));
    for (size_t i = 0; ok && i < new->n_processes; i++)
        ok = put_if(true, catalog->processes, new->processes[i]->id, new->processes[i]);

    const uint32_t n_processes = catalog->processes->len;
    for (size_t i = 0; ok && i < new->n_tracks; i++)
        ok = put_if(is_sound_track(catalog, new->tracks[i]), catalog->tracks, new->tracks[i]->id,
                    new->tracks[i]);
    for (size_t i = 0; ok && i < new->n_counters; i++)
        ok =
            put_if(new->counters[i]->process < n_processes &&isfinite(new->counters[i]->multiplier),
                   catalog->counters, catalog->counters->len, new->counters[i]);
    for (size_t i = 0; ok && i < new->n_facts; i++)
        ok = put_if(new->facts[i]->process < n_processes, catalog->facts, catalog->facts->len,
                    new->facts[i]);
    for (size_t i = 0; ok && i < new->n_notes; i++)
        ok = put_if(new->notes[i]->process < n_processes, catalog->notes, catalog->notes->len,
                    new->notes[i]);
    for (size_t i = 0; ok && i < new->n_devices; i++)
        ok = put_if(new->devices[i]->process < n_processes, catalog->devices, catalog->devices->len,
                    new->devices[i]);
    return ok;
}

static bool take_definitions(tap_reader *self)
{
    Tl__Definitions *definitions = unpack(self, &tl__definitions__descriptor);
    bool ok = definitions && add_definitions(self->source.catalog, definitions);
    tl_message_free(definitions);
    self->defined_until = self->next_offset;
    return ok;
}

/* A track's first block may not be the first in the file, and then tells what was open already. */
static bool take_events(tap_reader *self, tl_batch *ret)
{
    tl_event_decoder *decoder = &self->decoder;
    if (!tl_event_decoder_start(decoder, &self->block, payload_of(self)))
        return false;

    bool *has_read = tl_buffer_element(&self->has_read_track, decoder->track, sizeof *has_read);
    if (has_read && !*has_read) {
        *has_read = true;
        *ret = (tl_batch){decoder->track, (const tl_event *)decoder->opening.data,
                          decoder->opening.size / sizeof(tl_event), .position = self->position};
    }
    self->position += decoder->opening.size / sizeof(tl_event);
    return self->is_decoding = has_read;
}

static bool take_samples(tap_reader *self, tl_batch *ret)
{
    if (!tl_samples_decode(&self->block, payload_of(self), self->zstd,
                           self->source.catalog->counters->len, self->samples))
        return false;
    *ret = (tl_batch){.samples = (tl_sample *)self->samples->data, .n_samples = self->samples->len};
    return true;
}

static bool take_ending(tap_reader *self)
{
    self->is_over = true;
    if (self->source.ending || self->source.damage)
        return true;

    tl_ending *ending = unpack_with_valid_text(self, &tl__ending__descriptor);
    if (!ending || !*ending->damage)
        return (self->source.ending = ending);

    self->source.damage = g_strdup(ending->damage);
    tl_message_free(ending);
    return true;
}

static bool take_block(tap_reader *self, tl_batch *ret)
{
    switch (self->block.type) {
    case TL_BLOCK_DEFINITIONS:
        return take_definitions(self);
    case TL_BLOCK_EVENTS:
        return take_events(self, ret);
    case TL_BLOCK_SAMPLES:
        return take_samples(self, ret);
    case TL_BLOCK_ENDING:
        return take_ending(self);
    default: /* a later tapline's: had it been essential, a feature flag would say so */
        return true;
    }
}

static bool next_batch(tl_source *source, tl_batch *ret)
{
    tap_reader *self = (tap_reader *)source;
    *ret = (tl_batch){0};

    while (ret->n_events + ret->n_samples == 0) {
        if (self->is_over)
            return false;

        bool is_sound = true;
        if (self->is_decoding) {
            size_t count = tl_event_decoder_next(&self->decoder, self->events, BATCH_EVENTS);
            *ret = (tl_batch){self->decoder.track, self->events, count, .position = self->position,
                              &self->block.first_time};
            self->position += count;
            is_sound = !self->decoder.failed;
            self->is_decoding = count > 0 || !is_sound;
        } else if (read_block(self)) {
            is_sound = take_block(self, ret);
        }
        if (!is_sound)
            return stop(self, "the file has a malformed block");
    }
    return true;
}

static void rewind_reader(tl_source *source)
{
    tap_reader *self = (tap_reader *)source;
    tl_buffer_clear(&self->has_read_track);
    self->is_decoding = self->is_over = false;
    self->n_blocks = 1;
    self->offset = self->next_offset = self->first_offset;
    if (fseeko(self->file, (off_t)self->first_offset, SEEK_SET) < 0)
        stop(self, g_strerror(errno));
}

static void free_reader(tl_source *source)
{
    tap_reader *self = (tap_reader *)source;
    fclose(self->file);
    tl_event_decoder_clear(&self->decoder);
    tl_buffer_clear(&self->payload);
    tl_buffer_clear(&self->scratch);
    tl_buffer_clear(&self->has_read_track);
    ZSTD_freeDCtx(self->zstd);
    g_array_unref(self->samples);
    tl_source_clear(source);
    g_free(self);
}

static bool read_start(tap_reader *self, GError **error)
{
    uint8_t signature[TL_TAP_SIGNATURE_SIZE];
    self->next_offset = fread(signature, 1, sizeof signature, self->file);
    const char *problem = ferror(self->file) ? g_strerror(errno)
                                             : tl_tap_check_signature(signature, self->next_offset);
    if (problem)
        return tl_fail(error, "%s", problem);

    if (!read_block(self))
        return tl_fail(error, "%s", self->source.damage);
    self->first_offset = self->next_offset;
    if (self->block.type == TL_BLOCK_HEADER)
        self->source.header = unpack_with_valid_text(self, &tl__header__descriptor);
    return (self->source.header && self->source.header->tick_ps > 0) ||
           tl_fail(error, "its header is malformed");
}

tl_source *tl_tap_open(FILE *file, GError **error)
{
    tap_reader *self = g_new0(tap_reader, 1);
    self->source = (tl_source){.catalog = tl_catalog_new(),
                               .from = INT64_MIN,
                               .until = INT64_MAX,
                               .next = next_batch,
                               .rewind = rewind_reader,
                               .free = free_reader};
    self->file = file;
    self->zstd = self->decoder.zstd = ZSTD_createDCtx();
    self->decoder.catalog = self->source.catalog;
    self->samples = g_array_new(false, false, sizeof(tl_sample));
    if (!self->zstd)
        g_error("out of memory");

    struct stat status;
    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode))
        self->file_size = (uint64_t)status.st_size;
    self->source.can_skip = self->file_size > 0;

    if (read_start(self, error))
        return &self->source;
    free_reader(&self->source);
    return NULL;
}

tl_ending *tl_tap_read_ending(tl_source *source)
{
    tap_reader *self = (tap_reader *)source;
    uint32_t size = 0;

    if (fseeko(self->file, -(off_t)sizeof size, SEEK_END) == 0 &&
        fread(&size, sizeof size, 1, self->file) == 1) {
        self->next_offset = self->file_size - TL_BLOCK_HEADER_SIZE - le32toh(size);
        if (fseeko(self->file, (off_t)self->next_offset, SEEK_SET) == 0 && read_block(self) &&
            self->block.type == TL_BLOCK_ENDING)
            return unpack_with_valid_text(self, &tl__ending__descriptor);
    }
    return NULL;
}
