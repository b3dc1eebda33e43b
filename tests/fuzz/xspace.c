/* The input is an .xplane.pb file. */
#include "capture/formats/xspace.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/uses.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(tl_source) source = tl_xspace_import(bytes, size, NULL);
    if (source)
        use_source(source, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    return mutate_input(mutate_protobuf, bytes, size, max_size, seed);
}
