/* A group's extent in time, from its markers on the host and on the devices. */
#include "capture/formats/xspace_group.h"
#include "capture/hash.h"

typedef struct {
    bool exists;
    int64_t start, end;
    uint32_t track;
} extent;

typedef struct {
    int64_t id;
    const char *name;
    extent host, stored_device, derived_device; /* the longest marker of each sort */
    extent work;                                /* on `plane`, so far */
    uint32_t plane;
    extent first_on_host;
    bool computes_on_host, computes_on_device;
} group;

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (g_ascii_strncasecmp(name, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

static bool is_named_as_marker(const char *name)
{
    return (g_str_has_prefix(name, "train") || g_str_has_prefix(name, "test") ||
            g_str_has_prefix(name, "TraceContext")) &&
           !strchr(name, '/');
}

static bool is_host_compute(const char *name)
{
    static const char *const others[] = {
        "EagerExecute",    "EagerLocalExecute", "EagerKernelExecute", "FunctionRun",
        "IteratorGetNext", "MemcpyHTo",         "InfeedEnqueue",      NULL};
    return !starts_with_any(name, others);
}

static void keep_longer(extent *longest, extent other)
{
    bool is_longer = other.exists &&
                     (!longest->exists || other.end - other.start > longest->end - longest->start);
    if (is_longer)
        *longest = other;
}

static void add_device_work(group *self, uint32_t plane, extent span)
{
    if (!self->work.exists || self->plane != plane)
        self->work = span;
    self->plane = plane;
    self->work.start = MIN(self->work.start, span.start);
    self->work.end = MAX(self->work.end, span.end);
    keep_longer(&self->derived_device, self->work);
}

static void add_event(group *self, const tl_xspace *space, const tl_xevent *event)
{
    const tl_xline *line = tl_xevent_line(space, event);
    const char *name = tl_xevent_name(space, event);
    const char *step_name = event->step_name
                                ? tl_catalog_name(space->catalog, event->step_name)
                                : tl_arg_text(tl_xevent_stat(space, event, XWORD_STEP_NAME));
    extent span = {true, event->start, event->end, line->track};
    if (event->step_name || !self->name)
        self->name = step_name;

    if (event->kind == TL_KIND_DERIVED) {
        if ((uint32_t)line->id == XSPACE_FIRST_DERIVED_LINE && tl_xevent_is_on_gpu(space, event))
            keep_longer(&self->stored_device, span);
    } else if (tl_is_device_work(event->kind)) {
        add_device_work(self, line->plane, span);
        self->computes_on_device |=
            event->kind != TL_KIND_MEMCPY && g_ascii_strncasecmp(name, "nccl", 4) != 0;
    } else if (!tl_xevent_is_on_gpu(space, event)) {
        if (!self->first_on_host.exists || span.start < self->first_on_host.start)
            self->first_on_host = span;
        if (step_name || is_named_as_marker(name))
            keep_longer(&self->host, span);
        else
            self->computes_on_host |= is_host_compute(name);
    }
}

static extent step_extent(const group *self)
{
    extent device = self->stored_device.exists ? self->stored_device : self->derived_device;
    if (!device.exists ||
        (self->host.exists && self->host.start <= device.start && device.end <= self->host.end))
        return self->host;

    if (self->first_on_host.exists)
        device.track = self->first_on_host.track;
    return device;
}

void tl_xspace_add_steps(const tl_xspace *space, tl_importer *importer)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_id = g_hash_table_new(tl_int64_hash, g_int64_equal);
    bool uses_device = false;

    for (guint i = 0; i < space->events->len; i++) {
        const tl_xevent *event = tl_xspace_event(space, i);
        uses_device |= tl_is_device_work(event->kind);
        if (!event->has_group)
            continue;

        group *found = g_hash_table_lookup(by_id, &event->group);
        if (!found) {
            found = g_new0(group, 1);
            found->id = event->group;
            g_ptr_array_add(groups, found);
            g_hash_table_add(by_id, found);
        }
        add_event(found, space, event);
    }

    for (guint i = 0; i < groups->len; i++) {
        const group *next = groups->pdata[i];
        extent span = step_extent(next);
        if (span.end > span.start &&
            (uses_device ? next->computes_on_device : next->computes_on_host))
            tl_importer_add_step(importer, span.track, next->id,
                                 tl_catalog_intern(space->catalog, tl_text_of(next->name)),
                                 span.start, span.end);
    }
}
