#include "daemon/process.h"

#include "daemon/log.h"

#define PLAIN_ROUND_INTERVAL (100 * TL_MS)
#define LONGEST_HEAD_START (10 * TL_MS)

enum {
    MAX_METADATA_TEXT = 256
};

static GPtrArray *processes;
static void (*arrival_handler)(process *arrived);

const GPtrArray *processes_all(void)
{
    if (!processes)
        processes = g_ptr_array_new();
    return processes;
}

void processes_on_arrival(void (*on_arrival)(process *arrived))
{
    arrival_handler = on_arrival;
}

static subscription *subscription_at(const process *self, guint index)
{
    return self->subscriptions->pdata[index];
}

bool process_is_recording(const process *self)
{
    for (guint i = 0; i < self->subscriptions->len; i++)
        if (!subscription_at(self, i)->is_leaving)
            return true;
    return false;
}

static void pass_on(subscription *to, tl_batch batch)
{
    if (to->on_batch && batch.n_events + batch.n_samples > 0)
        to->on_batch(to, &batch);
}

static void deliver(void *context, const tl_batch *batch)
{
    process *self = context;
    for (guint i = 0; i < self->subscriptions->len; i++) {
        subscription *to = subscription_at(self, i);
        pass_on(to, batch->n_samples > 0 ? sampler_filter(to->sampler, batch) : *batch);
    }
}

static bool is_counter_wanted(const process *self, uint32_t counter)
{
    for (guint i = 0; i < self->subscriptions->len; i++) {
        subscription *subscriber = subscription_at(self, i);
        if (!subscriber->is_leaving && sampler_wants(subscriber->sampler, counter))
            return true;
    }
    return false;
}

static void add_note(process *self, const char *text)
{
    for (guint i = 0; i < self->catalog->notes->len; i++)
        if (g_str_equal(((tl_note *)self->catalog->notes->pdata[i])->text, text))
            return;

    tl_note note = TL__NOTE__INIT;
    note.text = (char *)text;
    tl_catalog_add(self->catalog->notes, &note);
}

/* Of a plain client. With `from_now`, what newly chosen counters counted before is left out. */
static GArray *wanted_uids(process *self, bool from_now)
{
    const GArray *counters = pipe_source_counters(self->pipe);
    GArray *uids = g_array_new(false, false, sizeof(uint16_t));

    for (guint i = 0; i < counters->len; i++) {
        uint16_t uid = (uint16_t)i;
        uint32_t known = g_array_index(counters, uint32_t, i);
        if (!known || !is_counter_wanted(self, known - 1))
            continue;
        if (uids->len == MAX_SELECTED_COUNTERS) {
            add_note(self, "it has more counters than can be sampled at once; choose some "
                           "with --counters");
            break;
        }
        g_array_append_val(uids, uid);
        if (from_now && !commands_is_selected(self->commands, uid))
            pipe_source_skip_backlog(self->pipe, uid);
    }
    return uids;
}

/* Asks of the process the sum of what its subscribers want. */
static void instruct(process *self, bool from_now)
{
    int64_t period = UINT32_MAX * TL_US;
    bool never_wait = true;
    for (guint i = 0; i < self->subscriptions->len; i++) {
        const subscription *subscriber = subscription_at(self, i);
        if (!subscriber->is_leaving) {
            period = MIN(period, subscriber->period);
            never_wait &= subscriber->never_wait;
        }
    }

    bool is_on = process_is_recording(self);
    if (self->rings)
        ring_source_set_reading(self->rings, is_on, never_wait);
    g_autoptr(GArray) uids = self->pipe ? wanted_uids(self, from_now) : NULL;
    commands_set(self->commands, is_on, (uint32_t)(period / TL_US), uids);

    self->round_due = 0;
    if (self->subscriptions->len > 0)
        timer_set(self->timer, 0);
}

