#include "analysis/diff.h"

#include "analysis/diff_statistics.h"
#include "analysis/summary.h"

#include <math.h>

#define RISK 0.01 /* that any interval of a comparison misses */
#define UNDISTURBED                                                                                \
    0.1 /* a busy machine only ever adds time, so the fastest tenth shows the code */
#define TRIM 0.2
/* What separates two runs and shows in neither, such as where their memory happens to lie. */
#define LUCK 0.01
#define LUCK_NS 200.0 /* a few cache misses */
#define LUCK_OF_WAITS 0.25
#define MAD_TO_DEVIATION 1.4826

enum {
    MIN_SAMPLES = 3,
    MIN_PEERS = 4,
    MIN_MISSED_CALLS = 5,
};

enum {
    A,
    B
};

/* An op on its way to a verdict. The estimates are logarithms of B / A. */
typedef struct {
    tl_op_diff *result;
    tl_batches times[2];
    tl_estimate raw, own, calls;
    double clock_error;
} measurement;

/* What the ops of one place have in common. */
typedef struct {
    double wander[2][TL_MAX_BATCHES]; /* within each run */
    tl_estimate shift;                /* from run to run */
    double scatter;                   /* the variance of the ops about that, beyond their noise */
} drift;

static const tl_change unknown_change = {NAN, NAN, NAN, NAN, TL_TOO_FEW};

/* If most ops got faster, one that stayed as it was did not get slower: so `raw` must agree. */
static bool exceeds(double raw, double own, double bound, double limit)
{
    return bound > 0 && own > limit && raw > limit / 2;
}

bool tl_change_exceeds(const tl_change *change, double limit)
{
    return exceeds(change->raw, change->own, change->low, limit);
}

static tl_change judge(double raw, tl_estimate own, double risk)
{
    double margin = tl_estimate_margin(own, risk);
    tl_change change = {expm1(raw), expm1(own.value), expm1(own.value - margin),
                        expm1(own.value + margin)};

    if (tl_change_exceeds(&change, TL_RELEVANT_CHANGE))
        change.verdict = TL_SLOWER;
    else if (exceeds(-change.raw, -change.own, -change.high, TL_RELEVANT_CHANGE))
        change.verdict = TL_FASTER;
    else
        change.verdict = margin > 2 * TL_RELEVANT_CHANGE ? TL_UNCLEAR : TL_SAME;
    return change;
}

static tl_estimate with_variance(tl_estimate estimate, double variance)
{
    return tl_estimate_sum(estimate, (tl_estimate){.variance = variance});
}

static tl_estimate level_of(const tl_batches *times)
{
    return tl_locate(times, TRIM);
}

static bool has_enough_samples(const measurement *op)
{
    return MIN(op->times[A].count, op->times[B].count) >= MIN_SAMPLES;
}

static void measure_times(measurement *op, const tl_series *a, const tl_series *b)
{
    /* The same quantile for both, and no lower than the shorter capture can show. */
    size_t batch_size = MIN(tl_series_batch_size(a), tl_series_batch_size(b));
    double fraction = fmax(UNDISTURBED, tl_lowest_fraction(batch_size));
    op->times[A] = tl_series_batches(a, fraction);
    op->times[B] = tl_series_batches(b, fraction);

    tl_estimate before = level_of(&op->times[A]), after = level_of(&op->times[B]);
    op->result->a.undisturbed = exp(before.value);
    op->result->b.undisturbed = exp(after.value);
    op->raw = op->own = tl_estimate_difference(after, before);

    /* No clock here is coarser than a microsecond: a larger grain is chance. */
    double grain = fmin((double)MAX(tl_series_grain(a), tl_series_grain(b)), 1000);
    op->clock_error = fmax(LUCK_NS, grain / 2) / exp(fmax(before.value, after.value));
}

static tl_estimate log_mean_per_step(const tl_profile *profile, const double *sums)
{
    tl_batches means = tl_profile_per_step(profile, sums);
    tl_estimate mean = tl_locate(&means, 0);
    double square = mean.value * mean.value, total = 0;

    for (size_t i = 0; i < means.count; i++)
        total += sums[i];
    return (tl_estimate){log(total / (double)profile->steps.count), mean.variance / square,
                         mean.doubt / (square * square)};
}

