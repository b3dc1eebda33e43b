/* A server whose requests take a fraction of a millisecond, until one takes 200.
 *
 *     stalling_server [SECONDS] [RELOAD_EVERY_SECONDS]
 *
 * Workers score requests against a table of embeddings. Now and then (by default every 20 s)
 * another thread rebuilds that table, and holds its lock for far too long. To catch it:
 *
 *     tapline trigger add --name stalling_server --span request --over 100ms
 */
#include <tapline.h>

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define RELOAD_SECONDS 0.2
#define SECONDS_BETWEEN_REQUESTS 0.002

enum {
    ROWS = 1024,
    WIDTH = 64,
    N_WORKERS = 2
};

static float table[ROWS][WIDTH];
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static atomic_bool is_over;
static tapline_counter *served, *best_score;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void pause_for(double seconds)
{
    nanosleep(&(struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}, NULL);
}

static void fill(float row[WIDTH], unsigned *state)
{
    for (size_t i = 0; i < WIDTH; i++)
        row[i] = (float)rand_r(state) / (float)RAND_MAX - 0.5F;
}

static void reload_table(double seconds, unsigned *state)
{
    pthread_rwlock_wrlock(&table_lock);
    tapline_begin(TAPLINE_NAME("reload_table"));
    double end = seconds_now() + seconds;
    do
        for (size_t row = 0; row < ROWS; row++)
            fill(table[row], state);
    while (seconds_now() < end);
    tapline_end();
    pthread_rwlock_unlock(&table_lock);
}

static void lock_table(void)
{
    TAPLINE_SPAN("wait_for_table");
    pthread_rwlock_rdlock(&table_lock);
}

static float score(const float query[WIDTH])
{
    TAPLINE_SPAN("score");
    float best = -INFINITY;
    for (size_t row = 0; row < ROWS; row++) {
        float sum = 0;
        for (size_t i = 0; i < WIDTH; i++)
            sum += table[row][i] * query[i];
        best = fmaxf(best, sum);
    }
    return best;
}

static void answer(unsigned *state)
{
    TAPLINE_SPAN("request");
    float query[WIDTH];
    fill(query, state);

    lock_table();
    tapline_counter_set_double(best_score, score(query));
    pthread_rwlock_unlock(&table_lock);
    tapline_counter_add(served, 1);
}

static void *serve(void *state)
{
    tapline_thread_name("worker");
    for (; !is_over; pause_for(SECONDS_BETWEEN_REQUESTS))
        answer(state);
    return NULL;
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : INFINITY;
    double reload_every = argc > 2 ? strtod(argv[2], NULL) : 20;
    if (argc > 3 || !(seconds > 0) || !(reload_every > 0 && reload_every < 1e9)) {
        fputs("usage: stalling_server [SECONDS] [RELOAD_EVERY_SECONDS]\n", stderr);
        return 2;
    }

    tapline_init();
    tapline_thread_name("reloader");
    served = tapline_counter_new("server", "requests", "requests", TAPLINE_DELTA);
    best_score =
        tapline_counter_new("model", "best_score", NULL, TAPLINE_ABSOLUTE | TAPLINE_FLOATING);

    pthread_t workers[N_WORKERS];
    unsigned states[N_WORKERS + 1] = {1, 2, 3};
    reload_table(0, &states[N_WORKERS]);
    for (size_t i = 0; i < N_WORKERS; i++)
        if (pthread_create(&workers[i], NULL, serve, &states[i]) != 0)
            return 1;
    puts("ready");
    fflush(stdout);

    double end = seconds_now() + seconds;
    while (seconds_now() + reload_every < end) {
        pause_for(reload_every);
        reload_table(RELOAD_SECONDS, &states[N_WORKERS]);
    }
    pause_for(fmax(end - seconds_now(), 0));

    is_over = true;
    for (size_t i = 0; i < N_WORKERS; i++)
        pthread_join(workers[i], NULL);
    return 0;
}
