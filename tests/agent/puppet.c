#include "tests/agent/puppet.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tapline.h>

enum {
    MAX_WORDS = 8,
    MAX_COUNTERS = 64,
    UNTOUCHED_ERRNO = EDOM,
};

static char *words[MAX_WORDS];
static tapline_counter *counters[MAX_COUNTERS];
static int64_t n_counters;

const char *word(int index)
{
    return words[index] && strcmp(words[index], "-") != 0 ? words[index] : NULL;
}

int64_t number(int index)
{
    return word(index) ? strtoll(word(index), NULL, 0) : 0;
}

static uint32_t id(int index)
{
    return (uint32_t)number(index);
}

static double real(int index)
{
    return word(index) ? strtod(word(index), NULL) : 0;
}

static tapline_name name(int index)
{
    return tapline_intern(word(index));
}

/* counter CATEGORY NAME FLAGS UNITS DEVICE GROUP CORES: answers with a handle, from 0. */
static int64_t declare_counter(void)
{
    counters[n_counters] = tapline_counter_declare(
        &(tapline_counter_spec){sizeof(tapline_counter_spec), word(1), word(2), .flags = id(3),
                                .units = word(4), .device = id(5), .group = id(6), .cores = id(7)});
    return n_counters++;
}

/* add HANDLE VALUE CORE, and its like. */
static tapline_counter *counter(void)
{
    return tapline_counter_core(counters[number(1)], id(3));
}

#define CALLS(ASK, DO)                                                                             \
    DO(init, tapline_init())                                                                       \
    ASK(recording, tapline_recording())                                                            \
    ASK(intern, name(1))                                                                           \
    DO(thread_name, tapline_thread_name(word(1)))                                                  \
    DO(begin, tapline_begin(name(1)))                                                              \
    DO(end, tapline_end())                                                                         \
    DO(int, tapline_annotate(tapline_int(name(1), number(2))))                                     \
    DO(uint, tapline_annotate(tapline_uint(name(1), (uint64_t)number(2))))                         \
    DO(double, tapline_annotate(tapline_double(name(1), real(2))))                                 \
    DO(string, tapline_annotate(tapline_string(name(1), word(2))))                                 \
    DO(flops, tapline_flops((uint64_t)number(1)))                                                  \
    DO(bytes, tapline_bytes((uint64_t)number(1)))                                                  \
    DO(instant, tapline_instant(name(1)))                                                          \
    DO(trigger, tapline_trigger(word(1)))                                                          \
    ASK(async_begin, tapline_async_begin(name(1)))                                                 \
    DO(async_end, tapline_async_end(id(1)))                                                        \
    DO(step_begin, tapline_step_begin(number(1)))                                                  \
    DO(step_end, tapline_step_end())                                                               \
    ASK(device, tapline_device_new(word(1), id(2)))                                                \
    ASK(group, tapline_counter_group_new(word(1), id(2)))                                          \
    ASK(counter, declare_counter())                                                                \
    DO(set, tapline_counter_set(counter(), number(2)))                                             \
    DO(add, tapline_counter_add(counter(), number(2)))                                             \
    DO(set_double, tapline_counter_set_double(counter(), real(2)))                                 \
    DO(add_double, tapline_counter_add_double(counter(), real(2)))                                 \
    ASK(entity, tapline_entity_new(word(1), word(2)))                                              \
    DO(label, tapline_entity_label(id(1), word(2), word(3)))                                       \
    DO(link, tapline_entity_link(id(1), word(2), id(3)))

#define DEFINE_ASK(command, call)                                                                  \
    static int64_t call_##command(void)                                                            \
    {                                                                                              \
        return call;                                                                               \
    }
#define DEFINE_DO(command, call) DEFINE_ASK(command, ((call), 0))
#define LIST(command, call) {#command, call_##command},

CALLS(DEFINE_ASK, DEFINE_DO)
static const puppet_command calls[] = {CALLS(LIST, LIST){0}};

static void unescape(char *text)
{
    for (const char *from = text; (*text = *from) != '\0'; text++, from++)
        if (from[0] == '%' && from[1] && from[2]) {
            *text = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        }
}

static void split(char *line)
{
    for (int i = 0; i < MAX_WORDS; i++) {
        words[i] = strtok(i == 0 ? line : NULL, " \n");
        if (words[i])
            unescape(words[i]);
    }
}

static const puppet_command *find(const puppet_command *commands)
{
    for (; words[0] && commands->name; commands++)
        if (strcmp(commands->name, words[0]) == 0)
            return commands;
    return NULL;
}

__attribute__((constructor)) static void start_before_main(void)
{
    if (getenv("PUPPET_CONSTRUCTOR")) {
        tapline_init();
        TAPLINE_SPAN("constructor");
    }
}

int main(void)
{
    static char line[1 << 16];

    while (fgets(line, sizeof line, stdin)) {
        split(line);
        const puppet_command *call = find(calls), *command = call ? call : find(puppet_stunts);

        errno = UNTOUCHED_ERRNO;
        int64_t result = command ? command->run() : 0;
        if (!command || (call && errno != UNTOUCHED_ERRNO)) {
            printf("%s %s\n", line, command ? "changed errno" : "is not a command");
            return EXIT_FAILURE;
        }
        printf("ok %" PRId64 "\n", result);
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
