#include "capture/hash.h"

#include <stdint.h>
#include <unistd.h>

static uint64_t secret[2];

__attribute__((constructor)) static void choose_secret(void)
{
    if (getentropy(secret, sizeof secret) < 0)
        g_error("the kernel gives no random bytes");
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ secret[0]) * (word ^ secret[1]);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

guint tl_hash(const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    uint64_t hash = size, word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | *next++;
    return (guint)mix(hash, word);
}

guint tl_int64_hash(const void *key)
{
    return tl_hash(key, sizeof(int64_t));
}

guint tl_direct_hash(const void *key)
{
    return tl_hash(&key, sizeof key);
}

guint tl_str_hash(const void *key)
{
    return tl_hash(key, strlen(key));
}

guint tl_bytes_hash(const void *key)
{
    return tl_hash(g_bytes_get_data((GBytes *)key, NULL), g_bytes_get_size((GBytes *)key));
}
