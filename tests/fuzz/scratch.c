#include "tests/fuzz/scratch.h"

#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

FILE *scratch_new(void)
{
    FILE *scratch = fdopen(memfd_create("scratch", MFD_CLOEXEC), "w+b");
    require(scratch);
    return scratch;
}

tl_source *scratch_open(FILE *scratch)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fileno(scratch));
    g_autoptr(GError) error = NULL;

    require(fflush(scratch) == 0);
    tl_source *source = tl_source_open(path, NULL, &error);
    require(!source != !error);
    return source;
}

tl_source *scratch_open_bytes(const uint8_t *bytes, size_t size)
{
    g_autoptr(FILE) scratch = scratch_new();
    require(fwrite(bytes, 1, size, scratch) == size);
    return scratch_open(scratch);
}
