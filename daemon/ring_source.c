#include "daemon/ring_source.h"

#include "daemon/footprint.h"
#include "daemon/heartbeat.h"
#include "protocol/ring_log.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* A writer takes longer than this to go from a nudge to a full pool. */
#define SLEEP_THAT_NEEDS_A_NUDGE (2 * TL_MS)
#define FURTHEST_AHEAD TL_SECOND

struct ring_source {
    feed to;
    tl_ring *ring;
    tl_ring_preamble preamble;
    bool started_on;
    bool is_reading;
    charge mapping;
    footprint footprint;
    tl_problem excess; /* the quota that its declarations have outgrown */

    tl_ring_log log;
    GArray *group_names[TL_DECLARE_COUNTER_SET + 1]; /* of devices and of counter sets */
    tl_ring_reader *reader;
    GArray *tracks; /* by slot: 1 + the index in the catalog, or 0 */
    int64_t interval;

    tl_timebase *timebase;
    uint32_t n_jumps;    /* of the timebase, at the last sweep */
    tl_note *clock_note; /* in the catalog, until reading stops */
};

/* One for all processes, so that their events line up exactly. */
static tl_timebase *timebase_of(tl_clock clock)
{
    static tl_timebase timebases[TL_CLOCK_COUNTER + 1];
    static bool is_ready[TL_CLOCK_COUNTER + 1];
    if (!is_ready[clock])
        tl_timebase_init(&timebases[clock], clock);
    is_ready[clock] = true;
    return &timebases[clock];
}

static char *name_text(const ring_source *self, uint32_t name)
{
    return (char *)tl_catalog_name(self->to.catalog, name);
}

static char *group_name(const ring_source *self, tl_declaration_type type, uint32_t number)
{
    return name_text(self,
                     number ? g_array_index(self->group_names[type], uint32_t, number - 1) : 0);
}

static void weigh(ring_source *self)
{
    if (!self->excess)
        self->excess = footprint_update(&self->footprint, 0);
}

/* So a counter's index in the catalog is that of its cell. */
static void add_counter(ring_source *self, const tl_counter_declaration *declared)
{
    tl_counter counter = TL__COUNTER__INIT;
    counter.category = name_text(self, declared->category);
    counter.name = name_text(self, declared->name);
    counter.description = name_text(self, declared->description);
    counter.units = name_text(self, declared->units);
    counter.device = group_name(self, TL_DECLARE_DEVICE, declared->device);
    counter.counter_set = group_name(self, TL_DECLARE_COUNTER_SET, declared->counter_set);
    counter.is_absolute = declared->is_absolute != 0;
    counter.is_double = declared->is_double != 0;
    counter.multiplier = 1;

    for (uint32_t core = 0; core < declared->cores && !self->excess; core++) {
        counter.core = declared->cores > 1 ? (int32_t)core : -1;
        tl_catalog_add(self->to.catalog->counters, &counter);
        weigh(self);
    }
}

static void add_fact(ring_source *self, const tl_declaration *entry)
{
    tl_fact fact = TL__FACT__INIT;
    fact.entity = entry->type == TL_DECLARE_ENTITY ? entry->number : entry->fact.entity;
    fact.is_link = entry->type == TL_DECLARE_LINK;
    if (entry->type != TL_DECLARE_ENTITY)
        fact.key = name_text(self, entry->fact.key);
    if (entry->type == TL_DECLARE_LABEL)
        fact.text = name_text(self, entry->fact.value);
    if (fact.is_link)
        fact.target = entry->fact.value;
    tl_catalog_add(self->to.catalog->facts, &fact);
}

void ring_source_read_log(ring_source *self)
{
    for (tl_declaration entry; !self->excess && tl_ring_log_next(&self->log, self->ring, &entry);
         weigh(self)) {
        switch (entry.type) {
        case TL_DECLARE_NAME:
            tl_catalog_append_name(self->to.catalog, tl_text_of(entry.text));
            break;
        case TL_DECLARE_DEVICE:
        case TL_DECLARE_COUNTER_SET:
            g_array_append_val(self->group_names[entry.type], entry.group.name);
            break;
        case TL_DECLARE_COUNTER:
            add_counter(self, &entry.counter);
            break;
        default:
            add_fact(self, &entry);
        }
    }
}

