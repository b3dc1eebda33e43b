#include "capture/formats/export.h"

#include "capture/error.h"

#include <errno.h>

void tl_sink_write(tl_sink *sink, const void *bytes, size_t size)
{
    if (!sink->errnum && size > 0 && fwrite(bytes, 1, size, sink->file) != size)
        sink->errnum = errno;
}

void tl_sink_drain(tl_sink *sink, GString *text)
{
    tl_sink_write(sink, text->str, text->len);
    g_string_truncate(text, 0);
}

bool tl_sink_check(const tl_sink *sink, GError **error)
{
    return !sink->errnum || tl_fail_errno(error, sink->errnum, "cannot write the export");
}

tl_totals tl_walk_into(const tl_sink *sink, tl_source *source, const tl_visitor *visitor)
{
    tl_walker *walker = tl_walker_new(source, visitor);
    while (!sink->errnum && tl_walker_advance(walker))
        continue;

    tl_totals totals = *tl_walker_totals(walker);
    tl_walker_free(walker);
    return totals;
}
