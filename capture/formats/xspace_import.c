/* From planes, lines and events to devices, tracks and spans. */
#include "capture/error.h"
#include "capture/formats/protobuf.h"
#include "capture/formats/xspace.h"
#include "capture/formats/xspace_group.h"
#include "capture/hash.h"

#include <inttypes.h>
#include <jansson.h>

static bool is_plain_text(const tl_pb_field *field)
{
    for (size_t i = 0; i < field->body.left; i++)
        if (field->body.next[i] < ' ')
            return false;
    return field->body.left > 0;
}

/* Where a plane has its name, a Perfetto packet has a message, if anything. */
static bool is_plane(tl_reader in)
{
    for (tl_pb_field field; tl_pb_next(&in, &field);) {
        unsigned expected = field.number == XPLANE_ID ? TL_WIRE_VARINT : TL_WIRE_BYTES;
        if (field.number > XPLANE_STAT || field.wire != expected)
            return false;
        if (field.number == XPLANE_NAME)
            return is_plain_text(&field);
    }
    return false;
}

bool tl_xspace_sniff(const uint8_t *bytes, size_t size)
{
    tl_reader in = tl_reader_of(bytes, size);
    bool names_host = false;
    for (tl_pb_field field; tl_pb_next(&in, &field);) {
        if (field.number == XSPACE_PLANE)
            return is_plane(field.body);
        if (field.number > XSPACE_HOSTNAME || field.wire != TL_WIRE_BYTES || field.is_cut)
            return false;
        names_host |= field.number == XSPACE_HOSTNAME && is_plain_text(&field);
    }
    return names_host && !in.failed;
}

static uint64_t plane_number(const tl_xspace *space, const tl_xplane *plane, tl_xword name)
{
    int64_t value = 0;
    tl_arg_integer(tl_xstats_find(space, plane->stats, name), &value);
    return (uint64_t)MAX(value, 0);
}

static char *plane_text(const tl_xspace *space, const tl_xplane *plane, tl_xword name)
{
    const char *text = tl_arg_text(tl_xstats_find(space, plane->stats, name));
    return (char *)(text ? text : "");
}

static int32_t device_index(const tl_xspace *space, const tl_xplane *plane)
{
    const char *suffix = strrchr(tl_catalog_name(space->catalog, plane->name), ':') + 1;
    gint64 index = plane->id;
    g_ascii_string_to_signed(suffix, 10, 0, INT32_MAX, &index, NULL);
    return (int32_t)index;
}

static void add_device(const tl_xspace *space, const tl_xplane *plane)
{
    const tl_event *peak = tl_xstats_find(space, plane->stats, XWORD_PEAK_TFLOPS);
    tl_device device = TL__DEVICE__INIT;
    device.index = device_index(space, plane);
    device.name = plane_text(space, plane, XWORD_DEVICE_NAME);
    device.vendor = plane_text(space, plane, XWORD_VENDOR);
    device.clock_khz = plane_number(space, plane, XWORD_CLOCK_RATE);
    device.cores = (uint32_t)plane_number(space, plane, XWORD_CORE_COUNT);
    device.memory_bandwidth = plane_number(space, plane, XWORD_MEMORY_BANDWIDTH);
    device.memory_size = plane_number(space, plane, XWORD_MEMORY_SIZE);
    device.capability_major = (uint32_t)plane_number(space, plane, XWORD_CAPABILITY_MAJOR);
    device.capability_minor = (uint32_t)plane_number(space, plane, XWORD_CAPABILITY_MINOR);
    if (peak && peak->kind == TL_VALUE_DOUBLE && peak->real > 0 && peak->real <= G_MAXDOUBLE)
        device.peak_tflops = peak->real;
    tl_catalog_add(space->catalog->devices, &device);
}

static uint32_t add_track(const tl_xspace *space, const tl_xline *line)
{
    const tl_xplane *plane = tl_xline_plane(space, line);
    const char *plane_name = tl_catalog_name(space->catalog, plane->name);
    g_autofree char *line_name = tl_shared_name(tl_catalog_name(space->catalog, line->name));
    bool is_usual = plane->is_gpu || strcmp(plane_name, XSPACE_HOST_PLANE) == 0;
    g_autofree char *name = g_strjoin(" ", plane_name, line_name, NULL);

    tl_track track = TL__TRACK__INIT;
    track.id = space->catalog->tracks->len;
    track.tid = line->id;
    track.name = is_usual ? line_name : name;
    track.is_device = plane->is_gpu;
    track.device = plane->is_gpu ? device_index(space, plane) : 0;
    return tl_catalog_add(space->catalog->tracks, &track);
}

