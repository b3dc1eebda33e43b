/* The input is a Chrome or Kineto trace, gzipped or not. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/uses.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(tl_source) source = scratch_open_bytes(bytes, size);
    if (source)
        use_source(source, size);
    return 0;
}
