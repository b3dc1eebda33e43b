#include "protocol/timeline.h"

enum {
    STREAM_VERSION = 4,
    GUID_SIZE = 8,
    BYTES_CUT_BY_ARM_NN = 4,
};

static const char *const declarations[TL_MESSAGE_TYPE_COUNT][4] = {
    {"declareLabel", "declare label", "ps", "guid,value"},
    {"declareEntity", "declare entity", "p", "guid"},
    {"declareEventClass", "declare event class", "pp", "guid,nameGuid"},
    {"declareRelationship", "declare relationship", "Ipppp",
     "relationshipType,relationshipGuid,headGuid,tailGuid,attributeGuid"},
    {"declareEvent", "declare event", "@tp", "timestamp,threadId,eventGuid"},
};

static const char *const known_labels[TL_LABEL_OTHER] = {
    [TL_LABEL_NAME] = "name",
    [TL_LABEL_TYPE] = "type",
    [TL_LABEL_INDEX] = "index",
    [TL_LABEL_BACKEND_ID] = "backendId",
    [TL_LABEL_CHILD] = "child",
    [TL_LABEL_EXECUTION_OF] = "execution_of",
    [TL_LABEL_PROCESS_ID] = "processId",
    [TL_LABEL_LAYER] = "layer",
    [TL_LABEL_WORKLOAD] = "workload",
    [TL_LABEL_NETWORK] = "network",
    [TL_LABEL_CONNECTION] = "connection",
    [TL_LABEL_INFERENCE] = "inference",
    [TL_LABEL_WORKLOAD_EXECUTION] = "workload_execution",
    [TL_LABEL_START_OF_LIFE] = "start_of_life",
    [TL_LABEL_END_OF_LIFE] = "end_of_life",
};

void tl_message_encode(tl_buffer *out, const tl_message *message)
{
    tl_put_u32(out, message->type);
    switch (message->type) {
    case TL_MESSAGE_LABEL:
        tl_put_u64(out, message->guid);
        tl_put_string(out, message->label);
        break;
    case TL_MESSAGE_EVENT_CLASS:
        tl_put_u64(out, message->guid);
        tl_put_u64(out, message->class_name);
        break;
    case TL_MESSAGE_RELATIONSHIP:
        tl_put_u32(out, message->relationship.type);
        tl_put_u64(out, message->guid);
        tl_put_u64(out, message->relationship.head);
        tl_put_u64(out, message->relationship.tail);
        tl_put_u64(out, message->relationship.attribute);
        break;
    case TL_MESSAGE_EVENT:
        tl_put_u64(out, message->event.timestamp);
        tl_put_u32(out, (uint32_t)message->event.thread);
        tl_put_u64(out, message->guid);
        break;
    default:
        tl_put_u64(out, message->guid);
    }
}

tl_problem tl_message_decode(tl_reader *body, size_t thread_id_size, tl_message *ret)
{
    ret->type = tl_read_u32(body);
    switch (ret->type) {
    case TL_MESSAGE_LABEL:
        ret->guid = tl_read_u64(body);
        ret->label = tl_read_string(body);
        break;
    case TL_MESSAGE_ENTITY:
        ret->guid = tl_read_u64(body);
        break;
    case TL_MESSAGE_EVENT_CLASS:
        ret->guid = tl_read_u64(body);
        ret->class_name = tl_read_u64(body);
        break;
    case TL_MESSAGE_RELATIONSHIP:
        ret->relationship.type = tl_read_u32(body);
        ret->guid = tl_read_u64(body);
        ret->relationship.head = tl_read_u64(body);
        ret->relationship.tail = tl_read_u64(body);
        ret->relationship.attribute = tl_read_u64(body);
        break;
    case TL_MESSAGE_EVENT:
        ret->event.timestamp = tl_read_u64(body);
        ret->event.thread = thread_id_size == 8 ? tl_read_u64(body) : tl_read_u32(body);
        ret->guid = tl_read_u64(body);
        break;
    default:
        return "a timeline message has an unknown id";
    }
    return body->failed ? "a timeline message runs past the end of its packet" : NULL;
}

