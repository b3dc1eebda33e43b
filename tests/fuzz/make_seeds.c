/* Writes the fuzzers' starting inputs, each into the folder that is named after its fuzzer. */
#include "capture/formats/export.h"
#include "capture/formats/protobuf.h"
#include "capture/formats/xspace.h"
#include "protocol/control.h"
#include "protocol/counters.h"
#include "protocol/directory.h"
#include "protocol/handshake.h"
#include "tests/capture/script.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/ring_picture.h"
#include "tests/fuzz/scratch.h"
#include "tests/xspace/builder.h"

static void save(const char *path, const void *bytes, size_t size)
{
    require(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

static void save_and_clear(const char *path, tl_buffer *out)
{
    save(path, out->data, out->size);
    tl_buffer_clear(out);
}

/* Arm NN's own streams have no devices, sets or counters for each core. */
static void make_pipe_seed(void)
{
    tl_pipe_counter counters[] = {
        {0, 3, 1, 2, TL_PIPE_DELTA, .multiplier = 2, tl_text_of("cycles"), tl_text_of("Busy")},
        {4, 4, .class = TL_PIPE_ABSOLUTE, .name = tl_text_of("heap"), .units = tl_text_of("B")}};
    tl_directory directory = {&(tl_pipe_device){1, 4, tl_text_of("npu")},
                              &(tl_pipe_counter_set){2, 1, tl_text_of("bank")},
                              &(tl_pipe_category){tl_text_of("chip"), 2},
                              counters,
                              1,
                              1,
                              1,
                              2};
    const tl_counter_value values[] = {{1, 10}, {4, 20}};
    tl_metadata metadata;
    tl_metadata_init(&metadata);

    for (int big_endian = 0; big_endian < 2; big_endian++) {
        tl_buffer out = {.big_endian = big_endian};
        tl_metadata_encode(&out, &metadata);
        tl_directory_encode(&out, &directory);
        tl_counter_capture_encode(&out, &(tl_counter_capture){TL_PACKET_JOB_CAPTURE_AFTER, 5, 6},
                                  values, G_N_ELEMENTS(values));
        save_and_clear(big_endian ? "pipe/big_endian" : "pipe/little_endian", &out);
    }
}

static void make_agent_seed(void)
{
    tl_buffer out = {0};
    tl_ack_encode(&out, 0);
    tl_packet_put_empty(&out, TL_PACKET_REQUEST_DIRECTORY);
    tl_packet_put_empty(&out, TL_PACKET_ACTIVATE);
    tl_selection_encode(&out, &(tl_selection){TL_PACKET_PERIODIC_SELECTION, 1000000},
                        (uint16_t[]){0, 1}, 2);
    tl_packet_put_empty(&out, TL_PACKET_DEACTIVATE);
    tl_packet_put_empty(&out, TL_PACKET_PERIODIC_SELECTION);
    save_and_clear("agent/plain", &out);

    tl_ack_encode(&out, TL_FEATURE_SHARED_MEMORY);
    save_and_clear("agent/extended", &out);
}

static void declare(tl_buffer *out, tl_declaration_type type, const void *body, uint16_t size)
{
    tl_put_bytes(out, &(tl_declaration_header){(uint16_t)type, size, 1},
                 sizeof(tl_declaration_header));
    tl_put_bytes(out, body, size);
}

static void end_section(tl_buffer *out)
{
    tl_put_bytes(out, RING_SECTION_END, strlen(RING_SECTION_END));
}

#define RECORD(type, ...)                                                                          \
    TL_RECORD_##type | sizeof((uint64_t[]){__VA_ARGS__}) / 8 << TL_TAG_TYPE_BITS, __VA_ARGS__

static void make_rings_seed(void)
{
    const ring_picture picture = {7, 1, 2, .slots = {{TL_SLOT_LIVE, 1}, {TL_SLOT_ENDED, 3, 2, 1}}};
    const uint64_t chunks[PICTURED_CHUNKS][16] = {
        {RECORD(CLOCK, 1), RECORD(THREAD, 42, 't'), RECORD(STEP_BEGIN, 1), TL_TAG_BEGIN | 1,
         RECORD(ARG, 1 | (uint64_t)TL_VALUE_TEXT << 32, 'x'), TL_RECORD_END, RECORD(LINK, 1)},
        {RECORD(WAIT, 9), RECORD(ASYNC_BEGIN, 1), RECORD(DETACH, 5), RECORD(ASYNC_END, 5),
         TL_RECORD_STEP_END, TL_RECORD_CUT},
        {RECORD(INSTANT, 1), RECORD(ARG, 1, 7), TL_RECORD_END, RECORD(GAP, 1, 1, 1)},
    };

    tl_buffer out = {0};
    tl_put_bytes(&out, &picture, sizeof picture);
    end_section(&out);
    declare(&out, TL_DECLARE_NAME, "run", 4);
    declare(&out, TL_DECLARE_DEVICE, &(tl_group_declaration){1, 2}, sizeof(tl_group_declaration));
    declare(&out, TL_DECLARE_COUNTER,
            &(tl_counter_declaration){1, 1, 0, 0, 1, 0, 2, .resolution = 1},
            sizeof(tl_counter_declaration));
    declare(&out, TL_DECLARE_ENTITY, "", 0);
    declare(&out, TL_DECLARE_LABEL, &(tl_fact_declaration){1, 1, 1}, sizeof(tl_fact_declaration));
    end_section(&out);
    for (size_t i = 0; i < PICTURED_CHUNKS; i++) {
        tl_put_bytes(&out, chunks[i], sizeof chunks[i]);
        end_section(&out);
    }
    save_and_clear("rings/every_record", &out);
}

/* Every field that the descriptor has, so that the seed keeps up with control.proto. */
// NOLINTNEXTLINE(misc-no-recursion)
static void put_every_field(tl_buffer *out, const ProtobufCMessageDescriptor *descriptor)
{
    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[i];
        if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
            size_t mark = tl_pb_begin(out, field->id);
            put_every_field(out, field->descriptor);
            tl_pb_end(out, mark);
        } else if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES) {
            tl_pb_string(out, field->id, field->name);
        } else if (field->type == PROTOBUF_C_TYPE_DOUBLE) {
            tl_pb_double(out, field->id, 1);
        } else {
            tl_pb_uint(out, field->id, 1);
        }
    }
}

