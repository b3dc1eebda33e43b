/* Unpacks a protobuf message from outside. All inline, so that common/ itself needs libc alone. */
#pragma once
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

/* The messages in one field of `message`, and in *ret_count how many. */
static inline ProtobufCMessage *const *tl_messages_in(const ProtobufCMessage *message,
                                                      const ProtobufCFieldDescriptor *field,
                                                      size_t *ret_count)
{
    const void *value = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *ret_count = *(const size_t *)quantifier;
        return *(ProtobufCMessage *const *const *)value;
    }

    bool is_chosen =
        !(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) || *(const uint32_t *)quantifier == field->id;
    *ret_count = is_chosen && *(ProtobufCMessage *const *)value;
    return value;
}

// NOLINTNEXTLINE(misc-no-recursion): none of our messages holds its own kind
static inline bool tl_has_field_zero(const ProtobufCMessage *message)
{
    bool found = false;
    for (unsigned i = 0; i < message->n_unknown_fields; i++)
        found |= message->unknown_fields[i].tag == 0;

    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        size_t count;
        for (ProtobufCMessage *const *inner = tl_messages_in(message, field, &count); count > 0;
             count--)
            found |= tl_has_field_zero(*inner++);
    }
    return found;
}

/* NULL if it is malformed. protobuf-c takes a field numbered 0 if the number is padded, and then
 * packs what it cannot unpack, so such a message could not be copied. */
static inline void *tl_message_unpack(const ProtobufCMessageDescriptor *descriptor,
                                      const void *bytes, size_t size)
{
    ProtobufCMessage *message = protobuf_c_message_unpack(descriptor, NULL, size, bytes);
    if (!message || !tl_has_field_zero(message))
        return message;
    protobuf_c_message_free_unpacked(message, NULL);
    return NULL;
}
