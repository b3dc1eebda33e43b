#include "capture/formats/xspace_spool.h"

#include "capture/error.h"
#include "common/buffer.h"
#include "common/reader.h"

#include <errno.h>
#include <unistd.h>

enum {
    RUN_BYTES = 4 << 20, /* of entries and their bytes, held before they are sorted */
    READ_BYTES = 8 << 10,
    MAX_HEADING = 5 * TL_VARINT_MAX,
};

typedef struct {
    tl_xplace place;
    uint32_t offset, size; /* in a buffer */
} entry;

typedef struct {
    off_t next, end; /* what is still in the file */
    tl_buffer window;
    entry first;
} run;

struct tl_xspool {
    FILE *file;
    GArray *entries;
    tl_buffer bytes;
    GQueue runs; /* once sealed, by their first entries */
};

static bool fail_to_spool(GError **error)
{
    return tl_fail_errno(error, errno, "cannot use a temporary file in %s (TMPDIR)",
                         g_get_tmp_dir());
}

tl_xspool *tl_xspool_new(GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "tapline-XXXXXX", NULL);
    int fd = g_mkstemp(path);
    FILE *file = fd >= 0 && unlink(path) == 0 ? fdopen(fd, "w+") : NULL;
    if (!file) {
        fail_to_spool(error);
        return NULL;
    }

    tl_xspool *self = g_new(tl_xspool, 1);
    *self = (tl_xspool){file, g_array_new(false, false, sizeof(entry))};
    return self;
}

static void free_run(void *pointer)
{
    tl_buffer_clear(&((run *)pointer)->window);
    g_free(pointer);
}

void tl_xspool_free(tl_xspool *spool)
{
    fclose(spool->file);
    g_array_unref(spool->entries);
    tl_buffer_clear(&spool->bytes);
    g_queue_clear_full(&spool->runs, free_run);
    g_free(spool);
}

static int compare_entries(const void *left, const void *right)
{
    const tl_xplace *a = &((const entry *)left)->place, *b = &((const entry *)right)->place;
    if (a->line != b->line)
        return TL_ORDER(a->line, b->line);
    if (a->start != b->start)
        return TL_ORDER(a->start, b->start);
    return a->duration != b->duration ? TL_ORDER(b->duration, a->duration)
                                      : TL_ORDER(a->depth, b->depth);
}

static int compare_runs(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    return compare_entries(&((const run *)left)->first, &((const run *)right)->first);
}

static bool write_run(tl_xspool *self, GError **error)
{
    tl_auto_buffer out = {0};
    g_array_sort(self->entries, compare_entries);
    for (guint i = 0; i < self->entries->len && !self->bytes.failed; i++) {
        const entry *next = &g_array_index(self->entries, entry, i);
        tl_put_varint(&out, next->place.line);
        tl_put_varint(&out, next->place.start);
        tl_put_varint(&out, next->place.duration);
        tl_put_varint(&out, next->place.depth);
        tl_put_varint(&out, next->size);
        tl_put_bytes(&out, self->bytes.data + next->offset, next->size);
    }
    if (out.failed || self->bytes.failed)
        g_error("out of memory");
    g_array_set_size(self->entries, 0);
    self->bytes.size = 0;

    run *added = g_new0(run, 1);
    added->next = ftello(self->file);
    added->end = added->next + (off_t)out.size;
    g_queue_push_tail(&self->runs, added);
    return (fwrite(out.data, 1, out.size, self->file) == out.size && fflush(self->file) == 0) ||
           fail_to_spool(error);
}

bool tl_xspool_add(tl_xspool *spool, tl_xplace place, const uint8_t *bytes, size_t size,
                   GError **error)
{
    entry added = {place, (uint32_t)spool->bytes.size, (uint32_t)size};
    g_array_append_val(spool->entries, added);
    tl_put_bytes(&spool->bytes, bytes, size);
    return spool->bytes.size + spool->entries->len * sizeof(entry) < RUN_BYTES ||
           write_run(spool, error);
}

/* Makes the window hold `size` bytes from `first.offset` on, or all that the run has left. */
static bool fill_window(const tl_xspool *self, run *from, size_t size, GError **error)
{
    if (from->window.size - from->first.offset >= size || from->next == from->end)
        return true;

    if (from->first.offset > 0)
        tl_buffer_consume(&from->window, from->first.offset);
    from->first.offset = 0;

    size_t wanted = MIN(MAX(size, READ_BYTES), (size_t)(from->end - from->next));
    uint8_t *room = tl_buffer_room(&from->window, wanted);
    if (!room || pread(fileno(self->file), room, wanted, from->next) != (ssize_t)wanted)
        return fail_to_spool(error);
    from->window.size += wanted;
    from->next += (off_t)wanted;
    return true;
}

/* Moves the run at the head of the queue on to its next entry, and to its new place. */
static bool advance(tl_xspool *self, GQueue *queue, GError **error)
{
    run *from = g_queue_peek_head(queue);
    entry *first = &from->first;
    first->offset += first->size;
    if (first->offset == from->window.size && from->next == from->end) {
        free_run(g_queue_pop_head(queue));
        return true;
    }
    if (!fill_window(self, from, MAX_HEADING, error))
        return false;

    tl_reader in = tl_reader_at(tl_reader_of(from->window.data, from->window.size), first->offset);
    first->place.line = tl_read_varint(&in);
    first->place.start = tl_read_varint(&in);
    first->place.duration = tl_read_varint(&in);
    first->place.depth = (uint32_t)tl_read_varint(&in);
    first->size = (uint32_t)tl_read_varint(&in);
    first->offset = (uint32_t)(in.next - from->window.data);

    /* Runs hardly overlap in time, so one that is at the head mostly stays there. */
    const GList *second = queue->head->next;
    if (queue != &self->runs || (second && compare_runs(from, second->data, NULL) > 0))
        g_queue_insert_sorted(&self->runs, g_queue_pop_head(queue), compare_runs, NULL);
    return fill_window(self, from, first->size, error);
}

bool tl_xspool_seal(tl_xspool *spool, GError **error)
{
    bool is_sound = spool->entries->len == 0 || write_run(spool, error);
    GQueue unread = spool->runs;
    g_queue_init(&spool->runs);
    while (is_sound && unread.length > 0)
        is_sound = advance(spool, &unread, error);
    g_queue_clear_full(&unread, free_run);
    return is_sound;
}

bool tl_xspool_copy_line(tl_xspool *spool, uint64_t line, FILE *out, GError **error)
{
    for (const run *from;
         (from = g_queue_peek_head(&spool->runs)) && from->first.place.line == line;) {
        fwrite_unlocked(from->window.data + from->first.offset, 1, from->first.size, out);
        if (!advance(spool, &spool->runs, error))
            return false;
    }
    return true;
}
