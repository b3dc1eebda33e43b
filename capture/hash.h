/* Hashes for tables whose keys come from outside. GLib's own are easy to make collide, and then a
 * table takes quadratic time. These have a secret, which is new in each process, so nothing may
 * depend on a table's order. */
#pragma once
#include <glib.h>

guint tl_hash(const void *bytes, size_t size);

/* In place of g_int64_hash(), g_direct_hash(), g_str_hash() and g_bytes_hash(). */
guint tl_int64_hash(const void *key);
guint tl_direct_hash(const void *key);
guint tl_str_hash(const void *key);
guint tl_bytes_hash(const void *key);
