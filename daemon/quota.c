#include "daemon/quota.h"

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

const char *quota_name(store_space space)
{
    return quotas[space].name;
}

uint64_t quota_of(store_space space)
{
    return quotas[space].bytes;
}

void quota_set(store_space space, uint64_t bytes)
{
    quotas[space].bytes = bytes;
}

uint64_t quota_used(store_space space, uid_t owner)
{
    return space == SPACE_KEPT ? parts_size(owner) : store_usage(space, owner);
}

uint64_t quota_left(store_space space, uid_t owner)
{
    uint64_t used = quota_used(space, owner);
    return quota_of(space) - MIN(used, quota_of(space));
}

char *quota_complaint(store_space space)
{
    return g_strdup_printf("the store's quota for %s, %s, is used up%s", quotas[space].what,
                           size_text(quota_of(space)).text, quotas[space].cure);
}

void quota_trim_snapshots(uid_t owner)
{
    g_autoptr(GPtrArray) saved = store_list_automatic(owner);
    uint64_t used = 0;

    for (guint i = saved->len, n_newer = 0; i-- > 0; n_newer++) {
        const Ctl__Capture *capture = saved->pdata[i];
        used += capture->size;
        if (n_newer > 0 && (used > quota_of(SPACE_SNAPSHOTS) || n_newer >= MAX_SNAPSHOTS) &&
            store_remove(capture, NULL))
            log_line("removed %s, to make room for newer snapshots", capture->path);
    }
}
