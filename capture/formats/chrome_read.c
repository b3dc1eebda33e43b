#include "capture/formats/chrome_read.h"

#include "capture/error.h"
#include "capture/formats/chrome_pairs.h"
#include "capture/formats/json_values.h"
#include "capture/formats/kineto.h"

#include <inttypes.h>

/* September 2001. No machine has been up so long, so a later time counts from the Unix epoch. */
#define EARLIEST_WALL_NS INT64_C(1000000000000000000)

#define FLOW_PHASES "stf"

typedef struct {
    int64_t count;
    uint64_t first_line;
} fault;

typedef struct {
    tl_json json;
    tl_importer *importer;
    tl_catalog *catalog;
    tl_chrome_parser *parser;
    tl_chrome_places *places;
    tl_chrome_pairs *nested, *async;

    const char *form; /* NULL until the events are found */
    bool is_kineto, has_base_time, has_wall_times, has_fractions;
    int64_t base_time;
    json_t *devices, *distributed;

    int64_t n_events, n_with_phase, by_phase[128], skipped_by_phase[128];
    int64_t n_without_duration, complete_total_ns;
    GArray *complete_by_category; /* int64_t, by name */
    uint64_t event_line;
    fault unquoted, unusable, unnumbered;
} reader;

static void count_fault(const reader *self, fault *which)
{
    if (which->count++ == 0)
        which->first_line = self->event_line;
}

static void add_slice(void *context, tl_chrome_slice slice)
{
    reader *self = context;
    self->has_fractions |= slice.start % 1000 || (slice.end != TL_UNFINISHED && slice.end % 1000);

    int64_t number;
    if (slice.kind == TL_KIND_HOST &&
        tl_kineto_parse_step(tl_catalog_name(self->catalog, slice.name), &number))
        tl_importer_add_step(self->importer, slice.track, number, slice.name, slice.start,
                             slice.end);
    else
        tl_importer_add_span(self->importer, slice.track, slice.kind, slice.name, slice.start,
                             slice.end, slice.args, slice.n_args);
}

static void add_whole(reader *self, const tl_chrome_event *event, tl_span_kind kind, int64_t end)
{
    add_slice(self, (tl_chrome_slice){tl_chrome_track(self->places, event, kind), kind, event->name,
                                      event->time, end, event->args, event->n_args});
}

static void take_complete(reader *self, const tl_chrome_event *event)
{
    if (event->category >= self->complete_by_category->len)
        g_array_set_size(self->complete_by_category, event->category + 1);
    g_array_index(self->complete_by_category, int64_t, event->category)++;

    /* Chrome marks an unfinished slice with no dur and a tdur of 0, and Perfetto with a dur of -1.
     */
    int64_t duration = event->duration;
    if (duration != TL_CHROME_NO_TIME) {
        self->complete_total_ns += duration;
    } else {
        self->n_without_duration++;
        duration = event->thread_duration > 0 ? event->thread_duration : -1;
    }
    add_whole(self, event, tl_kineto_slice_kind(self->catalog, event, &self->is_kineto),
              duration < 0 ? TL_UNFINISHED : event->time + duration);
}

static void take_begin(reader *self, tl_chrome_pairs *pairs, const tl_chrome_event *event,
                       tl_span_kind kind)
{
    tl_chrome_pairs_begin(pairs, event, tl_chrome_track(self->places, event, kind), kind);
}

static void take_instant(reader *self, const tl_chrome_event *event)
{
    bool is_own = tl_kineto_is_profiler_instant(tl_catalog_name(self->catalog, event->name));
    add_whole(self, event, is_own ? TL_KIND_PROFILER : TL_KIND_INSTANT, event->time);
    tl_kineto_sample_memory(self->places, self->catalog, event);
}

static void take_counters(reader *self, const tl_chrome_event *event)
{
    g_autofree char *category = tl_shared_name(tl_catalog_name(self->catalog, event->name));
    g_autofree char *set = tl_shared_name(event->id);
    tl_counter counter = TL__COUNTER__INIT;
    counter.category = category;
    counter.counter_set = set;

    bool has_other_value = false;
    for (size_t i = 0; i < event->n_args - (event->category != 0); i++) {
        tl_event value = event->args[i];
        if (value.kind == TL_VALUE_TEXT)
            tl_json_parse_number(tl_text_of(value.text), &value);
        counter.name = (char *)tl_catalog_name(self->catalog, value.name);
        tl_chrome_add_sample(self->places, event, &counter, &value);
        has_other_value |= tl_event_has_text(&value);
    }
    if (has_other_value)
        count_fault(self, &self->unnumbered);
}

