/* The codes that say what each event is, and the guess that keeps most of them alike.
 *
 * A program mostly does what it did last time. So both writer and reader guess that the next host
 * span is the one that last followed the same begin in the same way: directly, or after an end. A
 * right guess is one code whatever the name, which leaves little for a compressor to search for. */
#pragma once
#include <stdint.h>

/* Lower codes are event types. */
enum {
    TL_CODE_GUESSED = 31,    /* the guessed host span begins */
    TL_CODE_FIRST_NAME = 32, /* plus the name of any other host span that begins */
    TL_GUESS_COUNT = 512,
};

/* All zeros at the start of each block. Only host begins and TL_EVENT_END change it. */
typedef struct {
    uint32_t context;
    uint32_t names[TL_GUESS_COUNT];
} tl_guesses;

/* Conditions are 1 or 0. These take no branch, as begins and ends alternate unpredictably. */

static inline uint32_t tl_only_if(uint32_t condition, uint32_t value)
{
    return value & -condition;
}

/* Returns the next context. An end's `name` is 0. A reader cannot go on until it has the result, so
 * the way from `name` to it is kept short. */
static inline uint32_t tl_guesses_learn(uint32_t *names, uint32_t context, uint32_t is_begin,
                                        uint32_t name)
{
    uint32_t if_end = is_begin - 1;
    names[context] = name | (names[context] & if_end);
    return 2 * name % TL_GUESS_COUNT | ((context | 1) & if_end);
}
