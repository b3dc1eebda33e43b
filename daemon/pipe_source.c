#include "daemon/pipe_source.h"

#include "capture/hash.h"
#include "common/clock.h"
#include "daemon/client_clock.h"
#include "daemon/footprint.h"
#include "daemon/graph_spans.h"
#include "protocol/counters.h"
#include "protocol/directory.h"

enum {
    MAX_COUNTERS = 1 << 16,
    MAX_COUNTER_TEXT = 512,
};

struct pipe_source {
    feed to;
    bool is_arm_nn;
    graph_spans *spans;
    size_t thread_id_size;
    footprint footprint;
    uint64_t described_bytes;

    client_clock clock;

    GArray *counters;      /* as pipe_source_counters() describes */
    GHashTable *described; /* every counter so far, packed, to 1 + the index of its first core */
    GHashTable *backlogged;
    GArray *samples;
};

pipe_source *pipe_source_new(const tl_metadata *metadata, feed to)
{
    pipe_source *self = g_new(pipe_source, 1);
    *self = (pipe_source){
        .to = to,
        .is_arm_nn = is_from_arm_nn(metadata),
        .spans = graph_spans_new(to),
        .thread_id_size = TL_THREAD_ID_SIZE,
        .footprint = footprint_of(&to),
        .counters = g_array_new(false, true, sizeof(uint32_t)),
        .described = g_hash_table_new_full(tl_bytes_hash, g_bytes_equal,
                                           (GDestroyNotify)g_bytes_unref, NULL),
        .backlogged = g_hash_table_new(NULL, NULL),
        .samples = g_array_new(false, false, sizeof(tl_sample)),
    };
    return self;
}

void pipe_source_free(pipe_source *self)
{
    if (!self)
        return;
    graph_spans_free(self->spans);
    footprint_clear(&self->footprint);
    g_array_unref(self->counters);
    g_hash_table_unref(self->described);
    g_hash_table_unref(self->backlogged);
    g_array_unref(self->samples);
    g_free(self);
}

static tl_problem weigh(pipe_source *self)
{
    return footprint_update(&self->footprint,
                            graph_spans_weight(self->spans) + self->described_bytes);
}

static char *keep_text(GStringChunk *texts, tl_text text)
{
    return g_string_chunk_insert_len(texts, text.data, (gssize)MIN(text.size, MAX_COUNTER_TEXT));
}

/* Sets *ret to 1 + the index of its first core. */
static tl_problem define_cores(pipe_source *self, tl_counter counter, uint32_t n_cores,
                               uint32_t *ret)
{
    counter.core = (int32_t)n_cores;
    g_autoptr(GBytes) packed = tl_message_pack(&counter);
    *ret = GPOINTER_TO_UINT(g_hash_table_lookup(self->described, packed));
    if (*ret)
        return NULL;

    GPtrArray *counters = self->to.catalog->counters;
    tl_problem problem =
        counters->len + n_cores > MAX_COUNTERS ? "it has described too many counters" : NULL;
    *ret = 1 + counters->len;
    self->described_bytes += g_bytes_get_size(packed);
    for (uint32_t core = 0; core < n_cores && !problem; core++) {
        counter.core = n_cores > 1 ? (int32_t)core : -1;
        tl_catalog_add(counters, &counter);
        problem = weigh(self);
    }
    if (!problem)
        g_hash_table_insert(self->described, g_bytes_ref(packed), GUINT_TO_POINTER(*ret));
    return problem;
}

static tl_problem add_counter(pipe_source *self, const tl_directory *directory, tl_text category,
                              const tl_pipe_counter *wire)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(MAX_COUNTER_TEXT);
    tl_counter counter = TL__COUNTER__INIT;

    counter.category = keep_text(texts, category);
    counter.name = keep_text(texts, wire->name);
    counter.description = keep_text(texts, wire->description);
    counter.units = keep_text(texts, wire->units);
    if (wire->device)
        counter.device = keep_text(texts, tl_directory_device(directory, wire->device)->name);
    if (wire->counter_set)
        counter.counter_set =
            keep_text(texts, tl_directory_set(directory, wire->counter_set)->name);
    counter.is_absolute = wire->class == TL_PIPE_ABSOLUTE;
    counter.multiplier = wire->multiplier != 0 ? wire->multiplier : 1;

    uint32_t known;
    tl_problem problem = define_cores(self, counter, wire->max_uid + 1u - wire->uid, &known);
    if (problem)
        return problem;

    g_array_set_size(self->counters, MAX(self->counters->len, wire->max_uid + 1u));
    uint32_t *by_uid = (uint32_t *)self->counters->data;
    for (uint32_t uid = wire->uid; uid <= wire->max_uid; uid++)
        by_uid[uid] = known++;
    return NULL;
}

