#include "common/socket.h"

#include "common/environment.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} descriptor_message;

size_t tl_runtime_dirs(tl_runtime_dir ret[static 2])
{
    const char *chosen = tl_getenv("TAPLINE_RUNTIME_DIR");

    ret[0] = ret[1] = (tl_runtime_dir){.path = TL_SYSTEM_RUNTIME_DIR};
    if (chosen) {
        snprintf(ret[0].path, sizeof ret[0].path, "%s", chosen);
        return 1;
    }
    snprintf(ret[1].path, sizeof ret[1].path, "/tmp/tapline-%u", geteuid());
    ret[1].must_be_private = true;
    return 2;
}

int tl_runtime_dir_check(const tl_runtime_dir *dir)
{
    struct stat status;
    if (!dir->must_be_private)
        return 0;
    if (lstat(dir->path, &status) < 0)
        return -errno;
    return status.st_uid == geteuid() && (status.st_mode & (S_IFMT | 0777)) == (S_IFDIR | 0700)
               ? 0
               : -EPERM;
}

int tl_socket_address(const char *path, struct sockaddr_un *ret)
{
    size_t size = strlen(path);
    if (size >= sizeof ret->sun_path)
        return -ENAMETOOLONG;

    *ret = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(ret->sun_path, path, size);
    if (path[0] == '@')
        ret->sun_path[0] = '\0';
    return 0;
}

int tl_socket_connect(const char *path, int flags)
{
    struct sockaddr_un address;
    int r = tl_socket_address(path, &address);
    if (r < 0)
        return r;

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (fd < 0)
        return -errno;
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        r = -errno;
        close(fd);
        return r;
    }
    return fd;
}

int tl_runtime_dir_connect(const tl_runtime_dir *dir, const char *name, int flags)
{
    char path[2 * TL_RUNTIME_DIR_MAX];
    snprintf(path, sizeof path, "%s/%s", dir->path, name);

    int r = tl_runtime_dir_check(dir);
    return r < 0 ? r : tl_socket_connect(path, flags);
}

int tl_socket_peer(int fd, struct ucred *ret)
{
    socklen_t size = sizeof *ret;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, ret, &size) < 0 ? -errno : 0;
}

bool tl_socket_server_is_trusted(int fd)
{
    struct ucred server;
    struct stat system_dir;
    if (tl_socket_peer(fd, &server) < 0)
        return false;
    /* Only root can give that folder away, and asking for a user by name is not safe in a host. */
    return server.uid == geteuid() || server.uid == 0 ||
           (stat(TL_SYSTEM_RUNTIME_DIR, &system_dir) == 0 && server.uid == system_dir.st_uid);
}

ssize_t tl_socket_send(int fd, const void *bytes, size_t size, int passed_fd)
{
    struct iovec part = {(void *)bytes, size};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    descriptor_message control = {.bytes = {0}};

    if (passed_fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof passed_fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &passed_fd, sizeof passed_fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    ssize_t sent = sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    return sent < 0 ? -errno : sent;
}

ssize_t tl_socket_receive(int fd, void *bytes, size_t size, int *ret_passed_fd)
{
    struct iovec part = {bytes, size};
    descriptor_message control = {.bytes = {0}};
    /* CMSG_LEN, not CMSG_SPACE: the padding would let a second descriptor in. */
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = ret_passed_fd ? CMSG_LEN(sizeof(int)) : 0};

    ssize_t received = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (received < 0)
        return -errno;
    if (ret_passed_fd) {
        *ret_passed_fd = -1;
        if (control.header.cmsg_level == SOL_SOCKET && control.header.cmsg_type == SCM_RIGHTS)
            memcpy(ret_passed_fd, CMSG_DATA(&control.header), sizeof *ret_passed_fd);
    }
    return received;
}
