#include "common/stack.h"

#include <stdlib.h>

void tl_stack_clear(tl_stack *stack)
{
    free(stack->frames);
    *stack = (tl_stack){0};
}

bool tl_stack_grow(tl_stack *stack)
{
    if (stack->depth != stack->capacity || stack->capacity >= TL_MAX_DEPTH)
        return false;

    uint64_t capacity = TL_MAX(8, 2 * stack->capacity);
    tl_frame *frames = realloc(stack->frames, capacity * sizeof *frames);
    if (!frames)
        return false;
    stack->frames = frames;
    stack->capacity = capacity;
    return true;
}
