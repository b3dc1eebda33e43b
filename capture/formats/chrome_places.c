#include "capture/formats/chrome_places.h"

#include "capture/formats/json_values.h"
#include "capture/hash.h"

#include <inttypes.h>

enum {
    FIRST_INVENTED_ID = 1 << 22, /* Linux's own ids stay below it */
    NO_STREAM = -1,
};

/* What the file calls a process (with no tid), a thread, or a stream (in place of the tid). */
typedef struct {
    tl_chrome_id pid, tid;
    int32_t device;
    enum {
        PROCESS,
        THREAD,
        STREAM
    } sort;
} address;

typedef struct place place;
struct place {
    address at;
    uint32_t name;
    bool is_defined;
    uint32_t index; /* in the catalog, once it is defined */
    place *process;

    place *thread;                  /* of a stream: what the file names */
    bool has_slices, has_host_work; /* of a thread; the latter of a process too */
    uint64_t n_api_calls;           /* of a process */
};

typedef struct {
    tl_sample sample;
    bool is_double;
} held_sample;

struct tl_chrome_places {
    tl_importer *importer;
    tl_catalog *catalog;
    GHashTable *by_address;
    GPtrArray *all;     /* in order of appearance */
    GHashTable *series; /* a counter's index, by its process and description */
    GPtrArray *owners;  /* by counter: its process */
    GString *series_key;
    GArray *samples; /* held, since one fraction makes a counter of doubles */
    int32_t next_invented_id;
};

static guint hash_address(const void *pointer)
{
    const address *at = pointer;
    const int64_t fields[] = {at->pid.number, at->pid.text, at->tid.number, at->tid.text,
                              at->device};
    return tl_hash(fields, sizeof fields);
}

static bool same_id(tl_chrome_id a, tl_chrome_id b)
{
    return a.number == b.number && a.text == b.text;
}

static gboolean same_address(const void *left, const void *right)
{
    const address *a = left, *b = right;
    return same_id(a->pid, b->pid) && same_id(a->tid, b->tid) && a->device == b->device &&
           a->sort == b->sort;
}

tl_chrome_places *tl_chrome_places_new(tl_importer *importer)
{
    tl_chrome_places *self = g_new(tl_chrome_places, 1);
    *self = (tl_chrome_places){importer,
                               tl_importer_source(importer)->catalog,
                               g_hash_table_new(hash_address, same_address),
                               g_ptr_array_new_with_free_func(g_free),
                               g_hash_table_new_full(tl_str_hash, g_str_equal, g_free, NULL),
                               g_ptr_array_new(),
                               g_string_new(NULL),
                               g_array_new(false, false, sizeof(held_sample)),
                               FIRST_INVENTED_ID};
    return self;
}

void tl_chrome_places_free(tl_chrome_places *places)
{
    g_hash_table_unref(places->by_address);
    g_ptr_array_unref(places->all);
    g_hash_table_unref(places->series);
    g_ptr_array_unref(places->owners);
    g_string_free(places->series_key, true);
    g_array_unref(places->samples);
    g_free(places);
}

static place *place_at(tl_chrome_places *self, address at)
{
    place *found = g_hash_table_lookup(self->by_address, &at);
    if (!found) {
        found = g_memdup2(&(place){at}, sizeof *found);
        g_hash_table_add(self->by_address, found);
        g_ptr_array_add(self->all, found);
    }
    return found;
}

static place *process_at(tl_chrome_places *self, tl_chrome_id pid)
{
    return place_at(self, (address){pid, .sort = PROCESS});
}

static place *thread_of(tl_chrome_places *self, const tl_chrome_event *event)
{
    place *thread = place_at(self, (address){event->pid, event->tid, .sort = THREAD});
    if (!thread->process)
        thread->process = process_at(self, event->pid);
    return thread;
}

