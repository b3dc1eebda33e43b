#include "capture/plain_spans.h"

#include "common/macros.h"

#include <string.h>

size_t tl_pair_plain_spans(const tl_event *events, size_t count, tl_plain_run *ret)
{
    size_t depth = 0, n_spans = 0, taken = 0;
    memset(&ret->open[0], 0, sizeof ret->open[0]);

    for (count = TL_MIN(count, TL_PLAIN_EVENTS); taken < count; taken++) {
        const tl_event event = events[taken];
        const size_t is_begin = event.type, next_depth = depth + 2 * is_begin - 1;
        if ((is_begin / 2 | event.kind) || next_depth > TL_PLAIN_DEPTH)
            break;

        /* Each event is taken as both. A begin's span is overwritten by the next, and an end's
         * frame lies above the top. */
        const uint64_t duration = (uint64_t)event.time - (uint64_t)ret->open[depth].start;
        ret->spans[n_spans].duration = (int64_t)duration;
        ret->spans[n_spans].self = (int64_t)(duration - ret->open[depth].sum);
        ret->spans[n_spans].name = ret->open[depth].name;
        n_spans += 1 - is_begin;

        ret->open[depth + 1].start = event.time;
        ret->open[depth + 1].sum = 0;
        ret->open[depth + 1].name = event.name;
        ret->open[depth + 1].event = (uint32_t)taken;
        ret->open[next_depth].sum += duration & (is_begin - 1);
        depth = next_depth;
    }

    ret->n_spans = n_spans;
    ret->depth = depth;
    return taken;
}
