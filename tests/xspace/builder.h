/* Writes small XSpace files. Lines go to the last plane, and events to the last line:
 *
 *     g_autoptr(xspace) x = xspace_new();
 *     XPLANE(x, "/device:GPU:0", XINT("core_count", 80));
 *     xspace_line(x, 7, "Stream #7", 0);
 *     XEVENT(x, "matmul", 50, 40, XINT("correlation_id", 100), XTEXT("shape", "(half[2])"));
 *     xspace_save(x, "a.xplane.pb");
 */
#pragma once
#include "capture/formats/xspace_schema.h"

#include <glib.h>
#include <stdint.h>

typedef struct xspace xspace;

typedef struct {
    const char *name; /* NULL ends a list */
    unsigned field;
    int64_t integer;
    double real;
    const char *text;
} xstat;

#define XINT(name, value)                                                                          \
    {                                                                                              \
        name, XSTAT_INT, .integer = (value)                                                        \
    }
#define XUINT(name, value)                                                                         \
    {                                                                                              \
        name, XSTAT_UINT, .integer = (int64_t)(value)                                              \
    }
#define XDOUBLE(name, value)                                                                       \
    {                                                                                              \
        name, XSTAT_DOUBLE, .real = (value)                                                        \
    }
#define XTEXT(name, value)                                                                         \
    {                                                                                              \
        name, XSTAT_TEXT, .text = (value)                                                          \
    }
#define XBYTES(name, value)                                                                        \
    {                                                                                              \
        name, XSTAT_BYTES, .text = (value)                                                         \
    }
#define XREF(name, value)                                                                          \
    {                                                                                              \
        name, XSTAT_REF, .text = (value)                                                           \
    }
#define XGZIP(name, value)                                                                         \
    {                                                                                              \
        name, XSTAT_GZIP, .text = (value)                                                          \
    }

#define XSTATS(...) ((const xstat[]){{0}, ##__VA_ARGS__, {0}} + 1)
#define XPLANE(self, name, ...) xspace_plane(self, name, XSTATS(__VA_ARGS__))
#define XEVENT(self, name, start, duration, ...)                                                   \
    xspace_event(self, name, start, duration, XSTATS(__VA_ARGS__))

xspace *xspace_new(void);
void xspace_free(xspace *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xspace, xspace_free)

void xspace_hostname(xspace *self, const char *name);
void xspace_plane(xspace *self, const char *name, const xstat *stats);
void xspace_line(xspace *self, int64_t id, const char *name, int64_t timestamp_ns);
void xspace_event(xspace *self, const char *name, int64_t offset_ps, int64_t duration_ps,
                  const xstat *stats);

/* Stats for all the plane's events of a name. Call it before the first of them. */
void xspace_share_stats(xspace *self, const char *name, const xstat *stats);

/* Either ends the last plane. */
GBytes *xspace_bytes(xspace *self);
void xspace_save(xspace *self, const char *path);
