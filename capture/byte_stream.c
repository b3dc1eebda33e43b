#include "capture/byte_stream.h"

#include "capture/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    HEAD_SIZE = 4096,
    CHUNK_SIZE = 64 << 10, /* zlib withholds the whole of a read that meets corrupt data */
};

struct tl_byte_stream {
    gzFile file;
    int fd;             /* which `file` owns */
    uint64_t file_size; /* 0 for a pipe */
    uint64_t n_unpacked;
    tl_progress *on_progress;
    const char *problem;
    size_t head_size, head_taken;
    char head[HEAD_SIZE];
};

static size_t read_chunk(tl_byte_stream *self, void *bytes, size_t size)
{
    int count = gzread(self->file, bytes, (unsigned)MIN(size, CHUNK_SIZE)), status;
    if (count <= 0) {
        gzerror(self->file, &status);
        if (status != Z_OK && !self->problem)
            self->problem = status == Z_ERRNO       ? g_strerror(errno)
                            : status == Z_BUF_ERROR ? "the gzip data is cut off"
                                                    : "the gzip data is damaged";
        return 0;
    }

    self->n_unpacked += (uint64_t)count;
    if (self->on_progress)
        self->on_progress(self->file_size ? (uint64_t)gzoffset(self->file) : self->n_unpacked,
                          self->file_size);
    return (size_t)count;
}

tl_byte_stream *tl_byte_stream_open(const char *path, tl_progress *on_progress, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        tl_fail_errno(error, errno, "cannot open %s", path);
        return NULL;
    }

    tl_byte_stream *self = g_new(tl_byte_stream, 1);
    *self = (tl_byte_stream){gzdopen(fd, "rb"), fd, .on_progress = on_progress};
    if (!self->file)
        g_error("out of memory");

    struct stat status = {0};
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        self->file_size = (uint64_t)status.st_size;
    if (S_ISDIR(status.st_mode))
        self->problem = "it is a folder; name a file in it";
    else
        self->head_size = read_chunk(self, self->head, HEAD_SIZE);
    return self;
}

void tl_byte_stream_free(tl_byte_stream *stream)
{
    gzclose(stream->file);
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
    return !gzdirect(stream->file);
}

static bool copy_to(tl_byte_stream *self, FILE *file)
{
    g_autofree char *chunk = g_malloc(CHUNK_SIZE);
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
    bool needs_copy = stream->file_size == 0 || tl_byte_stream_is_gzip(stream);
    int fd = needs_copy ? open_unlinked_file(error) : fcntl(stream->fd, F_DUPFD_CLOEXEC, 0);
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
