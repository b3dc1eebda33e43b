#include "daemon/snapshot.h"

#include "capture/chain.h"
#include "capture/error.h"
#include "capture/tail.h"
#include "daemon/log.h"
#include "daemon/space.h"

#include <uv.h>

#define RECOVERED "recovered after the daemon was killed; its last moments are missing"

typedef struct {
    GPtrArray *parts;
    int64_t from;
    char *note;
} excerpt;

/* Between its start and its end, only the worker touches it. */
struct snapshot {
    uv_work_t work;
    uint64_t number;
    GArray *excerpts;
    tl_ending *ending;
    bool is_recovered;

    store_space space;
    uid_t owner;
    char *title;
    store_file *file; /* NULL until its turn, or if it could not be made */
    tl_header header;
    uint64_t limit;
    char *complaint;
    GError *error;
    Ctl__Capture capture;

    snapshot_callback *done;
    void *context;
};

static GQueue pending;
static uint64_t next_number;

static void clear_excerpt(void *pointer)
{
    excerpt *self = pointer;
    g_ptr_array_unref(self->parts);
    g_free(self->note);
}

snapshot *snapshot_new(const char *reason, const tl_incident *incident)
{
    tl_ending ending = TL__ENDING__INIT;
    ending.reason = (char *)reason;
    ending.incident = (tl_incident *)incident;

    snapshot *self = g_new(snapshot, 1);
    *self = (snapshot){.excerpts = g_array_new(false, false, sizeof(excerpt)),
                       .ending = tl_message_copy(&ending),
                       .capture = CTL__CAPTURE__INIT};
    g_array_set_clear_func(self->excerpts, clear_excerpt);
    return self;
}

void snapshot_add(snapshot *self, const GPtrArray *parts, int64_t from, const char *note)
{
    excerpt added = {g_ptr_array_new_with_free_func(part_unref), from, g_strdup(note)};
    for (guint i = 0; i < parts->len; i++) {
        part *each = parts->pdata[i];
        if (each->end_time == 0 || each->end_time >= from || i + 1 == parts->len)
            g_ptr_array_add(added.parts, part_ref(each));
    }

    if (parts->len > 0)
        g_array_append_val(self->excerpts, added);
    else
        clear_excerpt(&added);
}

static void keep_first_text(char **first, const char *text)
{
    if (!*first)
        *first = g_strdup(text);
}

static void mark_as_last_seen(tl_catalog *catalog)
{
    tl_process seen = *tl_catalog_process(catalog, 0);
    if (!*seen.fate && seen.end_time == 0)
        seen.fate = "was last seen when the daemon was killed";
    tl_catalog_put(catalog->processes, 0, &seen);
}

/* Returns when its process was last observed. */
static int64_t write_excerpt(const snapshot *self, const excerpt *of, tl_tap_writer *writer,
                             char **damage)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (guint i = 0; i < of->parts->len; i++)
        g_ptr_array_add(paths, ((part *)of->parts->pdata[i])->path);
    g_ptr_array_add(paths, NULL);

    g_autoptr(GError) error = NULL;
    g_autoptr(tl_source) chain = tl_chain_open((const char *const *)paths->pdata, &error);
    if (!chain) {
        keep_first_text(damage, error->message);
        return 0;
    }

    const part *last = of->parts->pdata[of->parts->len - 1];
    tl_tap_input *input = tl_tap_input_new(writer, chain->catalog);
    int64_t end = tl_copy_tail(chain, of->from, input);
    end = MAX(end, last->end_time ? last->end_time : last->header->start_time);

    keep_first_text(damage, self->is_recovered ? RECOVERED : chain->damage);
    if (chain->catalog->processes->len > 0 && self->is_recovered)
        mark_as_last_seen(chain->catalog);
    if (chain->catalog->processes->len > 0 && of->note)
        tl_tap_input_note(input, 0, of->note);
    tl_tap_input_close(input, end);
    return end;
}

static void write_all(uv_work_t *work)
{
    snapshot *self = (snapshot *)work;
    if (!self->file)
        return;

    g_autoptr(tl_tap_writer) writer = tl_tap_writer_new(self->file->fd, &self->header);
    g_autofree char *damage = NULL;
    tl_ending ending = *self->ending;
    ending.end_time = self->header.start_time;
    tl_tap_writer_limit(writer, self->limit, self->complaint);

    for (guint i = 0; i < self->excerpts->len; i++) {
        int64_t end =
            write_excerpt(self, &g_array_index(self->excerpts, excerpt, i), writer, &damage);
        ending.end_time = MAX(ending.end_time, end);
    }
    if (self->excerpts->len == 0)
        damage = g_strdup("nothing could be kept; the daemon's log tells why");

    ending.damage = damage;
    if (tl_tap_writer_finish(writer, &ending, &self->error) && damage)
        tl_fail(&self->error, "%s", damage);
    self->capture.duration_ns = ending.end_time - self->header.start_time;
    self->capture.size = tl_tap_writer_size(writer);
    self->capture.lost_events = tl_tap_writer_lost_events(writer);
}