static uint32_t track_of(ring_source *self, uint32_t slot)
{
    if (slot >= self->tracks->len)
        g_array_set_size(self->tracks, slot + 1);

    uint32_t *known = &g_array_index(self->tracks, uint32_t, slot);
    if (!*known) {
        *known = self->to.catalog->tracks->len + 1;
        feed_define_track(&self->to, *known - 1, 0, "");
        weigh(self);
    }
    return *known - 1;
}

static void on_thread(void *context, uint32_t slot, int32_t tid, const char *name)
{
    ring_source *self = context;
    feed_define_track(&self->to, track_of(self, slot), tid, name);
}

static void note_clock(ring_source *self, const char *text)
{
    GPtrArray *notes = self->to.catalog->notes;
    tl_note note = TL__NOTE__INIT;
    note.text = (char *)text;
    if (!self->is_reading || self->clock_note)
        return;
    tl_catalog_add(notes, &note);
    self->clock_note = notes->pdata[notes->len - 1];
}

/* An event that has yet to happen. A step back is for the file's writer to see. */
static void notice_jump(ring_source *self, const tl_event *events, size_t count)
{
    while (count > 0 && !tl_event_has_time(&events[count - 1]))
        count--;
    int64_t lead = count > 0 ? events[count - 1].time - tl_now() : 0;
    if (tl_likely(lead < FURTHEST_AHEAD) || self->clock_note)
        return;

    g_autofree char *text =
        g_strdup_printf("its clock jumped %.0f s ahead; spans that were open then are too long",
                        (double)lead / TL_SECOND);
    note_clock(self, text);
}

static void on_events(void *context, uint32_t slot, tl_event *events, size_t count)
{
    ring_source *self = context;
    ring_source_read_log(self);
    notice_jump(self, events, count);

    const uint32_t n_names = self->to.catalog->names->len;
    for (size_t i = 0; i < count; i++)
        if (tl_unlikely(events[i].name >= n_names) && tl_event_has_name(&events[i]))
            events[i].name = 0;
    self->to.deliver(self->to.context, &(tl_batch){track_of(self, slot), events, count});
}

/* Anything else could shrink or run out under the daemon, and kill it with SIGBUS. */
static bool is_safe_to_map(int fd)
{
    struct stat status;
    struct statfs file_system;
    int seals = fcntl(fd, F_GET_SEALS);

    return seals >= 0 && seals & F_SEAL_SHRINK && fstatfs(fd, &file_system) == 0 &&
           file_system.f_type == TMPFS_MAGIC && fstat(fd, &status) == 0 &&
           status.st_size == sizeof(tl_ring);
}

ring_source *ring_source_new(int memory_fd, feed to, tl_problem *ret_problem)
{
    *ret_problem = "its memory is not a sealed memfd of the right size";
    if (!is_safe_to_map(memory_fd))
        return NULL;

    charge mapping = {CHARGE_MAPPED_BYTES, to.user};
    if ((*ret_problem = charge_set(&mapping, sizeof(tl_ring))))
        return NULL;

    *ret_problem = "its memory cannot be mapped";
    tl_ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
    if (ring == MAP_FAILED) {
        charge_release(&mapping);
        return NULL;
    }
    madvise(ring, sizeof *ring, MADV_DONTDUMP);

    ring_source *self = g_new(ring_source, 1);
    *self = (ring_source){to,
                          ring,
                          ring->preamble,
                          ring->started_on != 0,
                          .mapping = mapping,
                          .footprint = footprint_of(&to),
                          .interval = TL_MS};
    self->preamble.job[TL_RING_MAX_JOB] = '\0';
    self->tracks = g_array_new(false, true, sizeof(uint32_t));
    self->group_names[TL_DECLARE_DEVICE] = g_array_new(false, false, sizeof(uint32_t));
    self->group_names[TL_DECLARE_COUNTER_SET] = g_array_new(false, false, sizeof(uint32_t));

    *ret_problem = "its memory has a layout that this tapline does not know";
    if (self->preamble.magic == TL_RING_MAGIC && self->preamble.clock <= TL_CLOCK_COUNTER) {
        self->timebase = timebase_of(self->preamble.clock);
        tl_timebase_update(self->timebase); /* so that no earlier jump is laid at its door */
        self->n_jumps = self->timebase->n_jumps;
        self->reader = tl_ring_reader_new(ring, self->timebase,
                                          (tl_ring_handlers){on_thread, on_events, self});
    }
    if (!self->reader) {
        ring_source_free(self);
        return NULL;
    }
    *ret_problem = NULL;
    return self;
}

