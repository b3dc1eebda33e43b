#include "daemon/heartbeat.h"

#include "common/clock.h"

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BEAT_INTERVAL (10 * TL_MS)
#define STUCK_AFTER (2 * TL_SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_words = PTHREAD_COND_INITIALIZER;
static GPtrArray *words; /* under the lock */
static _Atomic int64_t last_vouched;

/* A short time slice puts a thread at the front of a crowded run queue, and needs no privilege.
 * Kernels before 6.12 ignore it. glibc has no wrapper. */
static void ask_to_be_punctual(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {sizeof attributes, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
                    .runtime = 100 * TL_US};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *beat(void *unused)
{
    (void)unused;
    ask_to_be_punctual();
    for (;;) {
        pthread_mutex_lock(&lock);
        while (words->len == 0)
            pthread_cond_wait(&has_words, &lock);
        bool is_stuck = tl_now() - last_vouched > STUCK_AFTER;
        for (guint i = 0; !is_stuck && i < words->len; i++)
            atomic_fetch_add((_Atomic uint32_t *)words->pdata[i], 1);
        pthread_mutex_unlock(&lock);
        g_usleep(BEAT_INTERVAL / TL_US);
    }
    return NULL;
}

void heartbeat_add(_Atomic uint32_t *word)
{
    heartbeat_vouch();
    atomic_fetch_add(word, 1);

    pthread_mutex_lock(&lock);
    if (!words) {
        words = g_ptr_array_new();
        g_thread_unref(g_thread_new("heartbeat", beat, NULL));
    }
    g_ptr_array_add(words, (void *)word);
    pthread_cond_signal(&has_words);
    pthread_mutex_unlock(&lock);
}

void heartbeat_remove(_Atomic uint32_t *word)
{
    pthread_mutex_lock(&lock);
    if (words)
        g_ptr_array_remove_fast(words, (void *)word);
    pthread_mutex_unlock(&lock);
}

void heartbeat_vouch(void)
{
    last_vouched = tl_now();
}
