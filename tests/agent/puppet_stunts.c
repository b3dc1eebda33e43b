#include "tests/agent/puppet.h"

#include "common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <tapline.h>
#include <unistd.h>

enum {
    MAX_THREADS = 256
};

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0)
        abort();
    return thread;
}

static void repeat_span(const char *text, int64_t count)
{
    tapline_name name = tapline_intern(text);
    for (int64_t i = 0; i < count; i++) {
        tapline_begin(name);
        tapline_end();
    }
}

/* spans NAME COUNT */
static int64_t spans(void)
{
    repeat_span(word(1), number(2));
    return 0;
}

/* nest NAME DEPTH */
static int64_t nest(void)
{
    for (int64_t i = 0; i < number(2); i++)
        tapline_begin(tapline_intern(word(1)));
    for (int64_t i = 0; i < number(2); i++)
        tapline_end();
    return 0;
}

static void *run_spans(void *all_alive)
{
    spans();
    pthread_barrier_wait(all_alive);
    return NULL;
}

/* threads NAME COUNT THREADS */
static int64_t threads(void)
{
    pthread_t started[MAX_THREADS];
    pthread_barrier_t all_alive;
    const int64_t count = number(3);

    pthread_barrier_init(&all_alive, NULL, (unsigned)count);
    for (int64_t i = 0; i < count; i++)
        started[i] = start_thread(run_spans, &all_alive);
    for (int64_t i = 0; i < count; i++)
        pthread_join(started[i], NULL);
    return pthread_barrier_destroy(&all_alive);
}

static void *run_for_ever(void *unused)
{
    static const char *const levels[] = {"0", "1", "2", "3", "4"};
    for (unsigned round = 0;; round++) {
        for (int depth = 0; depth < 5; depth++)
            tapline_begin(tapline_intern(levels[depth]));
        if (round % 16 == 0)
            usleep(200);
        for (int depth = 0; depth < 5; depth++)
            tapline_end();
    }
    return unused;
}

/* background THREADS: each makes spans five deep, named after their depth, until the exit. */
static int64_t background(void)
{
    for (int64_t i = 0; i < number(1); i++)
        pthread_detach(start_thread(run_for_ever, NULL));
    return 0;
}

static pthread_barrier_t parking;

static void *run_when_woken(void *unused)
{
    pthread_barrier_wait(&parking);
    spans();
    pthread_barrier_wait(&parking);
    for (;;)
        pause();
    return unused;
}

/* park THREADS */
static int64_t park(void)
{
    pthread_barrier_init(&parking, NULL, (unsigned)number(1) + 1);
    for (int64_t i = 0; i < number(1); i++)
        pthread_detach(start_thread(run_when_woken, NULL));
    return 0;
}

/* wake NAME COUNT: each parked thread makes those spans, and then sleeps for good. */
static int64_t wake(void)
{
    pthread_barrier_wait(&parking);
    pthread_barrier_wait(&parking);
    return 0;
}

/* timed_nests COUNT FILLERS: each is "outer" around "inner", which lasts 1 ms or more and holds
 * the fillers. Answers with the longest so far, in nanoseconds. */
static int64_t timed_nests(void)
{
    static int64_t longest;
    for (int64_t i = 0; i < number(1); i++) {
        int64_t start = tl_now();
        tapline_begin(tapline_intern("outer"));
        tapline_begin(tapline_intern("inner"));
        repeat_span("filler", number(2));
        while (tl_now() - start < TL_MS)
            continue;
        tapline_end();
        tapline_end();
        int64_t length = tl_now() - start;
        longest = TL_MAX(longest, length);
    }
    return longest;
}

static _Atomic int64_t longest_gap_ns, n_beats;

static void *run_pulse(void *unused)
{
    for (int64_t last = tl_now();; n_beats++) {
        usleep(1000);
        repeat_span("beat", 1);
        int64_t now = tl_now();
        if (now - last > longest_gap_ns)
            longest_gap_ns = now - last;
        last = now;
    }
    return unused;
}

/* Starts a thread that makes a span every millisecond. */
static int64_t pulse(void)
{
    return pthread_detach(start_thread(run_pulse, NULL));
}

/* Answers with the pulse's longest gap since it was last asked, the one under way included. */
static int64_t longest_gap(void)
{
    for (int64_t seen = n_beats; n_beats == seen;)
        usleep(100);
    return atomic_exchange(&longest_gap_ns, 0);
}

static void *run_async_end(void *unused)
{
    tapline_async_end((tapline_async)number(1));
    return unused;
}

/* end_elsewhere ID */
static int64_t end_elsewhere(void)
{
    return pthread_join(start_thread(run_async_end, NULL), NULL);
}

static void *run_as_namesake(void *name)
{
    tapline_thread_name(name);
    repeat_span(name, 1);
    return NULL;
}

/* churn THREADS: one after another, each with one span that has the thread's own name. */
static int64_t churn(void)
{
    char name[32];
    for (int64_t i = 0; i < number(1); i++) {
        snprintf(name, sizeof name, "t%" PRId64, i);
        pthread_join(start_thread(run_as_namesake, name), NULL);
    }
    return 0;
}