static void add_tracks(const tl_xspace *space)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(tl_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < space->lines->len; i++) {
        tl_xline *line = &g_array_index(space->lines, tl_xline, i);
        const tl_xplane *plane = tl_xline_plane(space, line);
        char *key = plane->is_gpu
                        ? g_strdup_printf("GPU %d %" PRId64, device_index(space, plane), line->id)
                        : g_strdup_printf("%u %" PRId64, line->plane, line->id);
        const tl_xline *twin = g_hash_table_lookup(seen, key);
        line->track = twin ? twin->track : add_track(space, line);
        g_hash_table_insert(seen, key, line);
    }
}

static char *describe_origin(const tl_xspace *space)
{
    json_t *hostnames = json_array(), *planes = json_array();
    json_int_t n_events = 0;
    for (guint i = 0; i < space->hostnames->len; i++) {
        uint32_t name = g_array_index(space->hostnames, uint32_t, i);
        json_array_append_new(hostnames, json_string(tl_catalog_name(space->catalog, name)));
    }
    for (guint i = 0; i < space->planes->len; i++) {
        const tl_xplane *plane = &g_array_index(space->planes, tl_xplane, i);
        json_array_append_new(planes, json_pack("{ss sI sI}", "name",
                                                tl_catalog_name(space->catalog, plane->name),
                                                "lines", (json_int_t)plane->n_lines, "events",
                                                (json_int_t)plane->n_events));
        n_events += (json_int_t)plane->n_events;
    }

    json_t *origin =
        json_pack("{so so sI}", "hostnames", hostnames, "planes", planes, "events", n_events);
    char *text = json_dumps(origin, JSON_COMPACT);
    json_decref(origin);
    return text;
}

static void describe_run(const tl_xspace *space, tl_header *header)
{
    uint32_t host = space->hostnames->len > 0 ? g_array_index(space->hostnames, uint32_t, 0) : 0;
    g_autofree char *origin = describe_origin(space);
    tl_set_text(&header->host, host ? tl_catalog_name(space->catalog, host) : "localhost");
    tl_set_text(&header->origin, origin);
    header->start_wall_ns = space->wall_ns;
    header->is_grouped = !space->is_own || space->is_own_grouped;

    tl_process process = TL__PROCESS__INIT;
    process.name = header->host;
    process.rank = -1;
    tl_catalog_add(space->catalog->processes, &process);

    for (guint i = 0; i < space->planes->len; i++) {
        const tl_xplane *plane = &g_array_index(space->planes, tl_xplane, i);
        if (plane->is_gpu && !plane->is_annex)
            add_device(space, plane);
    }
}

static tl_span_kind kind_on_stream(const tl_xspace *space, const tl_xevent *event)
{
    const char *name = tl_xevent_name(space, event);
    const char *launch = tl_arg_text(tl_xevent_stat(space, event, XWORD_KERNEL_DETAILS));
    if (launch && *launch)
        return TL_KIND_KERNEL;
    if (tl_xevent_stat(space, event, XWORD_MEMSET_DETAILS) ||
        g_ascii_strncasecmp(name, "Memset", 6) == 0)
        return TL_KIND_MEMSET;
    if (tl_xevent_stat(space, event, XWORD_MEMCPY_DETAILS) ||
        g_ascii_strncasecmp(name, "Memcpy", 6) == 0)
        return TL_KIND_MEMCPY;
    if (tl_xevent_stat(space, event, XWORD_MEMALLOC_DETAILS) ||
        tl_xevent_stat(space, event, XWORD_MEMFREE_DETAILS) || strstr(name, "Synchronize") ||
        strstr(name, "WaitEvent"))
        return TL_KIND_SYNC;
    return TL_KIND_KERNEL;
}