static void scale_to_step(tl_diff_side *side)
{
    side->undisturbed *= side->calls_per_step;
    side->mean *= side->calls_per_step;
}

static void count_calls(tl_diff_side *side, const tl_profile *profile, const tl_op_profile *op,
                        bool is_per_step)
{
    side->calls = op->in_steps.count + op->elsewhere.count;
    side->calls_per_step =
        (double)(is_per_step ? op->in_steps.count : side->calls) / (double)profile->steps.count;
    side->mean = is_per_step ? op->self_in_steps / (double)op->in_steps.count
                             : op->self / (double)side->calls;
    if (profile->steps.count == 0)
        side->calls_per_step = NAN;
}

static double time_of(const tl_diff_side *side, double calls)
{
    return isnan(side->undisturbed) ? 0 : side->undisturbed * calls;
}

static double effect_of(const tl_diff *diff, const tl_op_diff *op)
{
    if (op->is_per_step)
        return time_of(&op->b, 1) - time_of(&op->a, 1);

    /* How often it ran depends on each capture's length, so only one side's count is used. */
    const tl_diff_side *counted = op->b.calls ? &op->b : &op->a;
    double calls = diff->has_steps ? counted->calls_per_step : (double)counted->calls;
    return time_of(&op->b, calls) - time_of(&op->a, calls);
}

static const tl_op_profile *find_or_empty(const tl_profile *profile, const tl_op_profile *like)
{
    static const tl_op_profile empty;
    const tl_op_profile *found = tl_profile_find(profile, like);
    return found ? found : &empty;
}

static measurement measure(const tl_diff *diff, const tl_op_profile *named, tl_op_diff *result)
{
    const tl_op_profile *a = find_or_empty(diff->a, named), *b = find_or_empty(diff->b, named);
    bool is_per_step =
        a->in_steps.count + b->in_steps.count > a->elsewhere.count + b->elsewhere.count;
    *result = (tl_op_diff){named->name, named->kind, is_per_step, .change = unknown_change};
    count_calls(&result->a, diff->a, a, is_per_step);
    count_calls(&result->b, diff->b, b, is_per_step);

    measurement op = {result};
    if (is_per_step) {
        measure_times(&op, &a->in_steps, &b->in_steps);
        scale_to_step(&result->a);
        scale_to_step(&result->b);
        op.calls = tl_estimate_difference(log_mean_per_step(diff->b, b->calls_in_batch),
                                          log_mean_per_step(diff->a, a->calls_in_batch));
    } else {
        measure_times(&op, &a->elsewhere, &b->elsewhere);
    }
    result->effect = effect_of(diff, result);
    result->share = b->self;
    return op;
}

static tl_place place_of(tl_span_kind kind)
{
    return tl_is_device_work(kind) ? TL_ON_DEVICE : TL_ON_HOST;
}

/* Only work that is long enough to time well tells how the machine is doing. */
static GPtrArray *find_peers(measurement *ops, guint count, tl_place place)
{
    GPtrArray *peers = g_ptr_array_new();
    for (measurement *op = ops; op < ops + count; op++)
        if (tl_is_work(op->result->kind) && place_of(op->result->kind) == place &&
            has_enough_samples(op) && op->clock_error < TL_RELEVANT_CHANGE)
            g_ptr_array_add(peers, op);
    return peers;
}

static void find_wander(const GPtrArray *peers, int side, double wander[static TL_MAX_BATCHES])
{
    g_autofree double *offsets = g_new(double, (size_t)peers->len *TL_MAX_BATCHES);
    guint count = 0;

    for (guint i = 0; i < peers->len; i++) {
        const tl_batches *times = &((const measurement *)peers->pdata[i])->times[side];
        if (times->count < TL_MAX_BATCHES)
            continue;
        double level = level_of(times).value;
        for (size_t batch = 0; batch < TL_MAX_BATCHES; batch++)
            offsets[batch * peers->len + count] = times->values[batch] - level;
        count++;
    }
    for (size_t batch = 0; count >= MIN_PEERS && batch < TL_MAX_BATCHES; batch++)
        wander[batch] = tl_median(offsets + batch * peers->len, count);
}