/* False if it lacks what its phase needs. */
static bool take_event(reader *self, const tl_chrome_event *event)
{
    if (!event->phase)
        return event->is_empty; /* some writers end their list so, to save tracking commas */
    self->n_with_phase++;
    self->by_phase[(int)event->phase]++;

    if (event->phase == 'M') {
        tl_chrome_take_metadata(self->places, event);
        return true;
    }
    if (!strchr("XBEiIRnTpbSeFC", event->phase)) {
        self->skipped_by_phase[(int)event->phase]++;
        return true;
    }
    if (event->time == TL_CHROME_NO_TIME || (event->phase == 'X' && event->has_bad_duration))
        return false;
    self->has_wall_times |= event->time >= EARLIEST_WALL_NS;

    switch (event->phase) {
    case 'X':
        take_complete(self, event);
        break;
    case 'B':
        take_begin(self, self->nested, event,
                   tl_kineto_slice_kind(self->catalog, event, &self->is_kineto));
        break;
    case 'E':
        tl_chrome_pairs_end(self->nested, event);
        break;
    case 'b':
    case 'S':
        take_begin(self, self->async, event, TL_KIND_ASYNC);
        break;
    case 'e':
    case 'F':
        tl_chrome_pairs_end(self->async, event);
        break;
    case 'C':
        take_counters(self, event);
        break;
    default:
        take_instant(self, event);
    }
    return true;
}

/* True if the text ended where a list that is the whole file may end without its bracket. */
static bool read_events(reader *self)
{
    tl_json *json = &self->json;
    const int n_objects = json->n_objects, n_arrays = json->n_arrays;

    while (n_objects > 0 || !tl_json_ends_here(json)) {
        if (!tl_json_next_element(json))
            return false;

        self->event_line = json->line;
        tl_chrome_event event = tl_chrome_parse_event(self->parser);
        if (!json->failure) {
            if (!take_event(self, &event))
                count_fault(self, &self->unusable);
        } else if (tl_json_recover(json, n_objects, n_arrays)) {
            count_fault(self, &self->unquoted);
        } else {
            return false;
        }
        self->n_events++;
    }
    return true;
}

static void read_tree(tl_json *json, json_t **tree)
{
    g_autoptr(GString) text = g_string_new(NULL);
    tl_json_read_compact(json, text);
    json_decref(*tree);
    *tree = json_loads(text->str, JSON_DECODE_INT_AS_REAL, NULL);
}

static void read_top_level_key(reader *self)
{
    tl_json *json = &self->json;
    const char *key = json->text.data;

    if (strcmp(key, "baseTimeNanoseconds") == 0) {
        self->has_base_time = tl_json_read_scaled(json, 0, &self->base_time);
    } else if (strcmp(key, "deviceProperties") == 0) {
        read_tree(json, &self->devices);
    } else if (strcmp(key, "distributedInfo") == 0) {
        read_tree(json, &self->distributed);
    } else {
        bool holds_events = strcmp(key, "traceEvents") == 0;
        tl_json_type type = tl_json_value(json);
        if (holds_events && type == TL_JSON_ARRAY) {
            self->form = "object";
            read_events(self);
        } else {
            tl_json_skip(json, type);
        }
    }
}

static bool read_file(reader *self, GError **error)
{
    tl_json *json = &self->json;
    if (tl_json_ends_here(json) && !tl_byte_stream_problem(json->stream))
        return tl_fail(error, "it is blank");

    if (tl_json_value(json) == TL_JSON_ARRAY)
        self->form = read_events(self) ? "unterminated array" : "array";
    while (json->n_objects > 0 && tl_json_next_key(json))
        read_top_level_key(self);
    if (!self->form && !json->failure)
        return tl_fail(error,
                       tl_json_value(json) == TL_JSON_OBJECT
                           ? "it is JSON Lines; if they are events, make a list of them with jq -s"
                           : "it is JSON, but not a trace: it has no list named traceEvents");

    tl_json_expect_end(json);
    if (self->n_with_phase == 0 && json->failure)
        return tl_fail(error, "%s, before any event", json->failure);
    if (self->n_with_phase == 0 && self->unusable.count > 0)
        return tl_fail(error, "it is JSON, but not a trace: nothing in its list has a \"ph\"");
    return true;
}

G_GNUC_PRINTF(4, 5)
static void note_if(reader *self, uint32_t process, int64_t count, const char *format, ...)
{
    if (count == 0)
        return;

    va_list args;
    va_start(args, format);
    g_autofree char *why = g_strdup_vprintf(format, args);
    va_end(args);

    g_autofree char *text =
        g_strdup_printf("left out %" PRId64 " event%s %s", count, count == 1 ? "" : "s", why);
    tl_importer_add_note(self->importer, process, text);
}

