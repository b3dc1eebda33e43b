#include "daemon/handover.h"

#include <glib-unix.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define CONNECTION_PREFIX "armnn-"

enum {
    MAX_METADATA = 4096 /* the size of Arm NN's buffers */
};

static bool store(const char *name, const int *fds, unsigned count)
{
    g_autofree char *message = g_strconcat("FDSTORE=1\nFDNAME=", name, NULL);
    return sd_pid_notify_with_fds(0, false, message, fds, count) > 0;
}

static void withdraw(const char *name)
{
    sd_notifyf(false, "FDSTOREREMOVE=1\nFDNAME=%s", name);
}

/* The same in every daemon that has the socket. */
static char *name_of(int fd)
{
    uint64_t cookie = 0;
    getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof cookie});
    return g_strdup_printf(CONNECTION_PREFIX "%" G_GUINT64_FORMAT, cookie);
}

void handover_store_listener(int fd)
{
    store(HANDOVER_LISTENER_NAME, &fd, 1);
}

bool handover_store(int fd, GBytes *metadata)
{
    size_t size;
    const void *bytes = g_bytes_get_data(metadata, &size);
    int copy = size <= MAX_METADATA ? memfd_create("metadata", MFD_CLOEXEC) : -1;
    if (copy < 0)
        return false;

    g_autofree char *name = name_of(fd);
    bool is_stored = write(copy, bytes, size) == (ssize_t)size && store(name, (int[]){fd, copy}, 2);
    close(copy);
    return is_stored;
}

void handover_withdraw(int fd)
{
    g_autofree char *name = name_of(fd);
    withdraw(name);
}

static bool is_socket(int fd)
{
    return sd_is_socket(fd, AF_UNIX, SOCK_STREAM, false) > 0;
}

static int find_socket(char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0 && is_socket(SD_LISTEN_FDS_START + i))
            return SD_LISTEN_FDS_START + i;
    return -1;
}

void handover_take_up(char *const *names, void (*on_connection)(int fd, GBytes *metadata))
{
    /* All are paired up first, since taking one up may close it. */
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(int[2]));
    for (int i = 0; names && names[i]; i++) {
        int fd = SD_LISTEN_FDS_START + i;
        if (!g_str_has_prefix(names[i], CONNECTION_PREFIX) || is_socket(fd))
            continue;

        int pair[2] = {find_socket(names, names[i]), fd};
        if (pair[0] < 0) /* systemd drops a socket by itself once its peer has gone */
            withdraw(names[i]);
        g_array_append_vals(pairs, pair, 1);
    }

    for (guint i = 0; i < pairs->len; i++) {
        const int *pair = (const int *)pairs->data + 2 * i;
        uint8_t bytes[MAX_METADATA];
        ssize_t size = pread(pair[1], bytes, sizeof bytes, 0);
        g_autoptr(GBytes) metadata = g_bytes_new(bytes, (size_t)MAX(size, 0));
        close(pair[1]);
        if (pair[0] >= 0)
            on_connection(pair[0], metadata);
    }
}

static void leave_terminal(void *unused)
{
    (void)unused;
    setsid();
}

bool handover_leave_to_cat(int fd, GError **error)
{
    return g_unix_set_fd_nonblocking(fd, false, error) &&
           g_spawn_async_with_fds(NULL, (char *[]){"cat", NULL}, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                                      G_SPAWN_STDERR_TO_DEV_NULL,
                                  leave_terminal, NULL, NULL, fd, -1, -1, error);
}