static void note_problem(process *self, tl_problem problem)
{
    if (self->problem || !problem)
        return;

    self->problem = problem;
    log_line("no longer decoding process %d (%s): %s", self->peer.pid, process_info(self)->name,
             problem);

    g_autofree char *text = g_strconcat("the daemon stopped decoding it: ", problem, NULL);
    add_note(self, text);
}

/* Returns how long until the next sweep. */
static int64_t sweep(process *self)
{
    int64_t interval = ring_source_sweep(self->rings);
    note_problem(self, ring_source_problem(self->rings));
    return interval;
}

/* Delivers all that has happened, as far as the daemon can see it. */
static void catch_up(process *self)
{
    if (self->rings)
        sweep(self);
    else
        pipe_source_expire(self->pipe, true);
}

static void end_subscription(process *self, subscription *subscriber)
{
    if (self->rings)
        pass_on(subscriber, sampler_take(subscriber->sampler, self->rings));
    g_ptr_array_remove(self->subscriptions, subscriber);
    g_clear_pointer(&subscriber->sampler, sampler_free);
    subscriber->on_end(subscriber);
}

static void end_all_subscriptions(process *self)
{
    timer_stop(self->timer);
    turn_cancel(&self->turn);
    if (self->subscriptions->len > 0)
        catch_up(self);
    while (self->subscriptions->len > 0)
        end_subscription(self, subscription_at(self, 0));
}

static void check_confirmation(process *self)
{
    if (!commands_are_confirmed(self->commands))
        return;

    for (guint i = self->subscriptions->len; i-- > 0;) {
        subscription *subscriber = subscription_at(self, i);
        if (subscriber->is_leaving) {
            catch_up(self);
            end_subscription(self, subscriber);
        } else if (!subscriber->is_confirmed) {
            subscriber->is_confirmed = true;
            if (subscriber->on_confirmed)
                subscriber->on_confirmed(subscriber);
        }
    }
}

/* Returns when the next sample is due. */
static int64_t sample_counters(process *self)
{
    int64_t due = INT64_MAX;
    for (guint i = 0; i < self->subscriptions->len; i++) {
        subscription *subscriber = subscription_at(self, i);
        pass_on(subscriber, sampler_take_if_due(subscriber->sampler, self->rings));
        due = MIN(due, sampler_due(subscriber->sampler));
    }
    return due;
}

static void do_round(process *self)
{
    int64_t interval = PLAIN_ROUND_INTERVAL;
    if (self->rings)
        interval = sweep(self);
    else
        pipe_source_expire(self->pipe, false);
    self->round_due = tl_now() + interval;

    for (guint i = 0; i < self->subscriptions->len; i++)
        if (subscription_at(self, i)->on_round)
            subscription_at(self, i)->on_round(subscription_at(self, i));
    check_confirmation(self);
    if (self->problem)
        process_reject(self, self->problem);
}

/* A quiet process is sampled more often than it is swept. A round that is nearly due goes along
 * with a sample, rather than wake the daemon again. */
static void do_what_is_due(void *context)
{
    process *self = context;
    if (turn_yield(&self->turn))
        return;

    int64_t sample_due = self->rings ? sample_counters(self) : INT64_MAX;
    if (self->round_due < MIN(sample_due, tl_now() + LONGEST_HEAD_START))
        do_round(self);
    if (self->subscriptions->len > 0)
        timer_set(self->timer, MAX(MIN(sample_due, self->round_due) - tl_now(), 1));
}

void process_read_rings(process *self)
{
    if (self->subscriptions->len == 0)
        return;
    do_round(self);
    if (self->subscriptions->len > 0)
        timer_set(self->timer, 1);
}

void process_bring_up_to_date(process *self)
{
    catch_up(self);
    for (guint i = 0; self->rings && i < self->subscriptions->len; i++)
        pass_on(subscription_at(self, i),
                sampler_take(subscription_at(self, i)->sampler, self->rings));
}

void process_note_echo(process *self)
{
    commands_note_echo(self->commands);
    check_confirmation(self);
}

