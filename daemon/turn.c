#include "daemon/turn.h"

#include "common/clock.h"

#define SLICE (20 * TL_MS)
#define GRAIN TL_MS

typedef struct {
    int64_t spent;                         /* in this pass, by work that has returned */
    int64_t started, started_in_real_time; /* of the work under way */
    GQueue waiting;
} line;

/* Both exist while any line has spent time or has someone waiting. */
static GHashTable *lines;
static timer *next_pass;

/* Not real time: on a crowded machine that would cut short turns that have done nothing. */
static int64_t processor_time(void)
{
    return tl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* That clock costs a system call, which is more than most work does. So a reading serves for a
 * grain, and shorter work is charged in real time. */
static int64_t recent_processor_time(int64_t now)
{
    static int64_t reading, read_at;
    if (now - read_at > GRAIN) {
        reading = processor_time();
        read_at = now;
    }
    return reading;
}

static int64_t cost_so_far(const line *own, int64_t negligible)
{
    int64_t real = tl_now() - own->started_in_real_time;
    int64_t spent = real < negligible ? real : processor_time() - own->started;
    return MIN(real, spent);
}

static void work_in(line *own, const turn *self)
{
    own->started_in_real_time = tl_now();
    own->started = recent_processor_time(own->started_in_real_time);
    self->work(self->context);
    own->spent += MAX(cost_so_far(own, GRAIN), 1); /* a line that has spent nothing is dropped */
}

static gboolean is_idle(void *key, void *each, void *unused)
{
    (void)key, (void)unused;
    return ((line *)each)->spent == 0;
}

static void start_pass(void *unused)
{
    (void)unused;
    /* A copy, since a caller's work reads agents, which may add lines. */
    g_autoptr(GList) all = g_hash_table_get_values(lines);
    for (GList *link = all; link; link = link->next)
        ((line *)link->data)->spent = 0;

    for (GList *link = all; link; link = link->next) {
        line *each = link->data;
        while (each->spent < SLICE && each->waiting.head)
            work_in(each, g_steal_pointer(&g_queue_pop_head_link(&each->waiting)->data));
    }

    g_hash_table_foreach_remove(lines, is_idle, NULL);
    if (g_hash_table_size(lines) > 0) {
        timer_set(next_pass, 1);
    } else {
        g_clear_pointer(&lines, g_hash_table_unref);
        g_clear_pointer(&next_pass, timer_free);
    }
}

static line *line_of(const turn *self)
{
    if (!lines) {
        lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        next_pass = timer_new(start_pass, NULL);
        timer_set(next_pass, 1);
    }

    void *key = GSIZE_TO_POINTER((gsize)self->user << 32 | self->kind);
    line *found = g_hash_table_lookup(lines, key);
    if (!found)
        g_hash_table_insert(lines, key, found = g_new0(line, 1));
    return found;
}

void turn_take(void *pointer)
{
    const turn *self = pointer;
    if (!self->place.data)
        work_in(line_of(self), self);
}

bool turn_yield(turn *self)
{
    line *own = line_of(self);
    int64_t left = SLICE - own->spent;
    if (cost_so_far(own, left) < left)
        return false;

    self->place.data = self;
    g_queue_push_tail_link(&own->waiting, &self->place);
    return true;
}

void turn_cancel(turn *self)
{
    if (g_steal_pointer(&self->place.data))
        g_queue_unlink(&line_of(self)->waiting, &self->place);
}