static place *stream_of(tl_chrome_places *self, const tl_chrome_event *event, place *thread)
{
    int64_t device = event->pid.number;
    tl_arg_integer(tl_chrome_arg(self->catalog, event, "device"), &device);

    tl_chrome_id id = event->tid;
    const char *label = tl_catalog_name(self->catalog, id.text);
    if (tl_arg_integer(tl_chrome_arg(self->catalog, event, "stream"), &id.number) ||
        (g_str_has_prefix(label, "stream ") &&
         tl_json_parse_integer(tl_text_of(label + strlen("stream ")), &id.number)))
        id.text = 0;
    if (id.number == UINT32_MAX)
        id.number = NO_STREAM;

    place *stream = place_at(self, (address){event->pid, id, (int32_t)device, STREAM});
    if (!stream->thread) {
        stream->thread = thread;
        stream->process = thread->process;
    }
    return stream;
}

uint32_t tl_chrome_track(tl_chrome_places *places, const tl_chrome_event *event, tl_span_kind kind)
{
    place *track = thread_of(places, event);
    track->has_slices |= event->phase == 'X' || event->phase == 'B';
    track->process->n_api_calls += kind == TL_KIND_API;

    if (tl_is_device_work(kind) || kind == TL_KIND_SYNC || kind == TL_KIND_DERIVED)
        track = stream_of(places, event, track);
    else if (kind != TL_KIND_PROFILER)
        track->has_host_work = track->process->has_host_work = true;

    if (!track->is_defined) {
        track->is_defined = true;
        track->index = tl_catalog_add(places->catalog->tracks, &(tl_track)TL__TRACK__INIT);
    }
    return track->index;
}

void tl_chrome_take_metadata(tl_chrome_places *places, const tl_chrome_event *event)
{
    const char *what = tl_catalog_name(places->catalog, event->name);
    const char *text = tl_arg_text(tl_chrome_arg(places->catalog, event, "name"));
    if (!text)
        return;

    g_autofree char *trimmed = g_strchomp(tl_shared_name(text));
    uint32_t name = tl_catalog_intern(places->catalog, tl_text_of(trimmed));
    if (strcmp(what, "process_name") == 0)
        process_at(places, event->pid)->name = name;
    else if (strcmp(what, "thread_name") == 0)
        thread_of(places, event)->name = name;
}

static uint32_t counter_of(tl_chrome_places *self, place *process, const tl_counter *description)
{
    GString *key = g_string_truncate(self->series_key, 0);
    for (uintptr_t bits = (uintptr_t)process; bits > 0; bits >>= 6) /* cheaper than printf */
        g_string_append_c(key, (char)('0' + (bits & 63)));
    const char *parts[] = {description->category, description->name, description->device,
                           description->counter_set};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append(g_string_append_c(key, '\xFF'), parts[i]); /* in no UTF-8 text */

    void *known;
    if (g_hash_table_lookup_extended(self->series, key->str, NULL, &known))
        return GPOINTER_TO_UINT(known);

    uint32_t index = tl_catalog_add(self->catalog->counters, description);
    tl_counter *counter = self->catalog->counters->pdata[index];
    counter->core = -1;
    counter->is_absolute = true;
    counter->multiplier = 1;
    g_ptr_array_add(self->owners, process);
    g_hash_table_insert(self->series, g_strdup(key->str), GUINT_TO_POINTER(index));
    return index;
}

void tl_chrome_add_sample(tl_chrome_places *places, const tl_chrome_event *event,
                          const tl_counter *description, const tl_event *value)
{
    if (!value || tl_event_has_text(value))
        return;

    held_sample held = {{event->time, {value->bits}}, value->kind != TL_VALUE_INT};
    if (value->kind == TL_VALUE_UINT)
        held.sample.value.real = (double)value->bits;

    held.sample.counter = counter_of(places, process_at(places, event->pid), description);
    tl_counter *counter = places->catalog->counters->pdata[held.sample.counter];
    counter->is_double |= held.is_double;
    g_array_append_val(places->samples, held);
}

