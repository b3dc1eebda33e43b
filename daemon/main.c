/* taplined: its options, its start and its end. */
#include "capture/help.h"
#include "daemon/agents.h"
#include "daemon/caller.h"
#include "daemon/config.h"
#include "daemon/keep.h"
#include "daemon/listeners.h"
#include "daemon/log.h"
#include "daemon/recording.h"
#include "daemon/requests.h"
#include "daemon/store.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define IDLE_LOOK_INTERVAL TL_SECOND
#define STOP_LOOK_INTERVAL (5 * TL_MS)
#define LONGEST_STOP (5 * TL_SECOND)
#define RESTART_SIGNAL SIGUSR2 /* as RestartKillSignal in the units */

enum {
    IDLE_LOOKS_BEFORE_LEAVING = 10,
    EXIT_USAGE = 2
};

static struct {
    gboolean system, on_demand, no_armnn, version;
    char *config;
} options;

static const GOptionEntry option_entries[] = {
    {"system", 0, 0, G_OPTION_ARG_NONE, &options.system,
     "Serve all users, from " TL_SYSTEM_RUNTIME_DIR},
    {"config", 0, 0, G_OPTION_ARG_FILENAME, &options.config, "Read quotas and triggers from here",
     "FILE"},
    {"no-armnn", 0, 0, G_OPTION_ARG_NONE, &options.no_armnn,
     "Leave " TL_GATORD_SOCKET ", which Arm NN dials, to others"},
    {"on-demand", 0, 0, G_OPTION_ARG_NONE, &options.on_demand,
     "As when tapline starts it: log to the runtime folder, and leave when idle"},
    {"version", 0, 0, G_OPTION_ARG_NONE, &options.version, "Print the version"},
    {0},
};

static uv_signal_t stop_signals[3];
static timer *idle_timer, *stop_timer;
static int64_t stop_deadline;

/* Recordings end properly, and their callers get the last of them, before the sockets close. */
static void go_on_stopping(void *unused)
{
    (void)unused;
    const GPtrArray *recordings = recordings_all();
    for (guint i = 0; i < recordings->len; i++)
        recording_stop(recordings->pdata[i], STOPPED_WITH_DAEMON, "the daemon stopped");

    if (recordings->len > 0 || !snapshots_are_done() ||
        (callers_count() > 0 && tl_now() < stop_deadline)) {
        timer_set(stop_timer, STOP_LOOK_INTERVAL);
        return;
    }

    listeners_close(); /* again, since a last request may have asked for Arm NN's */
    callers_close_all();
    agents_close_all();
    g_clear_pointer(&stop_timer, timer_free);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        uv_close((uv_handle_t *)&stop_signals[i], NULL);
}

static void stop(void)
{
    if (stop_deadline)
        return;

    sd_notify(false, "STOPPING=1");
    stop_deadline = tl_now() + LONGEST_STOP;
    listeners_catch_up();
    listeners_close();
    g_clear_pointer(&idle_timer, timer_free);
    stop_timer = timer_new(go_on_stopping, NULL);
    timer_set(stop_timer, 0);
}

static void on_stop_signal(uv_signal_t *handle, int signal_number)
{
    (void)handle;
    if (signal_number == RESTART_SIGNAL)
        agents_expect_successor();
    stop();
}

static int n_idle_looks;

static void leave_if_idle(void *unused)
{
    (void)unused;
    bool is_idle =
        agents_count() + callers_count() + recordings_all()->len == 0 && snapshots_are_done();
    n_idle_looks = is_idle ? n_idle_looks + 1 : 0;
    if (n_idle_looks > IDLE_LOOKS_BEFORE_LEAVING)
        stop();
    else
        timer_set(idle_timer, IDLE_LOOK_INTERVAL);
}

static void on_caller(int fd)
{
    n_idle_looks = 0;
    requests_accept(fd);
}

static void prepare_process(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails, and ends one recording */
    const int numbers[] = {SIGTERM, SIGINT, RESTART_SIGNAL};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        uv_signal_init(uv_default_loop(), &stop_signals[i]);
        uv_signal_start(&stop_signals[i], on_stop_signal, numbers[i]);
    }
}

static bool parse_options(int argc, char **argv, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_set_print_handler(tl_print_help);
    g_option_context_set_summary(
        context, "Collects events from programs that use libtapline or Arm NN, and stores them.\n"
                 "tapline starts one when none is running, so most people need not.");
    g_option_context_set_description(context,
                                     "Environment:\n"
                                     "  TAPLINE_RUNTIME_DIR   the folder for its sockets\n"
                                     "  TAPLINE_DATA_DIR      the folder for stored captures\n"
                                     "  TAPLINE_CONFIG        the config file, as --config\n");
    g_option_context_add_main_entries(context, option_entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return false;
    if (argc > 1)
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "unexpected argument %s",
                    argv[1]);
    return argc == 1;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (!parse_options(argc, argv, &error)) {
        log_line("%s; see taplined --help", error->message);
        return EXIT_USAGE;
    }
    if (options.version)
        return puts("taplined " TL_VERSION) < 0;

    tl_runtime_dir dirs[2];
    size_t n_dirs = tl_runtime_dirs(dirs);
    const tl_runtime_dir *dir = &dirs[options.system ? 0 : n_dirs - 1];
    bool serves_everyone = options.system || (geteuid() == 0 && !options.on_demand);

    prepare_process();
    rights_init(serves_everyone);
    store_init();
    recordings_init(keep_resume);
    requests_init();
    if (!config_load(options.config, options.system, &error) ||
        !listeners_open(dir, serves_everyone, on_caller, &error)) {
        log_line("%s", error->message);
        return EXIT_FAILURE;
    }
    if (!options.no_armnn && !options.on_demand && !listeners_bind_gatord(&error))
        log_line("Arm NN will not be recorded: %s", error->message);

    if (options.on_demand) {
        /* Whoever started it is reading standard error, and takes its end to mean "ready". */
        g_autofree char *log = g_build_filename(dir->path, "taplined.log", NULL);
        if (!freopen(log, "we", stderr))
            return EXIT_FAILURE;
        setlinebuf(stderr);
        idle_timer = timer_new(leave_if_idle, NULL);
        leave_if_idle(NULL);
    }
    if (chdir("/") < 0) /* so as not to keep a file system busy */
        return EXIT_FAILURE;

    snapshots_recover();
    log_line("listening in %s", dir->path);
    sd_notify(false, "READY=1");
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return uv_loop_close(uv_default_loop()) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
