#include "capture/formats/viewer.h"

#include "capture/hash.h"

#include <inttypes.h>

typedef struct {
    int64_t busy_until;
    uint64_t id;
} lane;

const char *tl_span_category(const tl_catalog *catalog, const tl_span *span)
{
    if (span->n_args == 0)
        return NULL;
    return tl_arg_text(tl_find_arg(catalog, span->args, span->n_args, TL_ARG_CATEGORY));
}

char *tl_track_title(const tl_track *track)
{
    if (!track->is_device || g_str_has_prefix(track->name, "GPU "))
        return g_strdup(track->name);
    return *track->name ? g_strdup_printf("GPU %d %s", track->device, track->name)
                        : g_strdup_printf("GPU %d stream %" PRId64, track->device, track->tid);
}

GHashTable *tl_claims_new(void)
{
    return g_hash_table_new_full(tl_int64_hash, g_int64_equal, g_free, NULL);
}

bool tl_claim(GHashTable *claims, int32_t pid, int64_t tid)
{
    uint64_t key = (uint64_t)pid << 32 | (uint32_t)tid;
    bool fits = tid == -1 ? pid > 0 : tid > 0 && tid <= INT32_MAX;
    return fits && g_hash_table_add(claims, g_memdup2(&key, sizeof key));
}

static int compare_lanes(const void *a, const void *b, void *unused)
{
    (void)unused;
    return TL_ORDER(((const lane *)a)->busy_until, ((const lane *)b)->busy_until);
}

void tl_lanes_clear(tl_lanes **lanes)
{
    g_clear_pointer(lanes, g_sequence_free);
}

uint64_t *tl_lanes_take(tl_lanes **lanes, const tl_span *span)
{
    if (!*lanes)
        *lanes = g_sequence_new(g_free);

    /* Of those that are free, the one that was busy last: the others may suit a longer span. */
    GSequenceIter *at = g_sequence_search(*lanes, &(lane){span->start}, compare_lanes, NULL);
    at = g_sequence_iter_is_begin(at) ? g_sequence_prepend(*lanes, g_new0(lane, 1))
                                      : g_sequence_iter_prev(at);

    lane *taken = g_sequence_get(at);
    taken->busy_until = span->fate == TL_FATE_OPEN ? INT64_MAX : span->end;
    g_sequence_sort_changed(at, compare_lanes, NULL);
    return &taken->id;
}
