#include "daemon/past.h"

#include "capture/preface.h"
#include "capture/step_marker.h"
#include "daemon/log.h"
#include "daemon/space.h"

#include <unistd.h>

#define SLACK (2 * TL_SECOND) /* for a trigger that saves a moment later */
#define SHORTEST_PART TL_SECOND
#define LONGEST_PART (60 * TL_SECOND)

enum {
    MAX_ENDED = 1024, /* for a user */
    PARTS_IN_A_RING = 4,
    SMALLEST_PART_SIZE = 16 << 10,
    LARGEST_PART_SIZE = 16 << 20,
};

struct past {
    subscription subscription;
    past_subject subject;
    uint64_t number, n_parts_begun;
    Ctl__Start *what;
    GArray *durations; /* of its holders */

    GPtrArray *parts;    /* finished */
    int64_t whole_since; /* what is earlier was dropped before its time */
    const char *why_dropped;
    int64_t start_time;
    int64_t end_time; /* of its process, or 0 */
    bool has_given_way;

    tl_step_marker *marker; /* if spans are to be the steps */
    tl_walker *walker;      /* knows what is open */
    part *current;          /* NULL while the store refuses */
    int fd;
    tl_tap_writer *writer;
    tl_tap_input *input;
    bool has_events, has_unflushed;
    bool has_gap, has_complained; /* since a part could not be written */
    int64_t next_look;
};

static GPtrArray *pasts;

const GPtrArray *pasts_all(void)
{
    if (!pasts)
        pasts = g_ptr_array_new();
    return pasts;
}

const past_subject *past_subject_of(const past *self)
{
    return &self->subject;
}

process *past_process(const past *self)
{
    return self->end_time ? NULL : self->subscription.process;
}

int64_t past_duration(const past *self)
{
    int64_t longest = 0;
    for (guint i = 0; i < self->durations->len; i++)
        longest = MAX(longest, g_array_index(self->durations, int64_t, i));
    return longest;
}

bool past_ended_before(const past *self, int64_t time)
{
    return self->end_time && self->end_time < time;
}

bool past_has_expired(const past *self, int64_t now)
{
    return self->has_given_way || past_ended_before(self, now - past_duration(self) - SLACK);
}

char *past_title(const past *self)
{
    return g_strdup_printf("%s-%d", self->subject.name, self->subject.pid);
}

static void drop_early(past *self, guint count, const char *why)
{
    if (count > 0)
        self->whole_since = ((part *)self->parts->pdata[count - 1])->end_time;
    g_ptr_array_remove_range(self->parts, 0, count);
    self->why_dropped = why;
}

static void complain(past *self, const GError *error)
{
    if (!self->has_complained)
        log_line("cannot keep the past of process %d: %s", self->subject.pid, error->message);
    self->has_complained = true;
}

/* Parts must follow each other without a gap, so after one that failed the ring starts anew. */
static void begin_part(past *self, const tl_catalog *catalog)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(tl_preface) preface = tl_preface_new(self->walker, TL_ALL_TRACKS, NULL);
    tl_header header = store_header(self->subject.uid, self->subject.pid);
    header.preface_events = tl_preface_count(preface);

    bool follows_gap = self->has_gap;
    self->current = part_create(self->number, self->n_parts_begun++, &header, &self->fd, &error);
    self->has_gap = !self->current;
    if (!self->current) {
        complain(self, error);
        return;
    }
    if (follows_gap) {
        drop_early(self, self->parts->len, "the store could not be written to");
        self->whole_since = header.start_time;
    }

    self->writer = tl_tap_writer_new(self->fd, &header);
    self->input = tl_tap_input_new(self->writer, catalog);
    tl_preface_write(preface, self->input);
    tl_tap_writer_flush(self->writer, NULL);
    self->has_events = self->has_unflushed = false;
}

static void end_part(past *self)
{
    if (!self->current)
        return;

    g_autoptr(GError) error = NULL;
    tl_ending ending = TL__ENDING__INIT;
    ending.end_time = self->current->end_time = tl_now();
    tl_tap_input_close(g_steal_pointer(&self->input), self->end_time);
    self->has_gap = !tl_tap_writer_finish(self->writer, &ending, &error);
    if (error)
        complain(self, error);

    part_set_size(self->current, tl_tap_writer_size(self->writer));
    g_ptr_array_add(self->parts, g_steal_pointer(&self->current));
    g_clear_pointer(&self->writer, tl_tap_writer_free);
    close(self->fd);
}

static void turn_over(past *self)
{
    end_part(self);
    begin_part(self, self->subscription.process->catalog);
}