static void remove_wander(measurement *op, const drift *common)
{
    tl_batches steady[2] = {op->times[A], op->times[B]};
    for (int side = A; side <= B; side++)
        for (size_t i = 0; steady[side].count == TL_MAX_BATCHES && i < TL_MAX_BATCHES; i++)
            steady[side].values[i] -= common->wander[side][i];
    op->own = tl_estimate_difference(level_of(&steady[B]), level_of(&steady[A]));
}

#define MEDIAN_OF(peers, expression)                                                               \
    ({                                                                                             \
        g_autofree double *values = g_new(double, (peers)->len);                                   \
        for (guint each = 0; each < (peers)->len; each++) {                                        \
            const measurement *peer = (peers)->pdata[each];                                        \
            values[each] = (expression);                                                           \
        }                                                                                          \
        tl_median(values, (peers)->len);                                                           \
    })

static drift find_drift(const GPtrArray *peers, tl_change *ret_common)
{
    drift common = {0};
    *ret_common = unknown_change;
    if (peers->len < MIN_PEERS)
        return common;

    find_wander(peers, A, common.wander[A]);
    find_wander(peers, B, common.wander[B]);
    for (guint i = 0; i < peers->len; i++)
        remove_wander(peers->pdata[i], &common);

    double shift = MEDIAN_OF(peers, peer->own.value);
    double spread = pow(MAD_TO_DEVIATION * MEDIAN_OF(peers, fabs(peer->own.value - shift)), 2);
    double noise = MEDIAN_OF(peers, peer->own.variance);
    common.scatter = fmax(spread - noise, 0);
    common.shift = (tl_estimate){shift, G_PI_2 * (common.scatter + noise) / peers->len};

    /* Wander hits all ops at once, so many ops know the shift no better than one does. */
    tl_estimate whole = {shift, MEDIAN_OF(peers, peer->raw.variance),
                         MEDIAN_OF(peers, peer->raw.doubt)};
    *ret_common = judge(shift, with_variance(whole, LUCK * LUCK), RISK);
    return common;
}

static void judge_measured(measurement *op, const drift *common, double risk)
{
    double raw = op->raw.value + op->calls.value;
    op->result->change.raw = isfinite(raw) ? expm1(raw) : NAN;
    if (!has_enough_samples(op))
        return;

    remove_wander(op, common);
    tl_estimate own = tl_estimate_difference(tl_estimate_sum(op->own, op->calls), common->shift);
    double luck = tl_is_work(op->result->kind) ? LUCK : LUCK_OF_WAITS;
    own = with_variance(own, fmax(common->scatter, luck * luck) + pow(op->clock_error, 2));
    op->result->change = judge(raw, own, risk);
}

/* A rare op may be missing from a capture by chance. One that ran in every step is not. */
static bool is_missed(const tl_diff_side *side, const tl_profile *present, const tl_profile *absent)
{
    if (present->steps.count == 0)
        return (double)side->calls * fmin(absent->duration / present->duration, 1) >=
               MIN_MISSED_CALLS;
    uint64_t n_steps = MIN(absent->steps.count, present->steps.count);
    return side->calls_per_step >= 1 || side->calls_per_step * (double)n_steps >= MIN_MISSED_CALLS;
}

static void judge_ops(tl_diff *diff, measurement *ops, guint count)
{
    drift drifts[TL_PLACE_COUNT];
    for (tl_place place = 0; place < TL_PLACE_COUNT; place++) {
        g_autoptr(GPtrArray) peers = find_peers(ops, count, place);
        drifts[place] = find_drift(peers, &diff->common[place]);
    }

    double n_tests = 0, work = 0;
    for (const measurement *op = ops; op < ops + count; op++) {
        n_tests += has_enough_samples(op);
        work += tl_is_work(op->result->kind) ? op->result->share : 0;
    }

    for (measurement *op = ops; op < ops + count; op++) {
        tl_op_diff *result = op->result;
        judge_measured(op, &drifts[place_of(result->kind)], RISK / n_tests);
        if (result->a.calls == 0 && is_missed(&result->b, diff->b, diff->a))
            result->change.verdict = TL_NEW;
        if (result->b.calls == 0 && is_missed(&result->a, diff->a, diff->b))
            result->change.verdict = TL_GONE;
        result->share = tl_is_work(result->kind) ? result->share / work : NAN;
    }
}

