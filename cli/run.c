#include "cli/message.h"
#include "cli/stream.h"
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

/* Stores the recording and passes on signals until the command ends. Returns its wait status. */
static int accompany(pid_t pid, int signals, stream *recording)
{
    struct pollfd watched[] = {{signals, POLLIN}, {recording->daemon.fd, POLLIN}};
    int status;

    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (!stream_receive(recording))
            watched[1].fd = -1;
        poll(watched, G_N_ELEMENTS(watched), -1);

        /* What a terminal sends has reached the whole process group already. */
        struct signalfd_siginfo caught;
        if (watched[0].revents && read(signals, &caught, sizeof caught) == sizeof caught &&
            caught.ssi_signo != SIGCHLD && caught.ssi_code != SI_KERNEL)
            kill(pid, (int)caught.ssi_signo);
    }
    return status;
}

static char *describe_exit(int status)
{
    return WIFSIGNALED(status) ? g_strdup_printf("killed by signal %d", WTERMSIG(status))
                               : g_strdup_printf("exited with %d", WEXITSTATUS(status));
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

static int run_recorded(const options *given)
{
    const char *program = given->arguments[0];
    g_autofree char *default_name = output_default_name(program);
    g_auto(stream) recording = {0};
    child command_process;

    signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status to wait for */
    if (!fork_child(given->arguments, &command_process))
        return fail_to_run(program, errno);
    output_subject subject = {tl_job_id(), tl_job_rank(), command_process.pid};
    if (!output_open(&recording.file, given, default_name, subject))
        return EXIT_FAILURE;

    briefing told = {0};
    if (stream_start(&recording, given))
        told = (briefing){recording.daemon.dir, given->start.never_wait, recording.started->token};
    else
        say("running %s without recording it", program);

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int signals = catch_signals(
        (int[]){SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCONT, 0});
    int errnum = start_child(&command_process, &told);
    if (errnum)
        return fail_to_run(program, errnum);

    int status = accompany(command_process.pid, signals, &recording);
    g_autofree char *reason = describe_exit(status);
    stream_stop(&recording, reason);
    bool is_whole = conclude(&recording, given);

    if (WIFSIGNALED(status))
        return EXIT_BY_SIGNAL + WTERMSIG(status);
    return WEXITSTATUS(status) == 0 && strict && !is_whole ? EXIT_FAILURE : WEXITSTATUS(status);
}

static int run(int argc, char **argv)
{
    options *given =
        parse_options(&run_command, argc, argv,
                      WITH_COMMAND | WITH_OUTPUT | WITH_RECORDING | WITH_ARMNN, own_options);
    if (given->n_arguments == 0)
        exit_with_usage(&run_command, "run needs a command");
    if (idle && given->output)
        exit_with_usage(&run_command, "--idle records nothing, so it takes no -o");
    if (given->output && strcmp(given->output, "-") == 0)
        exit_with_usage(&run_command, "standard output belongs to the command");

    given->target.by_case = CTL__TARGET__BY_LAUNCHED;
    given->target.launched = true;
    return idle ? run_idle(given) : run_recorded(given);
}

const command run_command = {
    "run",
    "[-o FILE] -- COMMAND...",
    "Run a command, and record it and its children from start to end",
    "The command keeps its streams, gets the signals sent to tapline, and sets the exit status.",
    "  tapline run -o app.tap -- ./app --batch 32\n"
    "  srun tapline run -o '%j-%r.tap' -- ./train\n"
    "  tapline run --armnn -- ./armnn_app\n",
    run,
};
