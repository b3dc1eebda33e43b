/* top is a recording whose bytes go to the .tap reader instead of a file. The reader pulls, so the
 * event loop runs inside its reads: whenever it wants more, keys, signals and the clock are served.
 * The daemon ends the recording when the connection closes, however that comes about. */
#include "capture/error.h"
#include "capture/tap_reader.h"
#include "capture/units.h"
#include "cli/message.h"
#include "cli/stream.h"
#include "cli/top_layout.h"
#include "cli/top_screen.h"
#include "common/clock.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define SHORTEST_INTERVAL (100 * TL_MS) /* how often the daemon sends */

typedef struct {
    connection daemon;
    Ctl__Reply *reply; /* the latest */
    size_t n_read;     /* of its data */
    int signals;

    top_tally *tally; /* once the header has come */
    int64_t next_look;
    int n_looks;
    bool as_json, is_on_screen, has_keys, has_quit;
} top;

static int64_t interval = TL_SECOND;
static int max_looks, limit = 20;
static gboolean is_cumulative, is_plain;
static char sort_key = 's';

static gboolean on_interval(const char *option, const char *value, void *unused, GError **error)
{
    (void)unused;
    return parse_duration(value, &interval, error) &&
           (interval >= SHORTEST_INTERVAL || tl_fail(error, "%s must be 100ms or more", option));
}

static gboolean on_sort(const char *option, const char *value, void *unused, GError **error)
{
    (void)unused;
    sort_key = top_sort_key_named(value);
    return sort_key ||
           tl_fail(error, "%s takes self, total, count, mean, p99, max or name, not '%s'", option,
                   value);
}

static const GOptionEntry own_options[] = {
    {"interval", 'i', G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, on_interval,
     "Update this often (default: 1s)", "DUR"},
    {"updates", 'n', 0, G_OPTION_ARG_INT, &max_looks, "Stop after this many updates", "N"},
    {"cumulative", 0, 0, G_OPTION_ARG_NONE, &is_cumulative,
     "Count from the start, not from the last update"},
    {"sort", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, on_sort,
     "Sort by self (default), total, count, mean, p99, max or name", "COLUMN"},
    {"plain", 0, 0, G_OPTION_ARG_NONE, &is_plain, "Print lines, even on a terminal"},
    {"limit", 0, 0, G_OPTION_ARG_INT, &limit,
     "Rows in each printed table; 0 is all (default: 20). JSON has all", "N"},
    {0},
};

static top_period chosen_period(void)
{
    return is_cumulative ? TOP_TOTAL : TOP_INTERVAL;
}

static void print_frame(top *self, const json_t *frame)
{
    if (self->as_json) {
        print_json_line(frame);
    } else {
        g_autoptr(GArray) lines =
            top_lay_out(frame, &(top_layout){terminal_width(), 0, (size_t)limit, sort_key});
        for (guint i = 0; i < lines->len; i++)
            puts(g_array_index(lines, top_line, i).text);
        putchar('\n');
    }
    self->has_quit |= fflush(stdout) != 0;
}

static void look(top *self, bool is_last)
{
    json_t *frames[TOP_PERIOD_COUNT];
    int64_t now = tl_now();
    top_tally_look(self->tally, now, frames);
    is_last |= ++self->n_looks == max_looks;

    if (!self->is_on_screen) {
        print_frame(self, frames[chosen_period()]);
    } else if (!is_last) {
        top_screen_show(frames);
    } else { /* the screen would take the result with it */
        top_screen_close();
        print_frame(self, frames[TOP_TOTAL]);
    }

    for (top_period each = 0; each < TOP_PERIOD_COUNT; each++)
        json_decref(frames[each]);
    self->has_quit |= is_last;
    /* However long that took, at least as long is left for reading. */
    self->next_look = MAX(now + interval, 2 * tl_now() - now);
}

static void take_signal(top *self)
{
    struct signalfd_siginfo caught;
    if (read(self->signals, &caught, sizeof caught) != sizeof caught)
        return;
    if (caught.ssi_signo != SIGWINCH)
        self->has_quit = true;
    else if (self->is_on_screen)
        top_screen_resize();
}

