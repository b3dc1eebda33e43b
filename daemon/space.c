#include "daemon/space.h"

#include "capture/units.h"
#include "daemon/log.h"
#include "daemon/part.h"

#define GB UINT64_C(1000000000)

enum {
    MAX_SNAPSHOTS = 2000
};

static struct {
    const char *name, *what, *cure;
    uint64_t bytes;
} quotas[SPACE_COUNT] = {
    [SPACE_CAPTURES] = {"captures", "your captures", "; tapline rm makes room", 20 * GB},
    [SPACE_SNAPSHOTS] = {"snapshots", "automatic snapshots", "", 2 * GB},
    [SPACE_KEPT] = {"kept", "kept pasts", "", 2 * GB},
    [SPACE_BACKLOG] = {"backlog", "what commands have not yet taken", "", 4 * GB},
};

const char *space_name(store_space space)
{
    return quotas[space].name;
}

uint64_t space_quota(store_space space)
{
    return quotas[space].bytes;
}

void space_set_quota(store_space space, uint64_t bytes)
{
    quotas[space].bytes = bytes;
}

uint64_t space_used(store_space space, uid_t owner)
{
    return space == SPACE_KEPT ? parts_size(owner) : store_usage(space, owner);
}

uint64_t space_left(store_space space, uid_t owner)
{
    uint64_t used = space_used(space, owner);
    return space_quota(space) - MIN(used, space_quota(space));
}

char *space_complaint(store_space space)
{
    return g_strdup_printf("the store's quota for %s, %s, is used up%s", quotas[space].what,
                           size_text(space_quota(space)).text, quotas[space].cure);
}

void space_trim_snapshots(uid_t owner)
{
    g_autoptr(GPtrArray) saved = store_list_automatic(owner);
    uint64_t used = 0;

    for (guint i = saved->len, n_newer = 0; i-- > 0; n_newer++) {
        const Ctl__Capture *capture = saved->pdata[i];
        used += capture->size;
        if (n_newer > 0 && (used > space_quota(SPACE_SNAPSHOTS) || n_newer >= MAX_SNAPSHOTS) &&
            store_remove(capture, NULL))
            log_line("removed %s, to make room for newer snapshots", capture->path);
    }
}