void ring_source_free(ring_source *self)
{
    if (!self)
        return;
    ring_source_set_reading(self, false, true);
    tl_ring_reader_free(self->reader);
    munmap(self->ring, sizeof *self->ring);
    charge_release(&self->mapping);
    footprint_clear(&self->footprint);
    g_array_unref(self->tracks);
    g_array_unref(self->group_names[TL_DECLARE_DEVICE]);
    g_array_unref(self->group_names[TL_DECLARE_COUNTER_SET]);
    g_free(self);
}

const tl_ring_preamble *ring_source_preamble(const ring_source *self)
{
    return &self->preamble;
}

bool ring_source_started_on(const ring_source *self)
{
    return self->started_on;
}

void ring_source_set_reading(ring_source *self, bool is_reading, bool never_wait)
{
    self->ring->never_wait = never_wait || !is_reading;
    if (is_reading && !self->is_reading) {
        heartbeat_add(&self->ring->heartbeat);
        self->interval = TL_MS;
    } else if (self->is_reading && !is_reading) {
        heartbeat_remove(&self->ring->heartbeat);
        g_ptr_array_remove(self->to.catalog->notes, g_steal_pointer(&self->clock_note));
    }
    self->is_reading = is_reading;
}

int64_t ring_source_sweep(ring_source *self)
{
    heartbeat_vouch();
    ring_source_read_log(self);
    self->interval = tl_ring_next_interval(self->interval, tl_ring_reader_sweep(self->reader));
    if (self->n_jumps != self->timebase->n_jumps)
        note_clock(self, "the machine's clocks jumped apart, as in a suspend or a migration; spans "
                         "that were open then may have the wrong length");
    self->n_jumps = self->timebase->n_jumps;
    self->ring->wants_nudge = self->is_reading && self->interval > SLEEP_THAT_NEEDS_A_NUDGE;
    return self->interval;
}

int ring_source_exit_status(const ring_source *self)
{
    uint32_t status = self->ring->exit_status;
    return status & TL_RING_HAS_EXITED ? (uint8_t)status : -1;
}

void ring_source_leave_order(ring_source *self, GBytes *order)
{
    size_t size = order ? g_bytes_get_size(order) : 0;
    bool fits = size > 0 && size <= TL_RING_MAX_ORDER;
    if (fits)
        memcpy(self->ring->order, g_bytes_get_data(order, NULL), size);
    self->ring->order_size = fits ? (uint32_t)size : 0;
}

GBytes *ring_source_take_order(const ring_source *self)
{
    uint32_t size = self->ring->order_size;
    return size > 0 && size <= TL_RING_MAX_ORDER ? g_bytes_new(self->ring->order, size) : NULL;
}

tl_number ring_source_counter_value(const ring_source *self, uint32_t counter)
{
    return (tl_number){.bits = self->ring->cells[counter].bits};
}

tl_problem ring_source_problem(const ring_source *self)
{
    if (self->excess)
        return self->excess;
    if (self->ring->lacks_memory)
        return "its agent could not reserve shared memory";
    return self->log.problem ? self->log.problem : tl_ring_reader_problem(self->reader);
}
