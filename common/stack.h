/* The spans that are open on one track. All zeros is an empty stack.
 *
 * A program that forgets its ends must not cost unbounded memory, so spans deeper than
 * TL_MAX_DEPTH get no frame. They are still counted, which keeps the ends paired. */
#pragma once
#include "common/macros.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TL_MAX_DEPTH = 4096
};

typedef struct {
    int64_t start;
    uint32_t name;
    uint16_t kind;
    /* The rest are for the stack's owner. */
    uint16_t flags;
    uint64_t sum, mark, id;
} tl_frame;

typedef struct {
    tl_frame *frames;
    uint64_t depth;
    uint64_t capacity;
} tl_stack;

void tl_stack_clear(tl_stack *stack);
bool tl_stack_grow(tl_stack *stack);

/* How many of the open spans have a frame. */
static inline uint64_t tl_stack_size(const tl_stack *stack)
{
    return TL_MIN(stack->depth, stack->capacity);
}

/* The next three return NULL for a span without a frame, and when nothing is open. */

static inline tl_frame *tl_stack_top(const tl_stack *stack)
{
    return stack->depth - 1 < stack->capacity ? &stack->frames[stack->depth - 1] : NULL;
}

static inline tl_frame *tl_stack_push(tl_stack *stack, tl_frame frame)
{
    bool fits = tl_likely(stack->depth < stack->capacity) || tl_stack_grow(stack);
    uint64_t index = stack->depth++;
    if (!fits)
        return NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a stack with capacity has frames */
    stack->frames[index] = frame;
    return &stack->frames[index];
}

/* The frame stays readable until the next push. */
static inline tl_frame *tl_stack_pop(tl_stack *stack)
{
    tl_frame *top = tl_stack_top(stack);
    stack->depth -= stack->depth > 0;
    return top;
}