static void serve(top *self, bool may_wait)
{
    struct pollfd watched[] = {{self->signals, POLLIN},
                               {self->has_keys ? STDIN_FILENO : -1, POLLIN},
                               {self->daemon.fd, POLLIN}};
    int64_t wait = may_wait ? CLAMP(self->next_look - tl_now(), 0, TL_SECOND) : 0;
    poll(watched, G_N_ELEMENTS(watched), (int)(TL_ROUND_UP(wait, TL_MS) / TL_MS));

    if (watched[0].revents)
        take_signal(self);
    if (watched[1].revents)
        self->has_quit |= watched[1].revents != POLLIN || !top_screen_take_keys();
    if (!self->has_quit && tl_now() >= self->next_look)
        look(self, false);
}

static ssize_t read_recording(void *context, char *bytes, size_t size)
{
    top *self = context;
    for (bool may_wait = false; self->n_read == self->reply->data.len;) {
        if (self->reply->done || self->daemon.has_failed)
            return 0;
        serve(self, may_wait);
        if (self->has_quit)
            return 0;

        Ctl__Reply *next = connection_take_reply(&self->daemon);
        may_wait = !next;
        if (next) {
            reply_free(self->reply);
            self->reply = next;
            self->n_read = 0;
        }
    }

    size = MIN(size, self->reply->data.len - self->n_read);
    memcpy(bytes, self->reply->data.data + self->n_read, size);
    self->n_read += size;
    return (ssize_t)size;
}

static int conclude(top *self, const tl_source *source)
{
    if (self->has_quit)
        return EXIT_SUCCESS;

    self->is_on_screen &= !self->daemon.has_failed; /* its message has closed the screen */
    if (!self->daemon.has_failed)
        look(self, true);
    if (source->ending)
        say("stopped: %s", source->ending->reason);
    else if (!self->daemon.has_failed)
        fail("the recording ended early",
             self->reply->n_captures ? self->reply->captures[0]->reason : source->damage, NULL);
    return source->ending ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int follow(top *self)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(tl_source) source =
        tl_tap_open(fopencookie(self, "r", (cookie_io_functions_t){read_recording}), &error);
    if (!source && self->has_quit)
        return EXIT_SUCCESS;
    if (!source)
        return fail("cannot read the recording", error->message, NULL);

    self->tally = top_tally_new(source);
    self->next_look = tl_now() + interval;
    self->is_on_screen = !self->as_json && !is_plain && top_screen_open(chosen_period(), sort_key);
    self->has_keys = self->is_on_screen && isatty(STDIN_FILENO);
    top_tally_run(self->tally);

    int status = conclude(self, source);
    top_screen_close();
    top_tally_free(self->tally);
    return status;
}

static int run_top(int argc, char **argv)
{
    options *given = parse_options(
        &top_command, argc, argv,
        WITH_TARGET | OPTIONAL_TARGET | WITH_LIMITS | WITH_RECORDING | WITH_ARMNN, own_options);
    expect_arguments(&top_command, given, 0, 0);
    if (limit < 0 || max_looks < 0)
        exit_with_usage(&top_command, "--limit and --updates cannot be negative");

    top self = {.next_look = INT64_MAX, .as_json = given->json};
    given->start.is_live = true;
    given->start.max_size = 0; /* nothing is stored */
    if (connection_open(&self.daemon, given, REQUEST(START, start, &given->start)))
        self.reply = connection_await_reply(&self.daemon);

    bool is_under_nohup = signal(SIGHUP, SIG_IGN) == SIG_IGN;
    self.signals =
        catch_signals((int[]){SIGINT, SIGTERM, SIGQUIT, SIGWINCH, is_under_nohup ? 0 : SIGHUP, 0});
    int status = self.reply ? follow(&self) : EXIT_FAILURE;
    reply_free(self.reply);
    connection_close(&self.daemon);
    return status;
}

const command top_command = {
    "top",
    "[TARGET]",
    "Show op and step statistics as they happen",
    "Without a target it takes every process. Nothing is saved.\n"
    "Keys: q quits, p pauses, and a switches between the last interval and all since the start.\n"
    "These sort: s self, t total, c count, m mean, 9 p99, x max, n name.",
    "  tapline top\n"
    "  tapline top --name server --step-span 'handle_*'\n"
    "  tapline top --pid 4182 --json -n 10 | jq .steps.p99_ns\n",
    run_top,
};
