#include "common/text.h"

#include <endian.h>

tl_text tl_text_shorten(const char *string, size_t limit)
{
    if (!string)
        return tl_text_of(NULL);

    size_t size = strnlen(string, limit);
    for (int back = 0; back < 3 && size > 0 && (string[size] & 0xC0) == 0x80; back++)
        size--;
    return (tl_text){string, size};
}

uint64_t tl_text_hash(tl_text text)
{
    const uint64_t factor = 0xC6A4A7935BD1E995;
    const uint8_t *bytes = (const uint8_t *)text.data;
    uint64_t hash = 0xC70F6907 ^ (text.size * factor);
    size_t left = text.size;

    for (; left >= 8; bytes += 8, left -= 8) {
        uint64_t group;
        memcpy(&group, bytes, sizeof group);
        group = le64toh(group) * factor;
        hash = (hash ^ (group ^ group >> 47) * factor) * factor;
    }
    if (left > 0) {
        while (left-- > 0)
            hash ^= (uint64_t)bytes[left] << 8 * left;
        hash *= factor;
    }
    hash = (hash ^ hash >> 47) * factor;
    return hash ^ hash >> 47;
}