static uint64_t fair_share(const past *self)
{
    uint64_t n_sharing = 0;
    for (guint i = 0; i < pasts->len; i++)
        n_sharing += ((past *)pasts->pdata[i])->subject.uid == self->subject.uid;
    return space_quota(SPACE_KEPT) / MAX(n_sharing, 1);
}

static uint64_t size_of(const past *self)
{
    uint64_t size = self->current ? self->current->size : 0;
    for (guint i = 0; i < self->parts->len; i++)
        size += ((part *)self->parts->pdata[i])->size;
    return size;
}

static int compare_ends(const void *a, const void *b)
{
    return TL_ORDER((*(past *const *)a)->end_time, (*(past *const *)b)->end_time);
}

/* Processes that have ended give way, the earliest first, however many come and go. One that has
 * only just ended may be about to be saved. */
static void drop_ended(uid_t uid, int64_t now)
{
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    for (guint i = 0; i < pasts->len; i++) {
        past *each = pasts->pdata[i];
        if (each->subject.uid == uid && past_ended_before(each, now - SLACK) &&
            !each->has_given_way)
            g_ptr_array_add(ended, each);
    }

    g_ptr_array_sort(ended, compare_ends);
    for (guint i = 0;
         i < ended->len && (ended->len - i > MAX_ENDED || space_left(SPACE_KEPT, uid) == 0); i++) {
        past *each = ended->pdata[i];
        g_ptr_array_set_size(each->parts, 0);
        each->has_given_way = true;
    }
}

/* A busy process may use what the user's quiet ones leave of the quota. */
static void drop_old_parts(past *self, int64_t now)
{
    int64_t wanted_since = now - past_duration(self) - SLACK;
    while (self->parts->len > 0 && ((part *)self->parts->pdata[0])->end_time < wanted_since)
        g_ptr_array_remove_index(self->parts, 0);

    if (space_left(SPACE_KEPT, self->subject.uid) == 0)
        drop_ended(self->subject.uid, now);
    while (self->parts->len > 0 && space_left(SPACE_KEPT, self->subject.uid) == 0 &&
           size_of(self) > fair_share(self))
        drop_early(self, 1, "the quota for kept pasts is used up");
}

static bool is_part_full(const past *self, int64_t now)
{
    const part *current = self->current;
    int64_t length = CLAMP(past_duration(self) / PARTS_IN_A_RING, SHORTEST_PART, LONGEST_PART);

    return (self->has_events && now - current->header->start_time > length) ||
           (self->has_events && current->size > SMALLEST_PART_SIZE &&
            current->size > MIN(fair_share(self) / PARTS_IN_A_RING, LARGEST_PART_SIZE));
}

static void on_batch(subscription *subscriber, const tl_batch *batch)
{
    past *self = (past *)subscriber;
    tl_batch marked = self->marker ? tl_step_marker_apply(self->marker, batch) : *batch;

    tl_walker_take(self->walker, &marked);
    if (self->input)
        tl_tap_input_write(self->input, &marked);
    self->has_events = self->has_unflushed = true;
}

static void on_round(subscription *subscriber)
{
    past *self = (past *)subscriber;
    int64_t now = tl_now();
    bool is_due = now >= self->next_look;
    if (!is_due && (!self->current || self->current->size == tl_tap_writer_size(self->writer)))
        return;

    if (is_due)
        self->next_look = now + STORE_FLUSH_INTERVAL;
    if (is_due && self->current && self->has_unflushed) {
        tl_tap_writer_flush(self->writer, NULL);
        self->has_unflushed = false;
    }
    if (self->current)
        part_set_size(self->current, tl_tap_writer_size(self->writer));
    if (!self->current || is_part_full(self, now) ||
        (is_due && tl_tap_writer_has_failed(self->writer)))
        turn_over(self);
    drop_old_parts(self, now);
}

static void add_to_snapshot(past *self, int64_t from, snapshot *to)
{
    if (from == PAST_WHOLE)
        from = (self->end_time ? self->end_time : tl_now()) - past_duration(self);

    g_autofree char *note =
        from < self->whole_since
            ? g_strconcat("less of its past was kept than was asked for, since ", self->why_dropped,
                          NULL)
            : NULL;
    snapshot_add(to, self->parts, from, note);
}

static void save_for_its_fate(past *self, const char *fate)
{
    g_autofree char *title = past_title(self);
    g_autofree char *reason = g_strconcat(self->subject.name, " ", fate, NULL);
    snapshot *saved = snapshot_new(reason, NULL);

    add_to_snapshot(self, PAST_WHOLE, saved);
    snapshot_store(saved, SPACE_SNAPSHOTS, self->subject.uid, title, NULL, NULL);
}

