#include "common/buffer.h"

#include <stdlib.h>

enum {
    SMALLEST_CAPACITY = 64
};

void tl_buffer_clear(tl_buffer *buffer)
{
    free(buffer->data);
    *buffer = (tl_buffer){.big_endian = buffer->big_endian};
}

bool tl_buffer_grow(tl_buffer *buffer, size_t room)
{
    size_t capacity = TL_MAX(buffer->size + room + SMALLEST_CAPACITY, 2 * buffer->capacity);
    uint8_t *data = buffer->failed ? NULL : realloc(buffer->data, capacity);

    buffer->failed = !data;
    buffer->capacity = data ? capacity : buffer->size;
    if (data)
        buffer->data = data;
    return data;
}

void *tl_buffer_element(tl_buffer *buffer, size_t index, size_t element_size)
{
    size_t needed = (index + 1) * element_size;
    if (needed > buffer->size) {
        uint8_t *room = tl_buffer_room(buffer, needed - buffer->size);
        if (!room)
            return NULL;
        memset(room, 0, needed - buffer->size);
        buffer->size = needed;
    }
    return buffer->data + index * element_size;
}

void tl_buffer_consume(tl_buffer *buffer, size_t size)
{
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size);
}
