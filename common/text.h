/* Text that is borrowed from somewhere else and need not end in a NUL. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} tl_text;

/* NULL counts as empty. */
static inline tl_text tl_text_of(const char *string)
{
    return string ? (tl_text){string, strlen(string)} : (tl_text){"", 0};
}

static inline bool tl_text_equal(tl_text a, tl_text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* At most `limit` bytes of `string`, never ending inside a UTF-8 character. */
tl_text tl_text_shorten(const char *string, size_t limit);

/* MurmurHash64A, seeded as libstdc++ seeds it: Arm NN derives its static GUIDs from that. */
uint64_t tl_text_hash(tl_text text);