static int compare_ops(const void *left, const void *right)
{
    const tl_op_diff *a = left, *b = right;
    int order = tl_verdict_is_change(b->change.verdict) - tl_verdict_is_change(a->change.verdict);
    order = order ? order : tl_is_work(b->kind) - tl_is_work(a->kind);
    order = order ? order : TL_ORDER(fabs(b->effect), fabs(a->effect));
    return order ? order : strcmp(a->name, b->name);
}

static void diff_ops(tl_diff *diff)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_extend(all, diff->a->ops, NULL, NULL);
    for (guint i = 0; i < diff->b->ops->len; i++)
        if (!tl_profile_find(diff->a, diff->b->ops->pdata[i]))
            g_ptr_array_add(all, diff->b->ops->pdata[i]);

    measurement *ops = g_new(measurement, all->len + 1);
    g_array_set_size(diff->ops, all->len);
    for (guint i = 0; i < all->len; i++)
        ops[i] = measure(diff, all->pdata[i], &g_array_index(diff->ops, tl_op_diff, i));
    judge_ops(diff, ops, all->len);
    g_free(ops);
    g_array_sort(diff->ops, compare_ops);
}

static tl_diff_side steps_of(const tl_profile *profile)
{
    return (tl_diff_side){profile->steps.count, NAN,
                          .mean = profile->step_time / (double)profile->steps.count};
}

static void diff_steps(tl_diff *diff)
{
    diff->step =
        (tl_op_diff){"step",         .is_per_step = true, steps_of(diff->a), steps_of(diff->b),
                     unknown_change, .share = NAN};
    measurement step = {&diff->step};
    measure_times(&step, &diff->a->steps, &diff->b->steps);
    judge_measured(&step, &(drift){0}, RISK);
    diff->step.effect = effect_of(diff, &diff->step);

    diff->mean_step = unknown_change;
    diff->mean_step.raw = diff->step.b.mean / diff->step.a.mean - 1;
    if (has_enough_samples(&step) && isfinite(log1p(diff->mean_step.raw))) {
        tl_estimate mean =
            tl_estimate_difference(log_mean_per_step(diff->b, diff->b->step_time_in_batch),
                                   log_mean_per_step(diff->a, diff->a->step_time_in_batch));
        diff->mean_step = judge(mean.value, with_variance(mean, LUCK * LUCK), RISK);
    }
}

tl_diff *tl_diff_new(tl_source *a, tl_source *b)
{
    bool has_steps = tl_count_steps(a) > 0 && tl_count_steps(b) > 0;
    tl_diff *diff = g_new(tl_diff, 1);
    *diff = (tl_diff){.has_steps = has_steps, .ops = g_array_new(false, false, sizeof(tl_op_diff))};
    diff->a = tl_profile_new(a, has_steps);
    diff->b = tl_profile_new(b, has_steps);
    diff_steps(diff);
    diff_ops(diff);
    return diff;
}

void tl_diff_free(tl_diff *diff)
{
    tl_profile_free(diff->a);
    tl_profile_free(diff->b);
    g_array_unref(diff->ops);
    g_free(diff);
}

const char *tl_verdict_name(tl_verdict verdict)
{
    static const char *const names[] = {
        [TL_SAME] = "same",     [TL_UNCLEAR] = "unclear", [TL_TOO_FEW] = "too few",
        [TL_SLOWER] = "slower", [TL_FASTER] = "faster",   [TL_NEW] = "new",
        [TL_GONE] = "gone",
    };
    return names[verdict];
}