void process_decode(process *self, tl_packet packet)
{
    tl_problem problem = self->problem ? NULL : pipe_source_decode(self->pipe, packet);
    if (problem)
        process_reject(self, problem);
    else if (packet.header == TL_PACKET_COUNTER_DIRECTORY && process_is_recording(self))
        instruct(self, false);
}

void process_subscribe(process *self, subscription *subscriber)
{
    /* What came before belongs to others, or to nobody, unless it was recorded for this purpose. */
    bool from_start = self->is_new && (self->pipe || ring_source_started_on(self->rings));
    if (!from_start)
        catch_up(self);
    if (self->pipe && self->subscriptions->len == 0)
        pipe_source_cut(self->pipe);

    subscriber->process = self;
    subscriber->sampler = sampler_new(self->catalog, subscriber->counters, subscriber->period);
    if (self->rings && !from_start)
        sampler_take(subscriber->sampler, self->rings);

    g_ptr_array_add(self->subscriptions, subscriber);
    if (!self->is_new)
        instruct(self, true);
}

void process_unsubscribe(subscription *subscriber)
{
    process *self = subscriber->process;
    if (subscriber->is_leaving)
        return;

    /* A plain client's last packets are still on their way, and its echo comes behind them. */
    subscriber->is_leaving = true;
    if (self->rings) {
        catch_up(self);
        end_subscription(self, subscriber);
    }
    instruct(self, true);
}

void process_reject(process *self, tl_problem problem)
{
    note_problem(self, problem);
    end_all_subscriptions(self);
    instruct(self, true);
}

static void describe(process *self, const tl_metadata *metadata)
{
    const tl_ring_preamble *preamble = self->rings ? ring_source_preamble(self->rings) : NULL;
    tl_text name = metadata->process_name, version = metadata->software_version;
    if (tl_metadata_offers_extension(metadata))
        version.size -= strlen(TL_EXTENSION_TOKEN);
    g_autofree char *name_text = g_strndup(name.data, MIN(name.size, MAX_METADATA_TEXT));
    g_autofree char *agent = g_strndup(version.data, MIN(version.size, MAX_METADATA_TEXT));

    tl_process info = TL__PROCESS__INIT;
    info.pid = self->peer.pid;
    info.inner_pid = (int32_t)metadata->pid;
    info.name = name_text;
    info.agent = g_strstrip(agent);
    info.job = preamble ? (char *)preamble->job : "";
    info.rank = preamble ? preamble->rank : -1;
    tl_catalog_add(self->catalog->processes, &info);
}

process *process_new(identity peer, const tl_metadata *metadata, int memory_fd, commands *orders,
                     tl_problem *ret_problem)
{
    static uint64_t last_serial;
    process *self = g_new(process, 1);
    *self = (process){peer,
                      ++last_serial,
                      tl_catalog_new(),
                      .commands = orders,
                      .subscriptions = g_ptr_array_new(),
                      .timer = timer_new(turn_take, &self->turn),
                      .turn = {TURN_OF_SWEEP, peer.uid, do_what_is_due, self},
                      .is_new = true};

    feed to = {self->catalog, deliver, self, peer.uid};
    if (memory_fd >= 0)
        self->rings = ring_source_new(memory_fd, to, ret_problem);
    else
        self->pipe = pipe_source_new(metadata, to);

    if (!self->rings && !self->pipe) {
        process_free(self);
        return NULL;
    }
    describe(self, metadata);
    return self;
}

void process_announce(process *self)
{
    g_ptr_array_add((GPtrArray *)processes_all(), self);
    if (arrival_handler)
        arrival_handler(self);
    self->is_new = false;
    instruct(self, false);
}

void process_free(process *self)
{
    g_ptr_array_remove((GPtrArray *)processes_all(), self);
    end_all_subscriptions(self);

    timer_free(self->timer);
    ring_source_free(self->rings);
    pipe_source_free(self->pipe);
    g_ptr_array_unref(self->subscriptions);
    tl_catalog_free(self->catalog);
    g_free(self);
}
