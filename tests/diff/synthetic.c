#include "tests/diff/synthetic.h"

#include "capture/formats/importer.h"
#include "capture/tap_writer.h"
#include "tests/support/check.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <math.h>
#include <unistd.h>

#define CALL_NOISE 0.05
#define STALL_CHANCE 0.05
#define WANDER 0.03
#define WANDER_MEMORY 0.95
#define RUN_NOISE 0.02
#define OP_NOISE 0.01
#define WARM_UP_STEPS 3

typedef struct {
    const run_plan *plan;
    GRand *random;
    tl_importer *importer;
    int64_t now;
    double luck[N_OPS];
} simulation;

static double noise(simulation *self)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(self->random)));
    return radius * cos(2 * G_PI * g_rand_double(self->random)) / (self->plan->is_quiet ? 2 : 1);
}

static void call(simulation *self, const char *name, double ns)
{
    ns *= exp(CALL_NOISE * noise(self));
    if (g_rand_double(self->random) < STALL_CHANCE)
        ns /= pow(1 - g_rand_double(self->random), 1 / 1.2); /* Pareto, with no variance */

    tl_catalog *catalog = tl_importer_source(self->importer)->catalog;
    int64_t start = self->now;
    self->now += llround(ns);
    tl_importer_add_span(self->importer, 0, TL_KIND_HOST,
                         tl_catalog_intern(catalog, tl_text_of(name)), start, self->now, NULL, 0);
}

static void run_step(simulation *self, int number, double pace)
{
    const run_plan *plan = self->plan;
    int64_t start = self->now;

    for (int op = 0; op < N_OPS; op++) {
        char name[16];
        double ns = 1e6 * pow(0.8, op) * pace * self->luck[op];
        g_snprintf(name, sizeof name, "op%d", op);
        if (op % 3 == 0)
            call(self, name, ns / 100);
        for (int i = 0; i <= plan->extra_calls[op]; i++)
            call(self, name, ns * (1 + plan->slowdowns[op]));
    }
    if (plan->extra_op)
        call(self, plan->extra_op, 2e5 * pace);

    self->now += number % 4 == 3 ? plan->pause : 0;
    if (!plan->hides_steps)
        tl_importer_add_step(self->importer, 0, number, 0, start, self->now);
    self->now += 1000;
}

tl_source *simulate(const run_plan *plan)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(plan->seed);
    simulation self = {plan, random, tl_importer_new("synthetic", 1000)};
    tl_catalog *catalog = tl_importer_source(self.importer)->catalog;
    tl_catalog_add(catalog->processes, &(tl_process)TL__PROCESS__INIT);
    tl_catalog_add(catalog->tracks, &(tl_track)TL__TRACK__INIT);

    double pace = (1 + plan->slowdown) * exp(RUN_NOISE * noise(&self));
    double wander = WANDER * noise(&self);
    for (int op = 0; op < N_OPS; op++)
        self.luck[op] = exp(OP_NOISE * noise(&self));

    call(&self, "load", 5e7);
    for (int number = 0; number < plan->n_steps; number++) {
        wander = WANDER_MEMORY * wander + WANDER * sqrt(1 - pow(WANDER_MEMORY, 2)) * noise(&self);
        run_step(&self, number, pace * exp(wander) * (number < WARM_UP_STEPS ? 3 : 1));
    }
    return tl_importer_finish(self.importer, false, NULL);
}

comparison *compare_runs(const run_plan *a, const run_plan *b)
{
    comparison *self = g_new(comparison, 1);
    for (int i = 0; i < 2; i++) {
        self->sources[i] = simulate(i == 0 ? a : b);
        self->filters[i] = TL_EVERYTHING;
        self->filters[i].index = tl_index_build(self->sources[i]);
        self->sources[i]->filter = &self->filters[i];
    }
    self->diff = tl_diff_new(self->sources[0], self->sources[1]);
    return self;
}

void comparison_free(comparison *self)
{
    tl_diff_free(self->diff);
    for (int i = 0; i < 2; i++) {
        tl_index_free((tl_index *)self->filters[i].index);
        tl_source_free(self->sources[i]);
    }
    g_free(self);
}

void save_run(const char *path, const run_plan *plan)
{
    g_autoptr(tl_source) source = simulate(plan);
    int fd = g_creat(path, 0600);
    g_autoptr(tl_tap_writer) writer = tl_tap_writer_new(fd, source->header);
    tl_tap_input *input = tl_tap_input_new(writer, source->catalog);

    for (tl_batch batch; source->next(source, &batch);)
        tl_tap_input_write(input, &batch);
    tl_tap_input_close(input, 0);
    cr_assert(tl_tap_writer_finish(writer, source->ending, NULL));
    close(fd);
}