static void make_control_seed(const char *path, const ProtobufCMessageDescriptor *descriptor)
{
    tl_buffer out = {0};
    tl_put_u32(&out, 0);
    put_every_field(&out, descriptor);
    tl_patch_u32(&out, 0, out.size - sizeof(uint32_t));
    save_and_clear(path, &out);
}

static void make_xspace_seed(const char *path, bool has_loop)
{
    g_autoptr(xspace) x = xspace_new();
    xspace_hostname(x, "host");
    XPLANE(x, "/host:CPU");
    xspace_line(x, 1, "main", 1000);
    XEVENT(x, "TraceContext", 0, 900, XINT("step_num", 3), XTEXT("graph_type", "train"));
    XEVENT(x, "FunctionRun", 10, 500, XINT("id", 5), XINT("_pt", 1), XUINT("_p", 8),
           XTEXT("tf_function_call", "traced-xla"), XINT("tracing_count", 1));
    XEVENT(x, "EagerExecute", 600, 100, XINT("is_func", 0), XGZIP("program", "text"));
    XEVENT(x, "add:AddV2", 610, 50, XDOUBLE("flops", 2), XBYTES("raw", "ab"));
    xspace_line(x, 2, "worker", 1000);
    XEVENT(x, "ExecutorState::Process", 20, 100, XINT("id", 5), XINT("iter_num", 0));
    XEVENT(x, "launch", 30, 20, XINT("correlation_id", 9), XINT("_ct", 1), XUINT("_c", 8));
    XEVENT(x, "ExecutorState::Process", 200, 100, XINT("id", 5), XINT("iter_num", has_loop));
    XPLANE(x, "/device:GPU:0", XINT("core_count", 80), XTEXT("device_vendor", "Nvidia"),
           XINT("clock_rate", 1000), XINT("compute_cap_major", 7));
    xspace_line(x, 7, "Stream #7", 1000);
    xspace_share_stats(x, "gemm", XSTATS(XREF("tf_op", "dense/MatMul:MatMul")));
    XEVENT(x, "gemm", 50, 40, XINT("correlation_id", 9),
           XTEXT("kernel_details", "regs:32 grid:2,1,1 block:64,1,1 occ_pct:50"));
    XEVENT(x, "MemcpyH2D", 95, 10, XTEXT("memcpy_details", "size:64"));
    XPLANE(x, "Task Environment", XINT("profile_start_time", 1700000000000000000));

    g_autoptr(GBytes) bytes = xspace_bytes(x);
    save(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* Makes a seed of it in each format, and frees it. */
static void convert(const char *name, tl_source *source)
{
    static const struct {
        const char *folder;
        tl_export *write;
    } formats[] = {
        {"tap", tl_export_tap}, {"json", tl_export_chrome}, {"xspace", tl_export_xspace}};

    require(source);
    g_autoptr(tl_index) index = tl_index_build(source);
    tl_filter everything = TL_EVERYTHING;
    everything.index = index;
    source->filter = &everything;

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *path = g_strdup_printf("%s/from_%s", formats[i].folder, name);
        g_autoptr(FILE) file = fopen(path, "wbe");
        require(file && formats[i].write(source, file, &(tl_totals){0}, NULL));
    }
    tl_source_free(source);
}

int main(void)
{
    make_pipe_seed();
    make_agent_seed();
    make_rings_seed();
    make_control_seed("control/request", &ctl__request__descriptor);
    make_control_seed("control/reply", &ctl__reply__descriptor);
    make_xspace_seed("xspace/steps", false);
    make_xspace_seed("xspace/loop", true);

    convert("script", &script_random(1, 12)->source);
    convert("xspace", tl_source_open("xspace/steps", NULL, NULL));
    convert("kineto", tl_source_open("json/kineto.json", NULL, NULL));
    convert("chrome", tl_source_open("json/chrome.json", NULL, NULL));
    return 0;
}
