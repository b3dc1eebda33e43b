#include "capture/units.h"
#include "cli/message.h"
#include "cli/stream.h"
#include "common/clock.h"
#include "common/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_BY_SIGNAL = 128
};

/* What the command needs to know before it starts. */
typedef struct {
    tl_runtime_dir dir; /* empty without a daemon */
    bool never_wait;
    uint64_t token; /* 0 without a recording */
} briefing;

typedef struct {
    pid_t pid;
    int channel; /* takes the briefing, and gives back an errno if the command cannot start */
} child;

static gboolean idle, strict;

static const GOptionEntry own_options[] = {
    {"idle", 0, 0, G_OPTION_ARG_NONE, &idle,
     "Record nothing yet; only prepare it for a later attach"},
    {"strict", 0, 0, G_OPTION_ARG_NONE, &strict,
     "Exit with 1 if the recording fails or loses events"},
    {0},
};

/* Returns only if it fails, with the errno. */
static int become(char **argv, const briefing *told)
{
    g_autofree char *dir = *told->dir.path ? g_canonicalize_filename(told->dir.path, NULL) : NULL;
    g_autofree char *token = g_strdup_printf("%016" PRIx64, told->token);

    if (dir) {
        setenv("TAPLINE_RUNTIME_DIR", dir, true);
        unsetenv("TAPLINE_SOCKET");
    }
    if (told->token)
        setenv("TAPLINE_TOKEN", token, true);
    if (told->never_wait)
        setenv("TAPLINE_NEVER_WAIT", "1", true);
    execvp(argv[0], argv);
    return errno;
}

