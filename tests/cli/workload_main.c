/* A program to record. It carries out its arguments, then with "-" the lines of its input, and
 * prints "done" after each line.
 *
 *   spans N NAME   N spans                      count N   adds N to the counter test/items
 *   steps N        N steps of two spans, "op"   loop N    N threads that make steps for ever
 *   fork N         a child that makes N spans, "forked", and is waited for
 *   trigger 0 WHY  asks for a snapshot */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tapline.h>
#include <unistd.h>

static tapline_counter *items;

static void make_spans(long count, const char *name)
{
    tapline_name interned = tapline_intern(name);
    for (long i = 0; i < count; i++) {
        tapline_begin(interned);
        tapline_end();
    }
}

static void make_step(void)
{
    static _Atomic int64_t number;
    tapline_step_begin(number++);
    make_spans(2, "op");
    tapline_step_end();
}

static void *step_for_ever(void *unused)
{
    for (;; usleep(200))
        make_step();
    return unused;
}

static void carry_out(const char *order)
{
    char *name;
    long count = strtol(order + strcspn(order, " "), &name, 10);
    pthread_t thread;

    if (strncmp(order, "spans", 5) == 0)
        make_spans(count, name + 1);
    if (strncmp(order, "trigger", 7) == 0)
        tapline_trigger(name + 1);
    if (strncmp(order, "count", 5) == 0)
        tapline_counter_add(items, count);
    for (long i = 0; strncmp(order, "steps", 5) == 0 && i < count; i++)
        make_step();
    for (long i = 0; strncmp(order, "loop", 4) == 0 && i < count; i++)
        pthread_create(&thread, NULL, step_for_ever, NULL);
    if (strncmp(order, "fork", 4) == 0 && fork() == 0) {
        make_spans(count, "forked");
        _exit(EXIT_SUCCESS);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    tapline_init();
    items = tapline_counter_new("test", "items", "items", TAPLINE_DELTA);
    tapline_counter_set(tapline_counter_new("test", "depth", "items", TAPLINE_ABSOLUTE), 3);

    for (int i = 1; i < argc; i++)
        carry_out(argv[i]);
    for (char line[256]; strcmp(argv[argc - 1], "-") == 0 && fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        carry_out(line);
        puts("done");
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
