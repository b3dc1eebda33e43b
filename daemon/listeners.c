#include "daemon/listeners.h"

#include "capture/error.h"
#include "common/clock.h"
#include "daemon/agents.h"
#include "daemon/handover.h"
#include "daemon/log.h"
#include "daemon/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define PAUSE_AFTER_FAILURE (100 * TL_MS)

enum {
    ACCEPTS_PER_TURN = 64
};

typedef struct {
    int fd;
    watch *watch; /* NULL while it is not listening */
    timer *pause;
    char *own_path; /* to remove at the end */
    void (*on_connection)(int fd);
    bool has_complained;
} listener;

static listener agent_listener, control_listener, gatord_listener;

static void resume(void *context)
{
    watch_set(((listener *)context)->watch, UV_READABLE);
}

static void accept_up_to(listener *self, int count)
{
    for (; self->watch && count > 0; count--) {
        int fd = accept4(self->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0) {
            self->has_complained = false;
            self->on_connection(fd);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != ECONNABORTED) { /* out of descriptors: do not spin until one is free */
            if (!self->has_complained)
                log_line("cannot accept a connection: %s", g_strerror(errno));
            self->has_complained = true;
            watch_set(self->watch, 0);
            timer_set(self->pause, PAUSE_AFTER_FAILURE);
            return;
        }
    }
}

static void accept_some(void *context)
{
    accept_up_to(context, ACCEPTS_PER_TURN);
}

static void start(listener *self, int fd, void (*on_connection)(int fd))
{
    g_unix_set_fd_nonblocking(fd, true, NULL);
    *self = (listener){fd, watch_new(fd, accept_some, self), timer_new(resume, self),
                       .on_connection = on_connection};
    resume(self);
}

static bool bind_and_start(listener *self, const char *path, void (*on_connection)(int fd),
                           GError **error)
{
    struct sockaddr_un address;
    int r = tl_socket_address(path, &address);
    if (r < 0)
        return tl_fail_errno(error, -r, "cannot listen on %s", path);

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0) {
        tl_fail_errno(error, errno, "cannot listen on %s", path);
        if (fd >= 0)
            close(fd);
        return false;
    }
    start(self, fd, on_connection);
    return true;
}

static bool open_named(listener *self, const char *dir, const char *name, int n_activated,
                       void (*on_connection)(int fd), GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + n_activated; fd++) {
        if (sd_is_socket_unix(fd, SOCK_STREAM, 1, path, 0) > 0) {
            start(self, fd, on_connection);
            return true;
        }
    }

    unlink(path); /* a dead daemon's, since we hold the lock */
    if (!bind_and_start(self, path, on_connection, error))
        return false;
    chmod(path, 0666); /* the folder says who can reach it, and SO_PEERCRED what they may do */
    self->own_path = g_steal_pointer(&path);
    return true;
}

/* The lock is held until the process ends. */
static bool take_folder(const tl_runtime_dir *dir, bool serves_everyone, GError **error)
{
    if (g_mkdir_with_parents(dir->path, serves_everyone && !dir->must_be_private ? 0755 : 0700) < 0)
        return tl_fail_errno(error, errno, "cannot create %s", dir->path);
    if (tl_runtime_dir_check(dir) < 0)
        return tl_fail(error, "%s is not a folder of yours with mode 0700", dir->path);

    g_autofree char *path = g_build_filename(dir->path, "lock", NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return tl_fail_errno(error, errno, "cannot create %s", path);
    return flock(fd, LOCK_EX | LOCK_NB) == 0 ||
           tl_fail(error, "another daemon is already running in %s", dir->path);
}

bool listeners_open(const tl_runtime_dir *dir, bool serves_everyone, void (*on_caller)(int fd),
                    GError **error)
{
    g_auto(GStrv) names = NULL;
    int n_activated = sd_listen_fds_with_names(true, &names);
    g_autofree char *path = g_canonicalize_filename(dir->path, NULL);

    if (!take_folder(dir, serves_everyone, error) ||
        !open_named(&agent_listener, path, TL_AGENT_SOCKET, n_activated, agents_accept, error) ||
        !open_named(&control_listener, path, TL_CONTROL_SOCKET, n_activated, on_caller, error))
        return false;

    for (int i = 0; i < n_activated; i++)
        if (strcmp(names[i], HANDOVER_LISTENER_NAME) == 0)
            start(&gatord_listener, SD_LISTEN_FDS_START + i, agents_accept);
    handover_take_up(names, agents_resume);
    return true;
}

bool listeners_bind_gatord(GError **error)
{
    if (gatord_listener.watch)
        return true;
    if (!bind_and_start(&gatord_listener, TL_GATORD_SOCKET, agents_accept, error))
        return false;
    handover_store_listener(gatord_listener.fd);
    return true;
}

bool listeners_have_gatord(void)
{
    return gatord_listener.watch;
}

void listeners_catch_up(void)
{
    accept_up_to(&agent_listener, SOMAXCONN);
    accept_up_to(&gatord_listener, SOMAXCONN);
    agents_catch_up();
}

static void stop(listener *self)
{
    if (!self->watch)
        return;
    if (self->own_path)
        unlink(self->own_path);
    watch_free(self->watch);
    timer_free(self->pause);
    close(self->fd);
    g_free(self->own_path);
    *self = (listener){0};
}

void listeners_close(void)
{
    stop(&control_listener);
    stop(&agent_listener);
    stop(&gatord_listener);
}