static uint32_t define_process(tl_chrome_places *self, place *process)
{
    if (process->is_defined)
        return process->index;

    tl_chrome_id pid = process->at.pid;
    bool fits = !pid.text && pid.number == (int32_t)pid.number;
    g_autofree char *digits = g_strdup_printf("%" PRId64, pid.number);
    uint32_t name = process->name ? process->name : pid.text;

    tl_process entry = TL__PROCESS__INIT;
    entry.id = self->catalog->processes->len;
    entry.pid = entry.inner_pid = fits ? (int32_t)pid.number : self->next_invented_id++;
    entry.name = name || fits ? (char *)tl_catalog_name(self->catalog, name) : digits;
    entry.rank = -1;
    process->is_defined = true;
    return process->index = tl_catalog_add(self->catalog->processes, &entry);
}

static void define_track(tl_chrome_places *self, const place *track, uint32_t process)
{
    tl_chrome_id tid = track->at.tid;
    bool is_stream = track->at.sort == STREAM;
    uint32_t name = is_stream ? track->thread->name : track->name;
    g_autofree char *stream = g_strdup_printf("stream %" PRId64, tid.number);

    tl_track entry = TL__TRACK__INIT;
    entry.id = track->index;
    entry.process = process;
    entry.tid = tid.text ? self->next_invented_id++ : tid.number;
    entry.is_device = is_stream;
    entry.device = track->at.device;
    if (name || tid.text)
        entry.name = (char *)tl_catalog_name(self->catalog, name ? name : tid.text);
    else if (is_stream)
        entry.name = tid.number == NO_STREAM ? "all streams" : stream;
    else if (!track->has_host_work)
        entry.name = "profiler";
    tl_catalog_put(self->catalog->tracks, track->index, &entry);
}

/* The one that calls a device's runtime most, or else the first that does anything. */
static place *find_main_process(tl_chrome_places *self, bool is_kineto)
{
    place *best = NULL;
    for (guint i = 0; i < self->all->len; i++) {
        place *each = self->all->pdata[i];
        if (each->at.sort == PROCESS && each->has_host_work &&
            (!best || each->n_api_calls > best->n_api_calls))
            best = each;
    }
    if (!best && !is_kineto && self->all->len > 0)
        best = process_at(self, ((place *)self->all->pdata[0])->at.pid);
    return best ? best : process_at(self, (tl_chrome_id){0});
}

/* Nothing in a file that was merged from several ranks says whose GPU is whose. */
static void warn_of_several_launchers(tl_chrome_places *self, const place *host)
{
    bool has_other_launcher = false, has_adopted_stream = false;
    for (guint i = 0; i < self->all->len; i++) {
        const place *each = self->all->pdata[i];
        has_other_launcher |= each != host && each->n_api_calls > 0;
        has_adopted_stream |= each->at.sort == STREAM && !each->process->has_host_work;
    }
    if (has_other_launcher && has_adopted_stream)
        tl_importer_add_note(self->importer, host->index,
                             "it is shown with all the GPU work in the file, although other "
                             "processes launched work too");
}

uint32_t tl_chrome_places_finish(tl_chrome_places *places, bool is_kineto)
{
    place *host = find_main_process(places, is_kineto);
    define_process(places, host);
    warn_of_several_launchers(places, host);

    for (guint i = 0; i < places->all->len; i++) {
        place *track = places->all->pdata[i];
        if (track->at.sort != PROCESS && track->is_defined)
            define_track(
                places, track,
                define_process(places, track->process->has_host_work ? track->process : host));
    }

    for (guint i = 0; i < places->samples->len; i++) {
        held_sample held = g_array_index(places->samples, held_sample, i);
        tl_counter *counter = places->catalog->counters->pdata[held.sample.counter];
        place *owner = places->owners->pdata[held.sample.counter];
        counter->process =
            define_process(places, is_kineto && !owner->has_host_work ? host : owner);
        if (counter->is_double && !held.is_double)
            held.sample.value.real = (double)held.sample.value.integer;
        tl_importer_add_sample(places->importer, held.sample);
    }
    return host->index;
}

size_t tl_chrome_count_threads(const tl_chrome_places *places)
{
    size_t count = 0;
    for (guint i = 0; i < places->all->len; i++)
        count += ((const place *)places->all->pdata[i])->has_slices;
    return count;
}
