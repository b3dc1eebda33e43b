#include "tests/faults/counted.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <tapline.h>
#include <unistd.h>

static counted_truth *truth;
static useconds_t pause_us;
static pthread_barrier_t all_begun;

static void *make_steps(void *number)
{
    _Atomic uint64_t *published = &truth->n_calls[(uintptr_t)number];
    uint64_t n_calls = 0;
    char text[32] = {(char)('0' + (uintptr_t)number)};

    tapline_thread_name(text);
    tapline_begin(tapline_intern("outer"));
    pthread_barrier_wait(&all_begun);

    for (int step = 0;; step++) {
        snprintf(text, sizeof text, "op%d",
                 step % 1000); /* so that a kill may find a name half made */
        tapline_name name = tapline_intern(text);
        tapline_step_begin(step);
        for (int i = 0; i < COUNTED_SPANS_A_STEP; i++) {
            tapline_begin(name);
            *published = ++n_calls;
            tapline_end();
            *published = ++n_calls;
        }
        if (pause_us > 0)
            usleep(pause_us);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int fd = argc == 3 ? open(argv[1], O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    if (ftruncate(fd, sizeof *truth) < 0)
        return EXIT_FAILURE;
    truth = mmap(NULL, sizeof *truth, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    pause_us = (useconds_t)strtoul(argv[2], NULL, 10);

    tapline_init();
    while (!tapline_recording())
        usleep(1000);

    pthread_barrier_init(&all_begun, NULL, COUNTED_THREADS + 1);
    for (uintptr_t i = 0; i < COUNTED_THREADS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, make_steps, (void *)i) != 0)
            return EXIT_FAILURE;
        pthread_detach(thread);
    }
    pthread_barrier_wait(&all_begun);
    puts("ready");
    fflush(stdout);

    while (getchar() != EOF)
        continue;
    return EXIT_SUCCESS;
}