void tl_message_directory_encode(tl_buffer *out)
{
    size_t body = tl_packet_begin(out, TL_PACKET_MESSAGE_DIRECTORY);
    tl_put_u8(out, STREAM_VERSION);
    tl_put_u8(out, GUID_SIZE);
    tl_put_u8(out, TL_THREAD_ID_SIZE);
    tl_put_u32(out, TL_MESSAGE_TYPE_COUNT);
    for (uint32_t id = 0; id < TL_MESSAGE_TYPE_COUNT; id++) {
        tl_put_u32(out, id);
        for (size_t i = 0; i < TL_COUNT(declarations[id]); i++)
            tl_put_string(out, tl_text_of(declarations[id][i]));
    }
    if (!out->failed)
        out->size -= BYTES_CUT_BY_ARM_NN;
    tl_packet_end(out, body);
}

/* The very last string of the directory may lack its NUL. */
static tl_text read_last_string(tl_reader *body)
{
    tl_reader rest = *body;
    if (tl_read_u32(&rest) != rest.left + 1 || rest.failed)
        return tl_read_string(body);

    tl_read_bytes(body, body->left);
    return (tl_text){(const char *)rest.next, rest.left};
}

tl_problem tl_message_directory_decode(tl_reader body, tl_message_directory *ret)
{
    ret->stream_version = tl_read_u8(&body);
    ret->pointer_size = tl_read_u8(&body);
    ret->thread_id_size = tl_read_u8(&body);
    ret->n_declarations = 0;

    for (uint32_t left = tl_read_u32(&body); left > 0 && !body.failed; left--) {
        tl_message_declaration declaration;
        declaration.id = tl_read_u32(&body);
        declaration.name = tl_read_string(&body);
        declaration.display_name = tl_read_string(&body);
        declaration.argument_types = tl_read_string(&body);
        declaration.argument_names = left == 1 ? read_last_string(&body) : tl_read_string(&body);
        if (ret->n_declarations < TL_COUNT(ret->declarations))
            ret->declarations[ret->n_declarations++] = declaration;
    }

    if (body.failed)
        return "the timeline message directory runs past the end of its packet";
    if (ret->pointer_size != GUID_SIZE || (ret->thread_id_size != 4 && ret->thread_id_size != 8))
        return "the timeline message directory has an impossible size of GUID or thread id";
    return NULL;
}

tl_known_label tl_known_label_of(tl_text text)
{
    tl_known_label label = 0;
    while (label < TL_LABEL_OTHER && !tl_text_equal(text, tl_text_of(known_labels[label])))
        label++;
    return label;
}

const char *tl_known_label_text(tl_known_label label)
{
    return known_labels[label];
}

uint64_t tl_label_guid(tl_text text)
{
    return tl_text_hash(text) | UINT64_C(1) << 63;
}

uint64_t tl_event_class_guid(tl_known_label start_or_end_of_life)
{
    bool is_start = start_or_end_of_life == TL_LABEL_START_OF_LIFE;
    return tl_label_guid(tl_text_of(is_start ? "ARMNN_PROFILING_SOL" : "ARMNN_PROFILING_EOL"));
}

void tl_known_labels_encode(tl_buffer *out)
{
    size_t body = tl_packet_begin(out, TL_PACKET_TIMELINE);
    for (tl_known_label label = 0; label < TL_LABEL_OTHER; label++) {
        tl_text text = tl_text_of(known_labels[label]);
        uint64_t guid = tl_label_guid(text);

        tl_message_encode(out, &(tl_message){TL_MESSAGE_LABEL, guid, .label = text});
        if (label >= TL_LABEL_START_OF_LIFE)
            tl_message_encode(out, &(tl_message){TL_MESSAGE_EVENT_CLASS, tl_event_class_guid(label),
                                                 .class_name = guid});
    }
    tl_packet_end(out, body);
}
