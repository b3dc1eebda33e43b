#include "cli/launch.h"

#include "cli/message.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* Another command may be starting a daemon at the same moment, or one may be on its way out. */
enum {
    ATTEMPTS = 6,
    FIRST_PAUSE_US = 20000
};

static int dial(tl_runtime_dir *ret_dir)
{
    tl_runtime_dir dirs[2];
    int fd = -ENOENT;

    for (size_t i = 0, count = tl_runtime_dirs(dirs); i < count && fd < 0; i++) {
        *ret_dir = dirs[i];
        fd = tl_runtime_dir_connect(&dirs[i], TL_CONTROL_SOCKET, SOCK_NONBLOCK);
    }
    return fd;
}

static void detach(void *unused)
{
    sigset_t none;
    (void)unused;
    setsid();
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns what it printed before it was ready or gave up. */
static char *start_daemon(void)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = self ? g_path_get_dirname(self) : NULL;
    g_autofree char *program = g_build_filename(folder ? folder : "", "taplined", NULL);
    char *argv[] = {program, "--on-demand", NULL};
    g_autoptr(GError) error = NULL;
    int complaints;

    if (!g_spawn_async_with_pipes(NULL, argv, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, detach, NULL,
                                  NULL, NULL, NULL, &complaints, &error))
        return g_strdup(error->message);

    GString *text = g_string_new(NULL);
    char bytes[256];
    for (ssize_t size; (size = read(complaints, bytes, sizeof bytes)) > 0;)
        g_string_append_len(text, bytes, size);
    close(complaints);
    return g_strchomp(g_string_free(text, false));
}

/* The socket, or else the nearest folder above it that can be seen. */
static char *describe_obstacle(const tl_runtime_dir *dir)
{
    g_autofree char *given = g_build_filename(dir->path, TL_CONTROL_SOCKET, NULL);
    g_autofree char *path = g_canonicalize_filename(given, NULL);
    struct stat status = {0};
    while (stat(path, &status) < 0 && strrchr(path, '/') > path)
        *strrchr(path, '/') = '\0';
    return g_strdup_printf("%s keeps you out: it has mode %04o, owner %u and group %u", path,
                           status.st_mode & 07777, status.st_uid, status.st_gid);
}

static int explain(const tl_runtime_dir *dir, int errnum, const char *complaint)
{
    g_autofree char *what =
        g_strdup_printf("cannot reach a daemon at %s/" TL_CONTROL_SOCKET, dir->path);
    const char *because = complaint && *complaint ? complaint : g_strerror(errnum);
    const char *cure =
        errnum == EACCES
            ? "have its owner change the mode, or set TAPLINE_RUNTIME_DIR to a folder of your own"
            : "set TAPLINE_RUNTIME_DIR to a folder of your own";
    g_autofree char *obstacle = errnum == EACCES ? describe_obstacle(dir) : NULL;

    if (errnum == EPERM)
        because = "the folder is not yours with mode 0700, or another user runs the daemon in it";
    else if (obstacle)
        because = obstacle;
    else if (errnum == ENAMETOOLONG)
        because = "a socket's path can have 107 bytes at most";
    fail(what, because, cure);
    return -1;
}

int reach_daemon(tl_runtime_dir *ret_dir)
{
    g_autofree char *complaint = NULL;
    int fd = dial(ret_dir);

    for (int attempt = 0; attempt < ATTEMPTS && (fd == -ENOENT || fd == -ECONNREFUSED); attempt++) {
        if (attempt > 0)
            g_usleep((gulong)FIRST_PAUSE_US << (attempt - 1));
        g_free(complaint);
        complaint = start_daemon();
        fd = dial(ret_dir);
    }

    if (fd >= 0 && !tl_socket_server_is_trusted(fd)) {
        close(fd);
        fd = -EPERM;
    }
    return fd >= 0 ? fd : explain(ret_dir, -fd, complaint);
}