/* names COUNT: a span for each. Answers with how many kept their number. */
static int64_t names(void)
{
    const tapline_name first = tapline_intern("n0");
    char name[32];
    int64_t kept = 0;

    for (int64_t i = 0; i < number(1); i++) {
        snprintf(name, sizeof name, "n%" PRId64, i);
        repeat_span(name, 1);
    }
    for (int64_t i = 0; i < number(1); i++) {
        snprintf(name, sizeof name, "n%" PRId64, i);
        kept += tapline_intern(name) == first + i;
    }
    return kept;
}

static void make_childs_spans(void)
{
    char name[32];
    snprintf(name, sizeof name, "child%d", getpid());
    repeat_span(name, number(2));
}

/* fork CHILDREN SPANS: their spans are named after their pids. Answers with how many ended well. */
static int64_t fork_children(void)
{
    int64_t n_well = 0;
    for (int64_t i = 0; i < number(1); i++) {
        pid_t pid = fork();
        if (pid == 0) {
            make_childs_spans();
            _exit(EXIT_SUCCESS);
        }
        int status;
        n_well += waitpid(pid, &status, 0) == pid && status == 0;
    }
    return n_well;
}

/* crowd CHILDREN SPANS: the same, but they stay for as long as their parent does. */
static int64_t crowd(void)
{
    int64_t n_started = 0;
    int done[2];
    if (pipe2(done, O_CLOEXEC) < 0)
        abort();

    for (int64_t i = 0; i < number(1); i++) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            make_childs_spans();
            if (write(done[1], "", 1) == 1)
                pause();
            _exit(EXIT_FAILURE);
        }
        n_started += read(done[0], &(char){0}, 1);
    }
    return n_started;
}

/* take_descriptors PATH: closes all but the standard ones, and opens PATH under their numbers. */
static int64_t take_descriptors(void)
{
    closefrom(STDERR_FILENO + 1);
    for (int i = 0; i < 8; i++)
        if (open(word(1), O_RDWR | O_CREAT | O_CLOEXEC, 0600) < 0)
            return -1;
    return 0;
}

/* close FD */
static int64_t close_descriptor(void)
{
    return close((int)number(1));
}

/* is_open FD */
static int64_t is_open(void)
{
    return fcntl((int)number(1), F_GETFD) >= 0;
}

/* Answers with a digest of the dispositions and the mask. */
static int64_t signals(void)
{
    sigset_t mask;
    uint64_t digest = 0;

    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int signal_number = 1; signal_number < NSIG; signal_number++) {
        struct sigaction action = {0};
        sigaction(signal_number, NULL, &action);
        digest = digest * 31 + (uintptr_t)action.sa_handler * 2 +
                 (sigismember(&mask, signal_number) == 1);
    }
    return (int64_t)digest;
}

/* sigwait COUNT: a thread that does not block SIGUSR2 would be chosen for it, and die. */
static int64_t wait_for_own_signals(void)
{
    sigset_t only;
    int64_t n_caught = 0;

    sigemptyset(&only);
    sigaddset(&only, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    for (int64_t i = 0; i < number(1); i++)
        n_caught += kill(getpid(), SIGUSR2) == 0 && sigwaitinfo(&only, NULL) == SIGUSR2;
    return n_caught;
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

/* tick MICROSECONDS: a signal at that interval, as from a sampling profiler. */
static int64_t tick(void)
{
    const struct timeval interval = {.tv_usec = number(1)};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
    return setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
}

/* From now on, reserving pages fails as it does when touching them would raise SIGBUS. */
static int64_t starve(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MADV_POPULATE_WRITE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EFAULT),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){TL_COUNT(rules), rules}) <
            0)
        abort();
    return 0;
}

/* await_recording 0|1 */
static int64_t await_recording(void)
{
    while (tapline_recording() != number(1))
        usleep(1000);
    return 0;
}

/* work MILLISECONDS */
static int64_t work(void)
{
    return usleep((useconds_t)number(1) * 1000);
}

/* locale NAME */
static int64_t use_locale(void)
{
    return setlocale(LC_ALL, word(1)) != NULL;
}

static int64_t peak_kib(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_maxrss : -1;
}

/* How often the calling thread has gone to sleep. */
static int64_t sleeps(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : -1;
}

static int64_t own_pid(void)
{
    return getpid();
}

static int64_t exit_process(void)
{
    exit((int)number(1));
}

static int64_t exit_thread(void)
{
    pthread_exit(NULL);
}

const puppet_command puppet_stunts[] = {
    {"spans", spans},
    {"nest", nest},
    {"threads", threads},
    {"background", background},
    {"park", park},
    {"wake", wake},
    {"timed_nests", timed_nests},
    {"pulse", pulse},
    {"longest_gap", longest_gap},
    {"end_elsewhere", end_elsewhere},
    {"churn", churn},
    {"names", names},
    {"fork", fork_children},
    {"crowd", crowd},
    {"take_descriptors", take_descriptors},
    {"close", close_descriptor},
    {"is_open", is_open},
    {"signals", signals},
    {"sigwait", wait_for_own_signals},
    {"tick", tick},
    {"starve", starve},
    {"await_recording", await_recording},
    {"work", work},
    {"locale", use_locale},
    {"peak_kib", peak_kib},
    {"sleeps", sleeps},
    {"pid", own_pid},
    {"exit", exit_process},
    {"pthread_exit", exit_thread},
    {0},
};
