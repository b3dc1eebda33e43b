#include "tests/support/sandbox.h"

#include <ftw.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

static char *folder;
static child *daemon_process;
static bool is_isolated;

void sandbox_enter(void)
{
    static const char *const inherited[] = {
        "TAPLINE_CONFIG", "TAPLINE_SOCKET", "TAPLINE_TOKEN",       "TAPLINE_JOB",
        "TAPLINE_RANK",   "SLURM_JOB_ID",   "SLURM_PROCID",        "JOB_ID",
        "RANK",           "RANK_ID",        "TORCHELASTIC_RUN_ID",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(inherited); i++)
        unsetenv(inherited[i]);
    setenv("LOCPATH", SOURCE_DIR "/build-tools/locale", true);
    signal(SIGPIPE, SIG_IGN);

    /* Not $TMPDIR, which may be too long for a socket's address. */
    folder = g_mkdtemp(g_strdup("/tmp/tapline-test-XXXXXX"));
    cr_assert(folder && chdir(folder) == 0);
    g_autofree char *runtime = g_build_filename(folder, "run", NULL);
    g_autofree char *store = g_build_filename(folder, "store", NULL);
    setenv("TAPLINE_RUNTIME_DIR", runtime, true);
    setenv("TAPLINE_DATA_DIR", store, true);
    setenv("XDG_CONFIG_HOME", folder, true);
}

static void forget_daemon(void)
{
    if (daemon_process && daemon_process->pid > 0) {
        /* In this order: at exit, a late SIGCONT would leave the leak checker waiting for ever. */
        kill(daemon_process->pid, SIGCONT);
        kill(daemon_process->pid, SIGTERM);
        g_autoptr(outcome) end = child_finish(daemon_process);
        /* Criterion ignores a failed assertion in a teardown, but not a crash. */
        if (end->status != 0)
            g_error("the daemon ended with %d:\n%s", end->status, end->err);
    }
    g_clear_pointer(&daemon_process, child_free);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void sandbox_leave(void)
{
    forget_daemon();
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_clear_pointer(&folder, g_free);
}

child *sandbox_start_daemon(void)
{
    forget_daemon();
    daemon_process = child_start(ARGV(TAPLINED, is_isolated ? NULL : "--no-armnn"));
    await_line(daemon_process->err, "listening in");
    return daemon_process;
}

static bool write_to(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    bool is_written = file && fputs(text, file) >= 0;
    return file && fclose(file) == 0 && is_written;
}

void sandbox_isolate_network(void)
{
    g_autofree char *users = g_strdup_printf("%1$u %1$u 1", geteuid());
    is_isolated = unshare(CLONE_NEWNET) == 0 || (unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 &&
                                                 write_to("/proc/self/uid_map", users));
    if (!is_isolated)
        cr_skip_test("it needs a network namespace, and may not make one");
}

char *shared_file(const char *relative_path)
{
    g_autofree char *path = g_build_filename(SHARED_DIR, relative_path, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        cr_skip_test("it needs %s", path);
    return g_steal_pointer(&path);
}

json_t *run_for_json(const char *const *argv)
{
    g_autoptr(outcome) result = run_to_end(argv);
    cr_assert(result->status == 0, "%s %s ended with %d:\n%s", argv[0], argv[1], result->status,
              result->err);

    json_error_t error;
    json_t *value = json_loads(result->out, JSON_REJECT_DUPLICATES, &error);
    cr_assert(value, "%s in:\n%s", error.text, result->out);
    return value;
}

int64_t int_at(const json_t *object, const char *key)
{
    cr_assert(json_is_integer(json_object_get(object, key)), "no integer at '%s'", key);
    return json_integer_value(json_object_get(object, key));
}

const char *text_at(const json_t *object, const char *key)
{
    cr_assert(json_is_string(json_object_get(object, key)), "no text at '%s'", key);
    return json_string_value(json_object_get(object, key));
}

json_t *row_named(const json_t *object, const char *key, const char *name)
{
    const json_t *rows = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (strcmp(text_at(json_array_get(rows, i), "name"), name) == 0)
            return json_array_get(rows, i);
    return NULL;
}

int64_t count_of(const json_t *report, const char *name)
{
    const json_t *op = row_named(report, "ops", name);
    return op ? int_at(op, "count") : 0;
}
