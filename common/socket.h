/* Where the daemon's sockets lie, and how to reach them. Functions fail with a negative errno. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#define TL_SYSTEM_RUNTIME_DIR "/run/tapline"
#define TL_AGENT_SOCKET "agent.sock"
#define TL_CONTROL_SOCKET "control.sock"
#define TL_GATORD_SOCKET "@gatord_namespace"

enum {
    TL_RUNTIME_DIR_MAX = 256
};

typedef struct {
    char path[TL_RUNTIME_DIR_MAX];
    bool must_be_private; /* it lies where anyone could have made it */
} tl_runtime_dir;

/* The folders to try, in order. The last is where a user's own daemon belongs. */
size_t tl_runtime_dirs(tl_runtime_dir ret[static 2]);

/* -EPERM if the folder must be private, and is not the caller's own with mode 0700. */
int tl_runtime_dir_check(const tl_runtime_dir *dir);

/* "@name" is abstract. Pass the whole struct as the length, as Arm NN and gatord do. */
int tl_socket_address(const char *path, struct sockaddr_un *ret);

/* Both return a close-on-exec socket. `flags` may be SOCK_NONBLOCK. */
int tl_socket_connect(const char *path, int flags);
int tl_runtime_dir_connect(const tl_runtime_dir *dir, const char *name, int flags);

int tl_socket_peer(int fd, struct ucred *ret);

/* Whether the server behind `fd` is run by the caller, by root or by the system service's user. */
bool tl_socket_server_is_trusted(int fd);

/* Neither blocks nor raises SIGPIPE. A descriptor of -1 stands for none. */
ssize_t tl_socket_send(int fd, const void *bytes, size_t size, int passed_fd);
ssize_t tl_socket_receive(int fd, void *bytes, size_t size, int *ret_passed_fd);
