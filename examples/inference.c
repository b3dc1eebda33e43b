/* A small inference server, instrumented with tapline.
 *
 *     inference [SECONDS] [WORKERS]
 *
 * The main thread queues batches of made-up images. Workers run each through a three-layer network.
 * It runs for SECONDS (default: until it is stopped), and prints "ready" once it can be attached
 * to.
 */
#include <tapline.h>

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    BATCH = 8,
    WIDEST = 784,
    N_LAYERS = 3,
    QUEUE_SIZE = 4,
    MAX_WORKERS = 64
};

typedef struct {
    const char *label;
    size_t inputs, outputs;
    tapline_name name;
    float *weights;
} layer;

typedef struct {
    int64_t number; /* -1 tells a worker to stop */
    tapline_async wait;
} request;

static layer network[N_LAYERS] = {{"fc1", 784, 256}, {"fc2", 256, 128}, {"fc3", 128, 10}};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    request slots[QUEUE_SIZE];
    size_t first, count;
} queue = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static tapline_counter *queue_depth, *images_done, *confidence;

static float random_between(unsigned *state, float low, float high)
{
    return low + (high - low) * (float)rand_r(state) / (float)RAND_MAX;
}

static void load_network(void)
{
    tapline_entity model = tapline_entity_new("network", "classifier"), previous = 0;
    unsigned state = 1;

    for (layer *self = network; self < network + N_LAYERS; self++) {
        float bound = sqrtf(6.0F / (float)self->inputs);
        self->name = tapline_intern(self->label);
        self->weights = malloc(self->inputs * self->outputs * sizeof(float));
        if (!self->weights)
            abort();
        for (size_t i = 0; i < self->inputs * self->outputs; i++)
            self->weights[i] = random_between(&state, -bound, bound);

        tapline_entity entity = tapline_entity_new("layer", self->label);
        tapline_entity_link(model, "child", entity);
        tapline_entity_link(previous, "connection", entity);
        previous = entity;
    }
}

static void decode(int64_t number, float images[BATCH][WIDEST])
{
    TAPLINE_SPAN("decode");
    unsigned state = (unsigned)number;
    for (size_t image = 0; image < BATCH; image++)
        for (size_t pixel = 0; pixel < WIDEST; pixel++)
            images[image][pixel] = random_between(&state, 0, 1);
}

static void multiply(const layer *self, float in[BATCH][WIDEST], float out[BATCH][WIDEST])
{
    tapline_begin(self->name);
    tapline_flops(2 * self->inputs * self->outputs * BATCH);
    tapline_bytes(sizeof(float) *
                  (self->inputs * self->outputs + BATCH * (self->inputs + self->outputs)));

    for (size_t image = 0; image < BATCH; image++) {
        for (size_t row = 0; row < self->outputs; row++) {
            float sum = 0;
            for (size_t i = 0; i < self->inputs; i++)
                sum += self->weights[row * self->inputs + i] * in[image][i];
            out[image][row] = sum;
        }
    }
    tapline_end();
}

static void relu(float values[BATCH][WIDEST], size_t width)
{
    TAPLINE_SPAN("relu");
    for (size_t image = 0; image < BATCH; image++)
        for (size_t i = 0; i < width; i++)
            values[image][i] = fmaxf(values[image][i], 0);
}

/* The mean probability of each image's likeliest class. */
static double softmax(float scores[BATCH][WIDEST], size_t width)
{
    TAPLINE_SPAN("softmax");
    double mean = 0;
    for (size_t image = 0; image < BATCH; image++) {
        float best = scores[image][0], sum = 0;
        for (size_t i = 1; i < width; i++)
            best = fmaxf(best, scores[image][i]);
        for (size_t i = 0; i < width; i++)
            sum += expf(scores[image][i] - best);
        mean += 1 / sum / BATCH;
    }
    return mean;
}

static void infer(int64_t number)
{
    TAPLINE_SPAN("infer");
    tapline_annotate(tapline_int(TAPLINE_NAME("batch"), BATCH));

    float activations[2][BATCH][WIDEST];
    decode(number, activations[0]);
    for (size_t i = 0; i < N_LAYERS; i++) {
        multiply(&network[i], activations[i % 2], activations[(i + 1) % 2]);
        if (i + 1 < N_LAYERS)
            relu(activations[(i + 1) % 2], network[i].outputs);
    }
    tapline_counter_set_double(confidence,
                               softmax(activations[N_LAYERS % 2], network[N_LAYERS - 1].outputs));
    tapline_counter_add(images_done, BATCH);
}

static void enqueue(int64_t number)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.count == QUEUE_SIZE)
        pthread_cond_wait(&queue.changed, &queue.lock);

    /* This span ends on the worker that takes the request. */
    request added = {number, tapline_async_begin(TAPLINE_NAME("queued"))};
    queue.slots[(queue.first + queue.count++) % QUEUE_SIZE] = added;
    tapline_counter_set(queue_depth, (int64_t)queue.count);
    pthread_cond_broadcast(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
}

static int64_t dequeue(void)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.count == 0)
        pthread_cond_wait(&queue.changed, &queue.lock);

    request taken = queue.slots[queue.first];
    queue.first = (queue.first + 1) % QUEUE_SIZE;
    tapline_counter_set(queue_depth, (int64_t)--queue.count);
    pthread_cond_broadcast(&queue.changed);
    pthread_mutex_unlock(&queue.lock);

    tapline_async_end(taken.wait);
    return taken.number;
}

static void *work(void *unused)
{
    tapline_thread_name("worker");
    for (int64_t number; (number = dequeue()) >= 0;) {
        tapline_step_begin(number);
        infer(number);
        tapline_step_end();
    }
    return unused;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : INFINITY;
    long n_workers = argc > 2 ? strtol(argv[2], NULL, 10) : 2;
    if (argc > 3 || !(seconds > 0) || n_workers < 1 || n_workers > MAX_WORKERS) {
        fputs("usage: inference [SECONDS] [WORKERS]\n", stderr);
        return 2;
    }

    tapline_init();
    queue_depth = tapline_counter_new("server", "queue_depth", "requests", TAPLINE_ABSOLUTE);
    images_done = tapline_counter_new("server", "images", "images", TAPLINE_DELTA);
    confidence =
        tapline_counter_new("model", "confidence", NULL, TAPLINE_ABSOLUTE | TAPLINE_FLOATING);
    load_network();

    pthread_t workers[MAX_WORKERS];
    for (long i = 0; i < n_workers; i++)
        if (pthread_create(&workers[i], NULL, work, NULL) != 0)
            return 1;
    puts("ready");
    fflush(stdout);

    int64_t number = 0;
    for (double end = seconds_now() + seconds; seconds_now() < end;)
        enqueue(number++);
    for (long i = 0; i < n_workers; i++)
        enqueue(-1);
    for (long i = 0; i < n_workers; i++)
        pthread_join(workers[i], NULL);

    printf("%lld batches\n", (long long)number);
    return 0;
}
