/* A program that calls the public API as lines on its standard input tell it to.
 *
 * A line is a command and its words, parted by spaces. In a word, %XX is a byte, and "-" is NULL.
 * Each command is answered with "ok" and a number. The program exits when its input ends. */
#pragma once
#include <stdint.h>

typedef struct {
    const char *name;
    int64_t (*run)(void);
} puppet_command;

/* What programs do to their libraries, as against what they ask of them. Ends with a NULL name. */
extern const puppet_command puppet_stunts[];

/* The words of the command that is running, from 1. Those that it lacks are NULL and 0. */
const char *word(int index);
int64_t number(int index);
