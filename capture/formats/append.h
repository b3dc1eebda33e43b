/* Numbers and names, appended inline. The text exports write little else, and printf() would
 * take most of their time. */
#pragma once
#include "capture/catalog.h"
#include "common/macros.h"

static inline void tl_append_bytes(GString *out, const char *bytes, size_t size)
{
    if (tl_unlikely(out->allocated_len - out->len <= size)) {
        g_string_append_len(out, bytes, (gssize)size);
        return;
    }
    memcpy(out->str + out->len, bytes, size);
    out->str[out->len += size] = '\0';
}

static inline void tl_append(GString *out, const char *text)
{
    tl_append_bytes(out, text, strlen(text));
}

/* Appends value / 10^decimals, with just so many decimals, of which there are 18 at most. */
static inline void tl_append_fixed(GString *out, int64_t value, int decimals)
{
    char text[24], *end = text + sizeof text, *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

    for (int i = 0; i < decimals; i++, rest /= 10)
        *--at = (char)('0' + rest % 10);
    if (decimals > 0)
        *--at = '.';
    do
        *--at = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (value < 0)
        *--at = '-';
    tl_append_bytes(out, at, (size_t)(end - at));
}

static inline void tl_append_integer(GString *out, int64_t value)
{
    tl_append_fixed(out, value, 0);
}

/* Appends a span's name as `quote` writes it. `known` owns what each name came to. */
static inline void tl_append_name(GString *out, GPtrArray *known, const tl_catalog *catalog,
                                  uint32_t name, void (*quote)(GString *out, const char *text))
{
    if (tl_likely(name < known->len && known->pdata[name])) {
        tl_append(out, known->pdata[name]);
        return;
    }
    size_t mark = out->len;
    quote(out, tl_catalog_span_name(catalog, name));
    g_ptr_array_set_size(known, (int)catalog->names->len);
    known->pdata[name] = g_strdup(out->str + mark);
}
