/* The input is a stream on the control socket. It is read as requests, and again as replies. */
#include "protocol/control.h"
#include "capture/catalog.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/mutate.h"

enum {
    READ_SIZE = 61
};

static void require_complete(const ProtobufCMessage *message);

/* Those who take a message follow a string, and the chosen member of a oneof, without a check. */
static void require_complete_field(const ProtobufCMessage *message, // NOLINT(misc-no-recursion)
                                   const ProtobufCFieldDescriptor *field)
{
    bool is_in_oneof = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
    bool is_message = field->type == PROTOBUF_C_TYPE_MESSAGE;
    if ((!is_message && field->type != PROTOBUF_C_TYPE_STRING) ||
        (is_in_oneof && G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) != field->id))
        return;

    void **values = G_STRUCT_MEMBER_P(message, field->offset);
    size_t count = 1;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        values = *values;
        count = G_STRUCT_MEMBER(size_t, message, field->quantifier_offset);
    } else if (is_message && !is_in_oneof && !*values) {
        count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        require(values[i]);
        if (is_message)
            require_complete(values[i]);
    }
}

static void require_complete(const ProtobufCMessage *message) // NOLINT(misc-no-recursion)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++)
        require_complete_field(message, &message->descriptor->fields[i]);
}

/* The daemon keeps copies of requests, and sends parts of them back. */
static void use_message(const ProtobufCMessage *message)
{
    ProtobufCMessage *copy = tl_message_copy(message);
    tl_auto_buffer wire = {0};
    tl_problem problem;

    require_complete(message);
    tl_control_put(&wire, copy);
    void *echo = tl_control_take(&wire, message->descriptor, SIZE_MAX, &problem);
    require(echo && wire.size == 0);
    tl_message_free(echo);
    tl_message_free(copy);
}

static void read_stream(const uint8_t *bytes, size_t size,
                        const ProtobufCMessageDescriptor *descriptor, size_t max_size)
{
    tl_auto_buffer in = {0};
    tl_problem problem = NULL;

    for (size_t at = 0; at < size && !problem; at += READ_SIZE) {
        tl_put_bytes(&in, bytes + at, MIN(size - at, READ_SIZE));
        for (void *message; (message = tl_control_take(&in, descriptor, max_size, &problem));) {
            use_message(message);
            tl_message_free(message);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_stream(bytes, size, &ctl__request__descriptor, TL_MAX_REQUEST);
    read_stream(bytes, size, &ctl__reply__descriptor, TL_MAX_REPLY);
    return 0;
}

static bool copy_message(tl_buffer *out, tl_reader *in, GRand *random)
{
    uint32_t size = tl_read_u32(in);
    tl_reader body = tl_reader_of(tl_read_bytes(in, size), size);
    if (in->failed)
        return false;

    tl_put_u32(out, 0);
    size_t start = out->size;
    if (random)
        mutate_protobuf(out, body, random);
    else
        put_rest(out, body);
    tl_patch_u32(out, start - sizeof size, out->size - start);
    return true;
}

static void mutate_messages(tl_buffer *out, tl_reader in, GRand *random)
{
    mutate_parts(out, in, random, copy_message);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    return mutate_input(mutate_messages, bytes, size, max_size, seed);
}
