#include "capture/byte_stream.h"

#include "capture/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    HEAD_SIZE = 4096,
    CHUNK_SIZE = 64 << 10,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

/* Not a gzFile: gzread() withholds the whole of a read that meets damage. */
struct tl_byte_stream {
    FILE *file;
    uint64_t file_size, n_read; /* the size is 0 for a pipe */
    tl_progress *on_progress;
    const char *problem;
    bool is_gzip, is_inside_member;
    z_stream zlib; /* its input is what is left of `input`, gzip or not */
    size_t head_size, head_taken;
    char head[HEAD_SIZE];
    uint8_t input[CHUNK_SIZE];
};

static bool has_input(tl_byte_stream *self)
{
    if (self->zlib.avail_in > 0)
        return true;

    self->zlib.next_in = self->input;
    self->zlib.avail_in = (uInt)fread(self->input, 1, CHUNK_SIZE, self->file);
    if (self->zlib.avail_in == 0 && ferror(self->file))
        self->problem = errno == EISDIR ? "it is a folder; name a file in it" : g_strerror(errno);

    self->n_read += self->zlib.avail_in;
    if (self->on_progress)
        self->on_progress(self->n_read, self->file_size);
    return self->zlib.avail_in > 0;
}

static size_t take_input(tl_byte_stream *self, void *bytes, size_t size)
{
    size = has_input(self) ? MIN(size, self->zlib.avail_in) : 0;
    memcpy(bytes, self->zlib.next_in, size);
    self->zlib.next_in += size;
    self->zlib.avail_in -= (uInt)size;
    return size;
}

static size_t unpack(tl_byte_stream *self, void *bytes, size_t size)
{
    z_stream *zlib = &self->zlib;
    zlib->next_out = bytes;
    zlib->avail_out = (uInt)MIN(size, UINT_MAX);

    while (zlib->avail_out > 0 && !self->problem && (has_input(self) || self->is_inside_member)) {
        if (!self->is_inside_member && *zlib->next_in == 0) { /* padding, which gzip allows */
            take_input(self, &(char){0}, 1);
            continue;
        }

        int status = inflate(zlib, Z_NO_FLUSH);
        self->is_inside_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END)
            inflateReset(zlib);
        else if (status != Z_OK && !self->problem)
            self->problem =
                status == Z_BUF_ERROR ? "the gzip data is cut off" : "the gzip data is damaged";
    }
    return (size_t)(zlib->next_out - (uint8_t *)bytes);
}

static size_t read_chunk(tl_byte_stream *self, void *bytes, size_t size)
{
    return self->is_gzip ? unpack(self, bytes, size) : take_input(self, bytes, size);
}

tl_byte_stream *tl_byte_stream_open(const char *path, tl_progress *on_progress, GError **error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        tl_fail_errno(error, errno, "cannot open %s", path);
        return NULL;
    }

    tl_byte_stream *self = g_new0(tl_byte_stream, 1);
    setvbuf(file, NULL, _IONBF, 0); /* or closing it would move the offset of a duplicate */
    self->file = file;
    self->on_progress = on_progress;
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode))
        self->file_size = (uint64_t)status.st_size;

    self->is_gzip = has_input(self) && memcmp(self->input, "\x1F\x8B", 2) == 0;
    if (self->is_gzip && inflateInit2(&self->zlib, GZIP_WINDOW_BITS) != Z_OK)
        g_error("out of memory");
    self->head_size = read_chunk(self, self->head, HEAD_SIZE);
    return self;
}

void tl_byte_stream_free(tl_byte_stream *stream)
{
    if (stream->is_gzip)
        inflateEnd(&stream->zlib);
    fclose(stream->file);
    g_free(stream);
}

tl_text tl_byte_stream_head(const tl_byte_stream *stream)
{
    return (tl_text){stream->head, stream->head_size};
}

size_t tl_byte_stream_read(tl_byte_stream *stream, void *bytes, size_t size)
{
    size_t count = MIN(size, stream->head_size - stream->head_taken);
    memcpy(bytes, stream->head + stream->head_taken, count);
    stream->head_taken += count;
    return count > 0 ? count : read_chunk(stream, bytes, size);
}

const char *tl_byte_stream_problem(const tl_byte_stream *stream)
{
    return stream->problem;
}

bool tl_byte_stream_is_gzip(const tl_byte_stream *stream)
{
    return stream->is_gzip;
}

static bool copy_to(tl_byte_stream *self, FILE *file)
{
    char chunk[CHUNK_SIZE];
    for (size_t size; (size = tl_byte_stream_read(self, chunk, CHUNK_SIZE)) > 0;)
        if (fwrite(chunk, 1, size, file) != size)
            return false;
    return fflush(file) == 0;
}

/* Not tmpfile(), which ignores TMPDIR: a capture can be larger than /tmp. */
static int open_unlinked_file(GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("tapline-XXXXXX", &path, error);
    if (fd >= 0)
        unlink(path);
    return fd;
}

FILE *tl_byte_stream_to_file(tl_byte_stream *stream, GError **error)
{
    bool needs_copy = stream->file_size == 0 || stream->is_gzip;
    int fd =
        needs_copy ? open_unlinked_file(error) : fcntl(fileno(stream->file), F_DUPFD_CLOEXEC, 0);
    if (fd < 0 && needs_copy)
        return NULL;

    FILE *file = fdopen(fd, needs_copy ? "w+b" : "rb");
    if (file && (!needs_copy || copy_to(stream, file)) && fseeko(file, 0, SEEK_SET) == 0)
        return file;

    if (needs_copy)
        tl_fail_errno(error, errno, "cannot copy it to %s", g_get_tmp_dir());
    else
        tl_fail(error, "%s", g_strerror(errno));
    if (file)
        fclose(file);
    return NULL;
}