static void add_notes(reader *self, uint32_t process, int64_t n_unmatched_ends)
{
    int64_t n_skipped = 0;
    g_autoptr(GString) phases = g_string_new(NULL);
    for (int phase = 1; phase < 128; phase++) {
        if (self->skipped_by_phase[phase] > 0 && !strchr(FLOW_PHASES, phase)) {
            n_skipped += self->skipped_by_phase[phase];
            g_string_append_printf(phases, "%s%c", phases->len ? ", " : "", phase);
        }
    }

    note_if(self, process, self->unquoted.count,
            "with malformed JSON, such as an unescaped quote (first on line %" PRIu64 ")",
            self->unquoted.first_line);
    note_if(self, process, self->unusable.count,
            "without a usable ph, ts or dur (first on line %" PRIu64 ")",
            self->unusable.first_line);
    note_if(self, process, self->unnumbered.count,
            "with a counter's value that is no number (first on line %" PRIu64 ")",
            self->unnumbered.first_line);
    note_if(self, process, n_unmatched_ends, "that ended a slice with no begin");
    note_if(self, process, n_skipped, "of phases that tapline does not read (%s)", phases->str);
}

static json_t *describe_phases(const int64_t *counts)
{
    json_t *object = json_object();
    for (int phase = 1; phase < 128; phase++)
        if (counts[phase] > 0)
            json_object_set_new(object, (char[]){(char)phase, 0}, json_integer(counts[phase]));
    return object;
}

static void set_origin(reader *self, tl_header *header, tl_chrome_pair_counts pairs)
{
    json_t *categories = json_object();
    for (guint name = 0; name < self->complete_by_category->len; name++) {
        int64_t count = g_array_index(self->complete_by_category, int64_t, name);
        if (count > 0)
            json_object_set_new(categories, tl_catalog_name(self->catalog, name),
                                json_integer(count));
    }

    json_t *origin = json_pack(
        "{ss sI sI so so so sI sI s{sI sI sI sI} sI so}", "form", self->form, "uncompressed_bytes",
        (json_int_t)tl_json_offset(&self->json), "events", (json_int_t)self->n_events, "by_phase",
        describe_phases(self->by_phase), "skipped_by_phase",
        describe_phases(self->skipped_by_phase), "complete_by_category", categories,
        "complete_without_dur", (json_int_t)self->n_without_duration, "complete_total_ns",
        (json_int_t)self->complete_total_ns, "begin_end", "pairs", (json_int_t)pairs.pairs,
        "total_ns", (json_int_t)pairs.total_ns, "unmatched_end", (json_int_t)pairs.unmatched_ends,
        "unclosed_begin", (json_int_t)pairs.unclosed_begins, "threads_with_slices",
        (json_int_t)tl_chrome_count_threads(self->places), "base_time_ns",
        self->has_base_time ? json_integer(self->base_time) : json_null());
    g_autofree char *text = json_dumps(origin, JSON_COMPACT);
    tl_set_text(&header->origin, text);
    json_decref(origin);
}

static void finish(reader *self)
{
    tl_source *source = tl_importer_source(self->importer);
    tl_chrome_pair_counts nested = tl_chrome_pairs_finish(self->nested, add_slice, self);
    tl_chrome_pair_counts async = tl_chrome_pairs_finish(self->async, add_slice, self);

    self->is_kineto |= self->devices || self->distributed;
    uint32_t process = tl_chrome_places_finish(self->places, self->is_kineto);
    tl_kineto_describe(source, process, self->devices, self->distributed);
    add_notes(self, process, nested.unmatched_ends + async.unmatched_ends);

    tl_set_text(&source->header->format, self->is_kineto ? "kineto" : "chrome");
    set_origin(self, source->header, nested);
    source->header->pid = tl_catalog_process(self->catalog, process)->pid;
    source->header->start_wall_ns = self->base_time;
    tl_importer_set_rounding(self->importer, self->has_fractions ? 1 : 1000);
    tl_importer_finish(self->importer, self->has_base_time || self->has_wall_times,
                       self->json.failure);
}

static void clear_reader(reader *self)
{
    tl_chrome_parser_free(self->parser);
    tl_chrome_places_free(self->places);
    tl_chrome_pairs_free(self->nested);
    tl_chrome_pairs_free(self->async);
    json_decref(self->devices);
    json_decref(self->distributed);
    g_array_unref(self->complete_by_category);
    tl_json_clear(&self->json);
}

tl_source *tl_chrome_import(tl_byte_stream *stream, GError **error)
{
    tl_importer *importer = tl_importer_new("chrome", 1000);
    g_autoptr(tl_source) source = tl_importer_source(importer);
    __attribute__((cleanup(clear_reader))) reader self = {
        .json = tl_json_start(stream),
        .importer = importer,
        .catalog = source->catalog,
        .parser = tl_chrome_parser_new(&self.json, source->catalog),
        .places = tl_chrome_places_new(importer),
        .nested = tl_chrome_pairs_new(false),
        .async = tl_chrome_pairs_new(true),
        .complete_by_category = g_array_new(false, true, sizeof(int64_t)),
    };

    if (!read_file(&self, error))
        return NULL;
    finish(&self);
    return g_steal_pointer(&source);
}
