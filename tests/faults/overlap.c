/* Recordings, toggles and tops that come and go on one process, in an order that a seed chooses. */
#include "tests/cli/workload.h"

#include <signal.h>

typedef enum {
    TOGGLE,
    TOP,
    RECORD,
} listener_kind;

typedef struct {
    listener_kind kind;
    bool is_on;
    const char *file;
    child *command;
    int64_t n_due; /* spans made since it came on */
} listener;

SANDBOXED_SUITE(overlap);

static int64_t count_in_next_frame(child *top)
{
    g_autoptr(json_t) frame = json_loads(await_line(top->out, "{"), 0, NULL);
    return count_of(frame, "op");
}

static void come(listener *self, const child *app)
{
    const char *pid = DECIMAL(app->pid);
    if (self->kind == TOGGLE) {
        workload_switch_on(app);
    } else if (self->kind == RECORD) {
        self->command = START_RECORDER(self->file, "--force", "--pid", pid);
    } else {
        self->command = child_start(
            ARGV(TAPLINE, "top", "-i", "100ms", "--json", "--cumulative", "--pid", pid));
        assert_equal(count_in_next_frame(self->command), 0);
    }
    self->n_due = 0;
    self->is_on = true;
}

/* A top, and any that `is_killed`, gets SIGKILL. */
static void go(listener *self, const child *app, bool is_killed)
{
    if (self->kind == TOGGLE) {
        g_autofree char *path = workload_switch_off(app);
        assert_equal(count_in(path, "op"), self->n_due);
    } else if (self->kind == RECORD && !is_killed) {
        g_autoptr(json_t) report = recorder_interrupt(self->command, self->file);
        assert_equal(count_of(report, "op"), self->n_due);
    } else if (!is_killed) {
        int64_t count = 0;
        while (count < self->n_due)
            count = count_in_next_frame(self->command);
        assert_equal(count, self->n_due);
    }
    g_clear_pointer(&self->command, child_free);
    self->is_on = false;
}

Test(overlap, each_gets_exactly_its_own_part_and_the_killed_leave_nothing_recording)
{
    listener all[] = {{TOGGLE},
                      {TOP},
                      {TOP},
                      {RECORD, .file = "a.tap"},
                      {RECORD, .file = "b.tap"},
                      {RECORD, .file = "c.tap"}};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    sandbox_start_daemon();
    g_autoptr(child) app = workload_start();

    for (int move = 0; move < 60; move++) {
        listener *mover = &all[g_rand_int(random) % G_N_ELEMENTS(all)];
        if (mover->is_on)
            go(mover, app, g_rand_int(random) % 3 == 0);
        else
            come(mover, app);

        int n_spans = g_rand_int_range(random, 1, 5000);
        g_autofree char *order = g_strdup_printf("spans %d op", n_spans);
        workload_do(app, order);
        for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
            all[i].n_due += n_spans;
    }

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        if (!all[i].is_on)
            come(&all[i], app);
        go(&all[i], app, true);
    }
    while (is_timeline_on(app->pid))
        continue;
    assert_ends(app, 0, "");
}