static void free_past(past *self)
{
    g_ptr_array_unref(self->parts);
    g_array_unref(self->durations);
    tl_message_free(self->what);
    g_free(self->subject.name);
    g_free(self->subject.job);
    g_free(self);
}

/* A hold that has only just begun has little, however long it is. */
static int64_t length_held(const past *self, int64_t now)
{
    return MIN(past_duration(self), (self->end_time ? self->end_time : now) - self->start_time);
}

static past *longest_with(uint64_t serial)
{
    int64_t now = tl_now();
    past *longest = NULL;
    for (guint i = 0; i < pasts_all()->len; i++) {
        past *each = pasts->pdata[i];
        if (each->subject.serial == serial &&
            (!longest || length_held(each, now) > length_held(longest, now)))
            longest = each;
    }
    return longest;
}

bool past_is_longest(const past *self)
{
    return self == longest_with(self->subject.serial);
}

past *past_longest_of(const process *of)
{
    past *longest = longest_with(of->serial);
    return longest && past_process(longest) ? longest : NULL;
}

static bool is_still_kept(const process *subject)
{
    for (guint i = 0; i < pasts->len; i++)
        if (past_process(pasts->pdata[i]) == subject)
            return true;
    return false;
}

static void on_end(subscription *subscriber)
{
    past *self = (past *)subscriber;
    const char *fate = process_info(subscriber->process)->fate;

    self->end_time = tl_now();
    end_part(self);
    g_clear_pointer(&self->walker, tl_walker_free);
    g_clear_pointer(&self->marker, tl_step_marker_free);
    drop_ended(self->subject.uid, self->end_time);

    if (self->durations->len == 0)
        free_past(self);
    else if (*fate && !is_still_kept(subscriber->process)) /* so, once */
        save_for_its_fate(longest_with(self->subject.serial), fate);
}

static past *new_past(process *of, const Ctl__Start *what)
{
    static uint64_t count;
    const tl_process *info = process_info(of);
    past *self = g_new(past, 1);
    *self = (past){
        .subject = {of->serial, of->peer.uid, info->pid, g_strdup(info->name), g_strdup(info->job)},
        .number = count++,
        .what = tl_message_copy(what),
        .durations = g_array_new(false, false, sizeof(int64_t)),
        .parts = g_ptr_array_new_with_free_func(part_unref),
        .whole_since = INT64_MIN,
        .start_time = tl_now(),
        .marker = *what->step_span ? tl_step_marker_new(of->catalog, what->step_span) : NULL,
        .walker = tl_walker_new_live(of->catalog, &(tl_visitor){0}),
    };
    self->subscription = (subscription){
        self->what->counters, what->period_ns, true, on_batch, on_round, .on_end = on_end};

    g_ptr_array_add(pasts, self);
    begin_part(self, of->catalog);
    process_subscribe(of, &self->subscription);
    return self;
}

static bool can_serve(const past *self, const process *of, const Ctl__Start *what)
{
    const Ctl__Start *own = self->what;
    return self->subject.serial == of->serial && !self->end_time &&
           own->period_ns == what->period_ns && g_str_equal(own->counters, what->counters) &&
           g_str_equal(own->step_span, what->step_span);
}

past *past_hold(process *of, const Ctl__Start *what, int64_t duration)
{
    past *self = NULL;
    for (guint i = 0; !self && i < pasts_all()->len; i++)
        if (can_serve(pasts->pdata[i], of, what))
            self = pasts->pdata[i];

    self = self ? self : new_past(of, what);
    g_array_append_val(self->durations, duration);
    return self;
}

static guint index_of_hold(const past *self, int64_t duration)
{
    guint index = 0;
    while (g_array_index(self->durations, int64_t, index) != duration)
        index++;
    return index;
}

void past_change_hold(past *self, int64_t duration, int64_t new_duration)
{
    g_array_index(self->durations, int64_t, index_of_hold(self, duration)) = new_duration;
}

void past_release(past *self, int64_t duration)
{
    if (g_array_remove_index(self->durations, index_of_hold(self, duration))->len > 0)
        return;

    g_ptr_array_remove(pasts, self);
    if (self->end_time)
        free_past(self);
    else
        process_unsubscribe(&self->subscription);
}

void pasts_add_to_snapshot(const GPtrArray *chosen, int64_t from, snapshot *to)
{
    for (guint i = 0; i < chosen->len; i++) {
        past *each = chosen->pdata[i];
        process *subject = past_process(each);
        if (subject) {
            process_bring_up_to_date(subject);
            end_part(each);
        }
        add_to_snapshot(each, from, to);
        if (subject) /* only now, since after a failure it drops all the parts */
            begin_part(each, subject->catalog);
    }
}