static int fail_to_run(const char *program, int errnum)
{
    say("cannot run %s: %s", program, g_strerror(errnum));
    return errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

/* It is forked first and started later, so that the file's name can have its pid. */
static bool fork_child(char **argv, child *ret)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return false;

    *ret = (child){fork(), ends[0]};
    if (ret->pid == 0) {
        briefing told;
        close(ends[0]);
        if (read(ends[1], &told, sizeof told) == sizeof told) {
            int errnum = become(argv, &told);
            tl_socket_send(ends[1], &errnum, sizeof errnum, -1);
        }
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    return ret->pid > 0;
}

/* Returns 0, or the errno. */
static int start_child(const child *command_process, const briefing *told)
{
    int errnum = 0;
    tl_socket_send(command_process->channel, told, sizeof *told, -1);
    return read(command_process->channel, &errnum, sizeof errnum) == sizeof errnum ? errnum : 0;
}

static bool has_ended(pid_t pid, siginfo_t *ret)
{
    ret->si_pid = 0;
    return waitid(P_PID, (id_t)pid, ret, WEXITED | WNOHANG | WNOWAIT) < 0 || ret->si_pid == pid;
}

/* Stores the recording, if there is one, and passes on signals until the command ends. It is left
 * as a zombie, so that the daemon too can see how it ended. */
static siginfo_t accompany(pid_t pid, int signals, stream *recording)
{
    struct pollfd watched[] = {{signals, POLLIN}, {recording ? recording->daemon.fd : -1, POLLIN}};
    siginfo_t end = {0};

    while (!has_ended(pid, &end)) {
        if (recording && !stream_receive(recording))
            watched[1].fd = -1;
        poll(watched, G_N_ELEMENTS(watched), -1);

        /* What a terminal sends has reached the whole process group already. */
        struct signalfd_siginfo caught;
        if (watched[0].revents && read(signals, &caught, sizeof caught) == sizeof caught &&
            caught.ssi_signo != SIGCHLD && caught.ssi_code != SI_KERNEL)
            kill(pid, (int)caught.ssi_signo);
    }
    return end;
}

static char *describe_exit(const siginfo_t *end)
{
    return g_strdup_printf(end->si_code == CLD_EXITED ? "exited with %d" : "killed by signal %d",
                           end->si_status);
}

static bool conclude(stream *recording, const options *given)
{
    if (!stream_conclude(recording, given))
        return false;
    if (recording->finished->n_processes == 0) {
        fail("the capture is empty", "no process of the command connected to the daemon",
             "link it with libtapline and call tapline_init(); for Arm NN, add --armnn");
        return false;
    }
    const Ctl__Capture *capture = recording->finished->captures[0];
    return capture->lost_events == 0 && !*capture->problem;
}

static int run_idle(const options *given)
{
    briefing told = {0};
    g_autoptr(Ctl__Reply) reply = ask_daemon(
        given, REQUEST(LIST_PROCESSES, list_processes, (Ctl__Target *)&given->target), &told.dir);
    if (!reply && strict)
        return EXIT_FAILURE;
    return fail_to_run(given->arguments[0], become(given->arguments, &told));
}

/* Returns whether the daemon has taken the order. */
static bool start_recording(stream *recording, options *given, briefing *ret)
{
    *ret = (briefing){0};
    if (!given->start.keep_ns) {
        if (stream_start(recording, given))
            *ret = (briefing){recording->daemon.dir, given->start.never_wait,
                              recording->started->token};
        return ret->token;
    }

    /* It is the daemon's to keep, whatever becomes of this process. */
    given->start.in_store = true;
    tl_runtime_dir dir;
    g_autoptr(Ctl__Reply) reply = ask_daemon(given, REQUEST(START, start, &given->start), &dir);
    if (reply)
        *ret = (briefing){dir, true, reply->token};
    return reply;
}

/* The listing waits until the daemon has saved what it is going to. */
static void tell_of_snapshots(const options *given, pid_t pid, int64_t start_wall_ns)
{
    g_autoptr(Ctl__Reply) stored =
        ask_daemon(given, REQUEST(LIST_CAPTURES, list_captures, true), NULL);
    size_t n_others = 0;
    for (size_t i = 0; stored && i < stored->n_captures; i++) {
        const Ctl__Capture *each = stored->captures[i];
        bool is_new = each->is_automatic && each->start_wall_ns >= start_wall_ns;
        if (is_new && each->pid == pid)
            say("saved %s (%s)", each->path, each->reason);
        n_others += is_new && each->pid != pid;
    }
    if (n_others > 0)
        say("the daemon has saved %zu %s of other processes; see tapline ls", n_others,
            plural(n_others, "snapshot", "snapshots"));
}

static int run_recorded(options *given)
{
    const char *program = given->arguments[0];
    bool is_keeping = given->start.keep_ns > 0, has_file = !is_keeping || given->output;
    int64_t start_wall_ns = tl_clock_ns(CLOCK_REALTIME);
    g_autofree char *default_name = output_default_name(program);
    g_auto(stream) recording = {0};
    child command_process;

    signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status to wait for */
    if (!fork_child(given->arguments, &command_process))
        return fail_to_run(program, errno);
    output_subject subject = {tl_job_id(), tl_job_rank(), command_process.pid};
    if (has_file && !output_open(&recording.file, given, default_name, subject))
        return EXIT_FAILURE;

    briefing told;
    bool is_whole = start_recording(&recording, given, &told);
    if (!is_whole)
        say("running %s without recording it", program);

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int signals = catch_signals(
        (int[]){SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCONT, 0});
    int errnum = start_child(&command_process, &told);
    if (errnum)
        return fail_to_run(program, errnum);

    siginfo_t end = accompany(command_process.pid, signals, is_keeping ? NULL : &recording);
    g_autofree char *reason = describe_exit(&end);
    if (!is_keeping)
        stream_stop(&recording, reason);
    if (is_keeping && is_whole && has_file)
        stream_take_snapshot(&recording, given);
    if (is_keeping && is_whole)
        tell_of_snapshots(given, command_process.pid, start_wall_ns);
    if (has_file)
        is_whole = conclude(&recording, given);
    waitpid(command_process.pid, NULL, 0);

    if (end.si_code != CLD_EXITED)
        return EXIT_BY_SIGNAL + end.si_status;
    return end.si_status == 0 && strict && !is_whole ? EXIT_FAILURE : end.si_status;
}

static int run(int argc, char **argv)
{
    options *given = parse_options(
        &run_command, argc, argv,
        WITH_COMMAND | WITH_OUTPUT | WITH_RECORDING | WITH_KEEP | WITH_ARMNN, own_options);
    if (given->n_arguments == 0)
        exit_with_usage(&run_command, "run needs a command");
    if (idle && (given->output || given->start.keep_ns))
        exit_with_usage(&run_command, "--idle records nothing, so it takes no -o or --keep");
    if (given->output && strcmp(given->output, "-") == 0)
        exit_with_usage(&run_command, "standard output belongs to the command");

    given->target.by_case = CTL__TARGET__BY_LAUNCHED;
    given->target.launched = true;
    return idle ? run_idle(given) : run_recorded(given);
}

const command run_command = {
    "run",
    "[-o FILE] [--idle | --keep DUR] -- COMMAND...",
    "Run a command, and record it and its children from start to end",
    "The command keeps its streams, gets the signals sent to tapline, and sets the exit status.\n"
    "With --keep, the last DUR is saved if a process ends badly, and to FILE in any case.",
    "  tapline run -o app.tap -- ./app --batch 32\n"
    "  srun tapline run -o '%j-%r.tap' -- ./train\n"
    "  tapline run --keep 30s -- ./server\n"
    "  tapline run --armnn -- ./armnn_app\n",
    run,
};
