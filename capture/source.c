#include "capture/source.h"

#include "capture/error.h"
#include "capture/formats/xspace.h"
#include "capture/tap_reader.h"

#include <errno.h>

tl_source *tl_source_open(const char *path, GError **error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        tl_fail_errno(error, errno, "cannot open %s", path);
        return NULL;
    }

    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(fileno(file), false, NULL);
    const uint8_t *bytes = map ? (uint8_t *)g_mapped_file_get_contents(map) : NULL;
    if (bytes && tl_xspace_sniff(bytes, g_mapped_file_get_length(map))) {
        fclose(file);
        return tl_xspace_import(bytes, g_mapped_file_get_length(map), error);
    }

    tl_source *source = tl_tap_open(file, error);
    if (!source)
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