static tl_span_kind kind_of(const tl_xspace *space, const tl_xevent *event)
{
    const char *own = tl_arg_text(tl_xevent_stat(space, event, XWORD_OWN_KIND));
    for (tl_span_kind kind = 0; own && kind < TL_KIND_COUNT; kind++)
        if (kind != TL_KIND_LOST && strcmp(own, tl_span_kind_name(kind)) == 0)
            return kind;

    if (tl_xline_is_derived(tl_xevent_line(space, event)->id))
        return TL_KIND_DERIVED;
    if (tl_xevent_is_on_gpu(space, event))
        return kind_on_stream(space, event);
    return tl_xevent_stat(space, event, XWORD_CORRELATION_ID) ? TL_KIND_API : TL_KIND_HOST;
}

static int compare_events(const void *left, const void *right, void *space)
{
    const tl_xevent *a = left, *b = right;
    uint32_t track_a = tl_xevent_line(space, a)->track, track_b = tl_xevent_line(space, b)->track;
    if (track_a != track_b)
        return TL_ORDER(track_a, track_b);
    return a->start != b->start ? TL_ORDER(a->start, b->start) : TL_ORDER(b->end, a->end);
}

static void add_integer(GArray *args, tl_xword name, int64_t value)
{
    g_array_append_vals(args, &(tl_event){{value}, {name}, TL_EVENT_ARG, TL_VALUE_INT}, 1);
}

static void add_text(GArray *args, tl_xword name, tl_value_type type, const char *text)
{
    g_array_append_vals(args, &(tl_event){{.text = text}, {name}, TL_EVENT_ARG, (uint16_t)type}, 1);
}

/* Reads up to three numbers with commas between them, and returns how many. */
static size_t read_numbers(const char *text, int64_t numbers[static 3])
{
    size_t count = 0;
    for (char *end; count < 3 && g_ascii_isdigit(*text); text = end + (*end == ','))
        numbers[count++] = g_ascii_strtoll(text, &end, 10);
    return count;
}

/* Details read like "regs:32 grid:2,1,1". */
static void add_details(const tl_xspace *space, GArray *args, const char *details)
{
    static const struct {
        const char *key;
        tl_xword name;
    } known[] = {
        {"grid:", XWORD_ARG_GRID},
        {"block:", XWORD_ARG_BLOCK},
        {"regs:", XWORD_ARG_REGISTERS},
        {"static_shared:", XWORD_ARG_SHARED_MEMORY},
        {"shm:", XWORD_ARG_SHARED_MEMORY},
        {"group_mem:", XWORD_ARG_SHARED_MEMORY},
        {"dynamic_shared:", XWORD_ARG_DYNAMIC_SHARED_MEMORY},
        {"size:", XWORD_ARG_BYTES},
        {"num_bytes:", XWORD_ARG_BYTES},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        const char *at = strstr(details, known[i].key);
        int64_t n[3] = {1, 1, 1};
        if (!at || (at > details && !g_ascii_isspace(at[-1])) ||
            read_numbers(at + strlen(known[i].key), n) == 0)
            continue;

        if (known[i].name == XWORD_ARG_GRID || known[i].name == XWORD_ARG_BLOCK) {
            char list[72];
            snprintf(list, sizeof list, "[%" PRId64 ",%" PRId64 ",%" PRId64 "]", n[0], n[1], n[2]);
            add_text(args, known[i].name, TL_VALUE_JSON, g_string_chunk_insert(space->texts, list));
        } else {
            add_integer(args, known[i].name, n[0]);
        }
    }
}

static void add_stats(const tl_xspace *space, GArray *args, tl_xstats stats)
{
    for (uint32_t i = 0; i < stats.count; i++) {
        tl_event arg = g_array_index(space->stats, tl_event, stats.first + i);
        if (space->is_own && (arg.name == XWORD_CONSUMER || arg.name == XWORD_CONSUMER_TYPE))
            continue; /* the link to its step, which another export makes anew */

        switch (arg.name) {
        case XWORD_GROUP_ID:
        case XWORD_OWN_KIND:
        case XWORD_OWN_FATE:
            continue;
        case XWORD_ARG_STEP: /* the program's own, which must not pass for a group */
            if (!space->is_own)
                arg.name = tl_catalog_intern(space->catalog, tl_text_of("step (stat)"));
            break;
        case XWORD_CORRELATION_ID:
            arg.name = XWORD_ARG_CORRELATION;
            break;
        case XWORD_BYTES_ACCESSED:
            arg.name = XWORD_ARG_BYTES;
            break;
        case XWORD_KERNEL_DETAILS:
        case XWORD_MEMCPY_DETAILS:
        case XWORD_MEMSET_DETAILS:
            if (tl_event_has_text(&arg))
                add_details(space, args, arg.text);
            break;
        default:
            break;
        }
        g_array_append_val(args, arg);
    }
}