static tl_problem decode_directory(pipe_source *self, tl_reader body)
{
    tl_auto_directory directory;
    tl_problem problem = tl_directory_decode(body, &directory);
    if (problem)
        return problem;

    g_array_set_size(self->counters, 0);
    const tl_pipe_counter *counter = directory.counters;
    for (size_t i = 0; i < directory.n_categories; i++)
        for (size_t left = directory.categories[i].n_counters; left > 0 && !problem; left--)
            problem = add_counter(self, &directory, directory.categories[i].name, counter++);
    return problem;
}

static tl_problem decode_capture(pipe_source *self, tl_packet packet)
{
    tl_counter_capture capture;
    tl_problem problem = tl_counter_capture_decode(packet, &capture);
    if (problem)
        return problem;

    int64_t time = client_clock_convert(&self->clock, capture.timestamp);
    g_array_set_size(self->samples, 0);
    for (tl_counter_value value; tl_counter_capture_next(&capture, &value);) {
        uint32_t known = value.uid < self->counters->len
                             ? g_array_index(self->counters, uint32_t, value.uid)
                             : 0;
        if (!known)
            continue;

        tl_sample sample = {time, {.integer = value.value}, known - 1};
        if (g_hash_table_remove(self->backlogged, GUINT_TO_POINTER(value.uid)) &&
            !tl_catalog_counter(self->to.catalog, sample.counter)->is_absolute)
            sample.value.integer = 0;
        g_array_append_val(self->samples, sample);
    }
    self->to.deliver(self->to.context, &(tl_batch){.samples = (tl_sample *)self->samples->data,
                                                   .n_samples = self->samples->len});
    return NULL;
}

static tl_problem decode_message_directory(pipe_source *self, tl_reader body)
{
    tl_message_directory directory;
    tl_problem problem = tl_message_directory_decode(body, &directory);
    if (!problem)
        self->thread_id_size = directory.thread_id_size;
    return problem;
}

static tl_problem decode_timeline(pipe_source *self, tl_reader body)
{
    tl_problem problem = NULL;
    while (body.left > 0 && !(problem = weigh(self))) {
        tl_message message;
        if ((problem = tl_message_decode(&body, self->thread_id_size, &message)))
            break;
        if (message.type == TL_MESSAGE_EVENT)
            message.event.timestamp =
                (uint64_t)client_clock_convert(&self->clock, message.event.timestamp);
        graph_spans_add(self->spans, &message);
    }

    tl_problem graph_problem = graph_spans_settle(self->spans);
    return problem ? problem : graph_problem;
}

tl_problem pipe_source_decode(pipe_source *self, tl_packet packet)
{
    switch (packet.header) {
    case TL_PACKET_COUNTER_DIRECTORY:
        return decode_directory(self, packet.body);
    case TL_PACKET_MESSAGE_DIRECTORY:
        return decode_message_directory(self, packet.body);
    case TL_PACKET_TIMELINE:
        return decode_timeline(self, packet.body);
    case TL_PACKET_JOB_SELECTION: /* an echo */
        return NULL;
    default:
        return decode_capture(self, packet);
    }
}

void pipe_source_expire(pipe_source *self, bool all)
{
    graph_spans_expire(self->spans, all);
}

void pipe_source_cut(pipe_source *self)
{
    graph_spans_cut(self->spans);
}

const GArray *pipe_source_counters(const pipe_source *self)
{
    return self->counters;
}

void pipe_source_skip_backlog(pipe_source *self, uint16_t uid)
{
    if (self->is_arm_nn)
        g_hash_table_add(self->backlogged, GUINT_TO_POINTER(uid));
}
