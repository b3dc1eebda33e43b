#include "protocol/control.h"

#include "common/message.h"

void tl_control_put(tl_buffer *out, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    tl_put_u32(out, (uint32_t)size);

    uint8_t *room = tl_buffer_room(out, size);
    if (room)
        out->size += protobuf_c_message_pack(message, room);
}

void *tl_control_take(tl_buffer *in, const ProtobufCMessageDescriptor *descriptor, size_t max_size,
                      tl_problem *ret_problem)
{
    tl_reader reader = tl_reader_of(in->data, in->size);
    size_t size = tl_read_u32(&reader);
    const uint8_t *bytes = tl_read_bytes(&reader, size);

    *ret_problem = size > max_size ? "a control message is too long" : NULL;
    if (!bytes || *ret_problem)
        return NULL;

    void *message = tl_message_unpack(descriptor, bytes, size);
    tl_buffer_consume(in, in->size - reader.left);
    if (!message)
        *ret_problem = "a control message is malformed";
    return message;
}
