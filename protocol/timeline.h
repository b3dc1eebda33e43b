/* Timeline packets: the directory of message kinds, and the five messages of the entity graph. */
#pragma once
#include "protocol/packet.h"

typedef enum {
    TL_MESSAGE_LABEL,
    TL_MESSAGE_ENTITY,
    TL_MESSAGE_EVENT_CLASS,
    TL_MESSAGE_RELATIONSHIP,
    TL_MESSAGE_EVENT,
    TL_MESSAGE_TYPE_COUNT,
} tl_message_type;

typedef enum {
    TL_RELATION_RETENTION,
    TL_RELATION_EXECUTION,
    TL_RELATION_DATA,
    TL_RELATION_LABEL,
} tl_relation_type;

typedef struct {
    tl_message_type type;
    uint64_t guid;
    union {
        tl_text label;
        uint64_t class_name; /* the GUID of a label */
        struct {
            uint32_t type;
            uint64_t head, tail, attribute;
        } relationship;
        struct {
            uint64_t timestamp, thread;
        } event;
    };
} tl_message;

enum {
    TL_THREAD_ID_SIZE = 4
};

/* Unlike other encoders, this appends one message to the body of a TL_PACKET_TIMELINE. */
void tl_message_encode(tl_buffer *out, const tl_message *message);
/* Takes one message from the front of `body`. */
tl_problem tl_message_decode(tl_reader *body, size_t thread_id_size, tl_message *ret);

typedef struct {
    uint32_t id;
    tl_text name, display_name, argument_types, argument_names;
} tl_message_declaration;

typedef struct {
    uint8_t stream_version, pointer_size, thread_id_size;
    size_t n_declarations; /* further ones are checked and left out */
    tl_message_declaration declarations[TL_MESSAGE_TYPE_COUNT];
} tl_message_directory;

/* Cut four bytes short, as Arm's tools are used to. The decoder takes both forms. */
void tl_message_directory_encode(tl_buffer *out);
tl_problem tl_message_directory_decode(tl_reader body, tl_message_directory *ret);

/* The labels that give the graph its meaning, in the order in which they are sent. */
typedef enum {
    TL_LABEL_NAME,
    TL_LABEL_TYPE,
    TL_LABEL_INDEX,
    TL_LABEL_BACKEND_ID,
    TL_LABEL_CHILD,
    TL_LABEL_EXECUTION_OF,
    TL_LABEL_PROCESS_ID,
    TL_LABEL_LAYER,
    TL_LABEL_WORKLOAD,
    TL_LABEL_NETWORK,
    TL_LABEL_CONNECTION,
    TL_LABEL_INFERENCE,
    TL_LABEL_WORKLOAD_EXECUTION,
    TL_LABEL_START_OF_LIFE,
    TL_LABEL_END_OF_LIFE,
    TL_LABEL_OTHER,
} tl_known_label;

/* The protocol has no way to mark loss, so our agent tags its network with this and a count. */
#define TL_LOSS_LABEL "tapline_lost_events"

tl_known_label tl_known_label_of(tl_text text);
const char *tl_known_label_text(tl_known_label label);

/* The GUIDs that an agent sends. A server must not rely on them: they vary with the C++ library. */
uint64_t tl_label_guid(tl_text text);
uint64_t tl_event_class_guid(tl_known_label start_or_end_of_life);

void tl_known_labels_encode(tl_buffer *out);
