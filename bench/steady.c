/* Spans at a steady rate, in bursts every 50 ms, from any number of threads and processes.
 *
 *     steady PROCESSES THREADS SPANS_A_SECOND SECONDS
 *
 * The rate is each thread's. It prints "ready" once all the processes have started. */
#include "common/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <tapline.h>
#include <unistd.h>

enum {
    BURSTS_A_SECOND = 20,
    N_NAMES = 64,
    MAX_THREADS = 1024
};

static long spans_a_burst, n_bursts;
static tapline_name names[N_NAMES];
static tapline_counter *bursts_done;

static void *emit(void *unused)
{
    int64_t due = tl_clock_ns(CLOCK_MONOTONIC);
    unsigned state = (unsigned)gettid();

    for (long burst = 0; burst < n_bursts; burst++) {
        for (long i = 0; i < spans_a_burst; i++) {
            tapline_begin(names[rand_r(&state) % N_NAMES]);
            tapline_end();
        }
        tapline_counter_add(bursts_done, 1);
        struct timespec next = tl_timespec(due += TL_SECOND / BURSTS_A_SECOND);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
    return unused;
}

static int run_threads(long count)
{
    static pthread_t threads[MAX_THREADS];
    tapline_init();
    bursts_done = tapline_counter_new("steady", "bursts", NULL, TAPLINE_DELTA);
    for (int i = 0; i < N_NAMES; i++) {
        char name[16];
        snprintf(name, sizeof name, "op_%d", i);
        names[i] = tapline_intern(name);
    }

    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, emit, NULL) != 0)
            return EXIT_FAILURE;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    long n_threads = argc == 5 ? strtol(argv[2], NULL, 10) : 0;
    if (n_threads < 1 || n_threads > MAX_THREADS) {
        fputs("usage: steady PROCESSES THREADS SPANS_A_SECOND SECONDS\n", stderr);
        return 2;
    }
    spans_a_burst = strtol(argv[3], NULL, 10) / BURSTS_A_SECOND;
    n_bursts = strtol(argv[4], NULL, 10) * BURSTS_A_SECOND;

    for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
        if (fork() == 0)
            return run_threads(n_threads);
    puts("ready");
    fflush(stdout);

    int failures = 0;
    for (int status; wait(&status) > 0;)
        failures += status != 0;
    return failures > 0;
}
