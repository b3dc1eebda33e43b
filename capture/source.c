#include "capture/source.h"

#include "capture/byte_stream.h"
#include "capture/error.h"
#include "capture/formats/chrome_read.h"
#include "capture/formats/json_tokens.h"
#include "capture/formats/xspace.h"
#include "capture/tap_block.h"
#include "capture/tap_reader.h"
#include "common/reader.h"

static bool has_at(tl_text head, size_t offset, const char *magic)
{
    size_t size = strlen(magic);
    return head.size >= offset + size && memcmp(head.data + offset, magic, size) == 0;
}

/* Its packets are field 1, one after another. */
static bool looks_like_perfetto(tl_text head)
{
    tl_reader in = tl_reader_of(head.data, head.size);
    int n_packets = 0;
    for (; in.left > 0 && !in.failed; n_packets++) {
        if (tl_read_u8(&in) != 0x0A)
            return false;
        tl_read_bytes(&in, tl_read_varint(&in));
    }
    return n_packets > 1 || !in.failed;
}

static const char *describe_other_kind(tl_text head)
{
    static const struct {
        size_t offset;
        const char *magic, *description;
    } kinds[] = {
        {0, "PK\3\4", "a zip archive; unpack it first"},
        {257, "ustar", "a tar archive; unpack it first"},
        {0, "\x1F\x8B", "compressed with gzip twice; unpack it once"},
        {0, "\x28\xB5\x2F\xFD", "compressed with zstd; unpack it first"},
        {0, "\3757zXZ", "compressed with xz; unpack it first"},
        {0, "BZh", "compressed with bzip2; unpack it first"},
        {0, "SQLite format 3", "an SQLite database, not a trace"},
        {0, "\177ELF", "a program, not a trace"},
        {0, "PERFILE2", "a recording by perf, which tapline does not read"},
        {0, "version https://git-lfs", "a Git LFS pointer; fetch the file with git lfs pull"},
        {0, "<", "HTML or XML, not a trace"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (has_at(head, kinds[i].offset, kinds[i].magic))
            return kinds[i].description;

    bool is_wide =
        head.size > 1 && ((!head.data[0] && strchr("[{", head.data[1]) && head.data[1]) ||
                          (!head.data[1] && strchr("[{", head.data[0]) && head.data[0]));
    if (is_wide || has_at(head, 0, "\xFF\xFE") || has_at(head, 0, "\xFE\xFF"))
        return "UTF-16 text; save it as UTF-8";
    if (looks_like_perfetto(head))
        return "a Perfetto protobuf trace; convert it with Perfetto's traceconv json";
    return "not a tapline capture, a Chrome or PyTorch JSON trace, or an XSpace";
}

static tl_source *open_xspace(tl_byte_stream *stream, GError **error)
{
    FILE *file = tl_byte_stream_to_file(stream, error);
    if (!file)
        return NULL;
    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(fileno(file), false, error);
    fclose(file);

    tl_source *source = map ? tl_xspace_import((uint8_t *)g_mapped_file_get_contents(map),
                                               g_mapped_file_get_length(map), error)
                            : NULL;
    const char *problem = tl_byte_stream_problem(stream);
    if (source && problem && !source->damage) {
        g_clear_pointer(&source->ending, tl_message_free);
        source->damage = g_strdup_printf("%s at byte %zu", problem, g_mapped_file_get_length(map));
    }
    return source;
}

static tl_source *open_by_content(tl_byte_stream *stream, GError **error)
{
    tl_text head = tl_byte_stream_head(stream);
    if (head.size == 0) {
        const char *problem = tl_byte_stream_problem(stream);
        tl_fail(error, "%s", problem ? problem : "it is empty");
        return NULL;
    }

    if (memcmp(head.data, TL_TAP_MAGIC, MIN(head.size, TL_TAP_MAGIC_SIZE)) == 0) {
        FILE *file = tl_byte_stream_to_file(stream, error);
        return file ? tl_tap_open(file, error) : NULL;
    }
    if (tl_xspace_sniff((const uint8_t *)head.data, head.size))
        return open_xspace(stream, error);
    if (tl_json_sniff(head))
        return tl_chrome_import(stream, error);

    tl_fail(error, "it is %s", describe_other_kind(head));
    return NULL;
}

tl_source *tl_source_open(const char *path, tl_progress *on_progress, GError **error)
{
    g_autoptr(tl_byte_stream) stream = tl_byte_stream_open(path, on_progress, error);
    if (!stream)
        return NULL;

    tl_source *source = open_by_content(stream, error);
    if (source)
        source->on_progress = on_progress;
    else
        g_prefix_error(error, "cannot read %s: ", path);
    return source;
}

void tl_source_clear(tl_source *source)
{
    tl_message_free(source->header);
    tl_message_free(source->ending);
    tl_catalog_free(source->catalog);
    g_free(source->damage);
}

void tl_source_free(tl_source *source)
{
    source->free(source);
}