static void begin_first_of(uid_t owner);

static void conclude(uv_work_t *work, int unused)
{
    snapshot *self = (snapshot *)work;
    Ctl__Capture *capture = &self->capture;
    g_autofree char *path = g_strdup(self->file ? self->file->path : "");
    (void)unused;

    capture->path = path;
    capture->pid = self->header.pid;
    capture->start_wall_ns = self->header.start_wall_ns;
    capture->is_automatic = self->header.is_automatic;
    capture->complete = !self->error;
    capture->reason = self->error ? self->error->message : self->ending->reason;
    if (*path || self->error)
        log_line("%s %s: %s", self->file ? "saved" : "could not save", *path ? path : "a snapshot",
                 capture->reason);

    g_clear_pointer(&self->file, store_file_unref);
    g_array_unref(self->excerpts);
    g_queue_remove(&pending, self);
    if (capture->is_automatic)
        space_trim_snapshots(self->owner);
    begin_first_of(self->owner);
    if (self->done)
        self->done(self->context, capture);

    tl_message_free(self->ending);
    g_clear_error(&self->error);
    g_free(self->complaint);
    g_free(self->title);
    g_free(self);
}

/* It starts where its earliest excerpt does. */
static tl_header header_of(const snapshot *self)
{
    tl_header header = store_header(self->owner, 0);
    header.is_snapshot = true;
    header.is_automatic = self->space == SPACE_SNAPSHOTS;

    for (guint i = 0; i < self->excerpts->len; i++) {
        const excerpt *each = &g_array_index(self->excerpts, excerpt, i);
        const tl_header *first = ((part *)each->parts->pdata[0])->header;
        int64_t start = MAX(each->from, first->start_time);
        if (i == 0)
            header.pid = self->ending->incident ? self->ending->incident->pid : first->pid;
        if (i == 0 || start < header.start_time) {
            header.start_time = start;
            header.start_wall_ns = first->start_wall_ns + (start - first->start_time);
        }
    }
    return header;
}

static snapshot *first_of(uid_t owner)
{
    for (const GList *link = pending.head; link; link = link->next)
        if (((snapshot *)link->data)->owner == owner)
            return link->data;
    return NULL;
}

/* One at a time for each user, so that none can take all the workers or pass a quota. */
static void begin_first_of(uid_t owner)
{
    snapshot *self = first_of(owner);
    if (!self)
        return;

    if (!self->file)
        self->file = store_create(self->space, owner, self->title, &self->error);
    self->header = header_of(self);
    self->limit = self->space == SPACE_SNAPSHOTS ? space_quota(self->space) /* by making room */
                                                 : space_left(self->space, owner);
    self->complaint = space_complaint(self->space);
    uv_queue_work(uv_default_loop(), &self->work, write_all, conclude);
}

void snapshot_store(snapshot *self, store_space space, uid_t owner, const char *title,
                    snapshot_callback *done, void *context)
{
    self->space = space;
    self->owner = owner;
    self->title = g_strdup(title);
    self->done = done;
    self->context = context;
    self->number = next_number++;
    g_queue_push_tail(&pending, self);
    if (first_of(owner) == self)
        begin_first_of(owner);
}

void snapshot_write(snapshot *self, store_file *file, snapshot_callback *done, void *context)
{
    self->file = store_file_ref(file);
    snapshot_store(self, file->space, file->owner, NULL, done, context);
}

void snapshots_recover(void)
{
    g_autoptr(GPtrArray) pasts = parts_recover();
    for (guint i = 0; i < pasts->len; i++) {
        const GPtrArray *parts = pasts->pdata[i];
        const tl_header *first = ((part *)parts->pdata[0])->header;
        g_autofree char *title = g_strdup_printf("recovered-%d", first->pid);

        snapshot *self = snapshot_new(RECOVERED, NULL);
        self->is_recovered = true;
        snapshot_add(self, parts, INT64_MIN, NULL);
        snapshot_store(self, SPACE_SNAPSHOTS, first->owner, title, NULL, NULL);
    }
}

uint64_t snapshots_next_number(void)
{
    return next_number;
}

bool snapshots_are_stored(const identity *caller, uint64_t below)
{
    for (const GList *link = pending.head; link; link = link->next) {
        const snapshot *each = link->data;
        if (each->number < below && each->space != SPACE_BACKLOG && may_access(caller, each->owner))
            return false;
    }
    return true;
}

bool snapshots_are_done(void)
{
    return pending.length == 0;
}
