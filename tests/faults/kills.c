/* SIGKILL at a hundred moments that a seed chooses. The sleeps here are those moments. */
#include "common/clock.h"
#include "tests/faults/counted.h"
#include "tests/faults/probes.h"

#include <signal.h>

#define COUNTED (BUILD_DIR "/tests/faults/counted")
#define LONGEST_LIFE_US                                                                            \
    1500000 /* of a daemon's recording: well over the second that may be lost                      \
             */

enum {
    N_KILLS = 100,
    N_LANES = 50, /* daemons at once, each with a workload and folders of its own */
};

SANDBOXED_SUITE(kills);

static counted_truth read_truth(const char *path)
{
    counted_truth truth;
    FILE *file = fopen(path, "re");
    cr_assert(file && fread(&truth, sizeof truth, 1, file) == 1);
    fclose(file);
    return truth;
}

/* By victim, in the order in which they connected, and by thread. */
static struct {
    uint64_t n_calls, n_outer;
} seen[N_KILLS][COUNTED_THREADS];

static void tally_calls(void *context, const tl_span *span)
{
    const tl_source *source = context;
    const tl_track *track = tl_catalog_track(source->catalog, span->track);
    int thread = track->name[0] - '0';

    if (span->depth == 0)
        seen[track->process][thread].n_outer +=
            span->fate == TL_FATE_OPEN && strcmp(name_of(source, span), "outer") == 0;
    else if (g_str_has_prefix(name_of(source, span), "op"))
        seen[track->process][thread].n_calls += span->fate == TL_FATE_OPEN ? 1 : 2;
}

Test(kills, of_the_workload_lose_no_finished_span_and_show_the_open_ones)
{
    static counted_truth truths[N_KILLS];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    sandbox_start_daemon();
    g_autoptr(child) recorder = START_RECORDER("out.tap", "--all");

    for (int i = 0; i < N_KILLS; i++) {
        g_autoptr(child) victim = child_start(ARGV(COUNTED, "truth", "0"));
        await_line(victim->out, "ready");
        g_usleep((gulong)g_rand_int_range(random, 0, 3000));
        kill(victim->pid, SIGKILL);
        assert_equal(child_wait(victim), 128 + SIGKILL);
        truths[i] = read_truth("truth");
    }
    kill(recorder->pid, SIGINT);
    assert_ends(recorder, 0, "100 processes");

    tl_totals totals = walk_capture("out.tap", tally_calls);
    assert_equal(totals.lost_events + totals.cut_spans, 0);
    cr_assert_gt(totals.open_spans, N_KILLS * COUNTED_THREADS, "no kill fell inside an inner span");
    for (int i = 0; i < N_KILLS; i++) {
        for (int thread = 0; thread < COUNTED_THREADS; thread++) {
            /* The last call may have been made, and not yet published. */
            cr_assert_leq(seen[i][thread].n_calls - truths[i].n_calls[thread], 1, "victim %d", i);
            assert_equal(seen[i][thread].n_outer, 1);
        }
    }
}

typedef struct {
    char *folder, *truth;
    child *workload, *daemon, *command;
    char *capture;
    int64_t on_since, killed_at;
} lane;

static child *start_in(const lane *self, const char *const *argv)
{
    setenv("TAPLINE_RUNTIME_DIR", self->folder, true);
    setenv("TAPLINE_DATA_DIR", self->folder, true);
    return child_start(argv);
}

static child *start_switching_on(const lane *self)
{
    return start_in(self, ARGV(TAPLINE, "timeline", "on", "--all", "--json"));
}

/* Asks again for as long as the workload has not found the daemon. */
static void finish_switching_on(lane *self)
{
    for (;; self->command = start_switching_on(self)) {
        g_autoptr(child) command = self->command;
        g_autoptr(outcome) result = child_finish(command);
        assert_outcome(result, 0, "");
        g_autoptr(json_t) reply = json_loads(result->out, 0, NULL);
        if (length_at(reply, "processes") == 1) {
            self->capture = g_strdup(text_at(reply, "path"));
            self->on_since = tl_now();
            return;
        }
    }
}

static void start_daemons_and_record(lane *lanes)
{
    for (lane *each = lanes; each < lanes + N_LANES; each++) {
        each->daemon = start_in(each, ARGV(TAPLINED, "--no-armnn"));
        await_line(each->daemon->err, "listening in");
        each->command = start_switching_on(each);
    }
    for (lane *each = lanes; each < lanes + N_LANES; each++)
        finish_switching_on(each);
}

static void kill_daemons(lane *lanes, GRand *random)
{
    for (lane *each = lanes; each < lanes + N_LANES; each++) {
        g_usleep((gulong)g_rand_int_range(random, 0, 2 * LONGEST_LIFE_US / N_LANES));
        each->killed_at = tl_now();
        kill(each->daemon->pid, SIGKILL);
    }
}

static int64_t last_step[COUNTED_THREADS];

static void check_no_step_is_missing(void *unused, const tl_step *step)
{
    (void)unused;
    if (last_step[step->track] > 0)
        assert_equal(step->number, last_step[step->track] + 1);
    last_step[step->track] = step->number;
}

static void check_aftermath(lane *self)
{
    assert_equal(child_wait(self->daemon), 128 + SIGKILL);
    child_free(self->daemon);

    g_autofree char *path = self->capture;
    g_autoptr(tl_source) source = tl_source_open(path, NULL, NULL);
    cr_assert(source, "%s does not open", path);
    memset(last_step, 0, sizeof last_step);
    tl_totals totals = tl_walk(source, &(tl_visitor){.step = check_no_step_is_missing});
    assert_contains(source->damage, "cut off");
    assert_equal(totals.lost_events, 0);
    cr_assert_leq(self->killed_at - MAX(totals.last_time, self->on_since), TL_SECOND);
}

static void assert_is_unharmed(lane *self)
{
    counted_truth before = read_truth(self->truth);
    for (int thread = 0; thread < COUNTED_THREADS; thread++)
        while (read_truth(self->truth).n_calls[thread] == before.n_calls[thread])
            sched_yield();

    kill(self->daemon->pid, SIGTERM);
    assert_ends(self->daemon, 0, "");
    assert_ends(self->workload, 0, "");
    child_free(self->daemon);
    child_free(self->workload);
    g_free(self->capture);
    g_free(self->folder);
    g_free(self->truth);
}

Test(kills, of_the_daemon_harm_no_workload_and_lose_at_most_the_last_second)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autofree char *sandbox = g_get_current_dir();
    lane lanes[N_LANES];

    for (int i = 0; i < N_LANES; i++) {
        lanes[i] = (lane){g_strdup_printf("%s/%d", sandbox, i), g_strdup_printf("truth%d", i)};
        lanes[i].workload = start_in(&lanes[i], ARGV(COUNTED, lanes[i].truth, "20000"));
    }
    start_daemons_and_record(lanes);
    for (int i = 0; i < N_LANES; i++)
        await_line(lanes[i].workload->out, "ready");

    for (int round = 0; round < N_KILLS / N_LANES; round++) {
        kill_daemons(lanes, random);
        for (int i = 0; i < N_LANES; i++)
            check_aftermath(&lanes[i]);
        start_daemons_and_record(lanes);
    }
    for (int i = 0; i < N_LANES; i++)
        assert_is_unharmed(&lanes[i]);
}