/* False for what tapline exported with an end that it never saw, and which reports leave out. */
static bool find_end(const tl_xspace *space, const tl_xevent *event, int64_t *ret)
{
    const char *fate = tl_arg_text(tl_xevent_stat(space, event, XWORD_OWN_FATE));
    *ret = fate ? TL_UNFINISHED : event->end;
    return !fate || strcmp(fate, XSPACE_OWN_OPEN_FATE) == 0;
}

static bool is_own_step(const tl_xspace *space, const tl_xevent *event)
{
    const char *kind = tl_arg_text(tl_xevent_stat(space, event, XWORD_OWN_KIND));
    return g_strcmp0(kind, XSPACE_OWN_STEP_KIND) == 0;
}

static void add_own_steps(const tl_xspace *space, tl_importer *importer)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(tl_int64_hash, g_int64_equal);
    for (guint i = 0; i < space->lines->len; i++) {
        tl_xline *line = &g_array_index(space->lines, tl_xline, i);
        if (!tl_xline_plane(space, line)->is_gpu)
            g_hash_table_insert(threads, &line->id, line);
    }

    for (guint i = 0; i < space->events->len; i++) {
        const tl_xevent *event = tl_xspace_event(space, i);
        int64_t number, thread, end;
        if (!is_own_step(space, event) || !find_end(space, event, &end) ||
            !tl_xevent_integer(space, event, XWORD_STEP_NUM, &number) ||
            !tl_xevent_integer(space, event, XWORD_OWN_THREAD, &thread))
            continue;

        const tl_xline *line = g_hash_table_lookup(threads, &thread);
        tl_importer_add_step(importer, (line ? line : tl_xevent_line(space, event))->track, number,
                             event->name, event->start, end);
    }
}

static void add_spans(const tl_xspace *space, tl_importer *importer)
{
    g_autoptr(GArray) args = g_array_new(false, false, sizeof(tl_event));
    for (guint i = 0; i < space->events->len; i++) {
        const tl_xevent *event = tl_xspace_event(space, i);
        int64_t end;
        if (is_own_step(space, event) || !find_end(space, event, &end))
            continue;

        g_array_set_size(args, 0);
        add_stats(space, args, event->shared_stats);
        add_stats(space, args, event->stats);
        if (event->has_group)
            add_integer(args, XWORD_ARG_STEP, event->group);
        if (event->is_eager)
            add_integer(args, XWORD_IS_EAGER, 1);
        if (event->step_name)
            add_text(args, XWORD_STEP_NAME, TL_VALUE_TEXT,
                     tl_catalog_name(space->catalog, event->step_name));
        tl_importer_add_span(importer, tl_xevent_line(space, event)->track, event->kind,
                             event->name, event->start, end, (tl_event *)args->data, args->len);
    }
}

tl_source *tl_xspace_import(const uint8_t *bytes, size_t size, GError **error)
{
    if (!tl_xspace_sniff(bytes, size)) {
        tl_fail(error, "it is not an XSpace file");
        return NULL;
    }

    tl_importer *importer = tl_importer_new("xspace", 1);
    tl_source *source = tl_importer_source(importer);
    g_autoptr(tl_xspace) space = tl_xspace_parse(bytes, size, source->catalog);
    describe_run(space, source->header);
    add_tracks(space);

    g_array_sort_with_data(space->events, compare_events, space);
    for (guint i = 0; i < space->events->len; i++)
        tl_xspace_event(space, i)->kind = kind_of(space, tl_xspace_event(space, i));
    if (space->is_own) {
        add_own_steps(space, importer);
    } else {
        tl_xspace_group(space);
        tl_xspace_add_steps(space, importer);
    }
    add_spans(space, importer);
    return tl_importer_finish(importer, space->wall_ns != 0, space->damage);
}
