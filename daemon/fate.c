#include "daemon/fate.h"

#include "daemon/kernel_view.h"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Linux 6.15's, which Debian 12's headers lack. */
typedef struct {
    uint64_t mask;
    uint8_t unused[52];
    int32_t wait_status;
} process_info_v0;

#define GET_PROCESS_INFO _IOWR(0xFF, 11, process_info_v0)

enum {
    SOCKET_PEER_PIDFD = 77,
    INFO_HAS_EXIT = 1 << 3,
    UNKNOWN = -1,
};

/* For a process that its parent has waited for already. */
static int status_from_pidfd(int socket)
{
    int pidfd;
    if (getsockopt(socket, SOL_SOCKET, SOCKET_PEER_PIDFD, &pidfd, &(socklen_t){sizeof pidfd}) < 0)
        return UNKNOWN;

    process_info_v0 info = {INFO_HAS_EXIT};
    bool is_known = ioctl(pidfd, GET_PROCESS_INFO, &info) == 0 && info.mask & INFO_HAS_EXIT;
    close(pidfd);
    return is_known ? info.wait_status : UNKNOWN;
}

/* 0 also if it lives on, having closed the socket or called exec. */
static int wait_status_of(const process *subject, int socket)
{
    kernel_view view;
    bool may_trace = geteuid() == 0 || geteuid() == subject->peer.uid;
    if (kernel_view_of(subject->peer.pid, &view) &&
        (!view.is_ending || view.wait_status != 0 || may_trace))
        return view.is_ending ? view.wait_status : 0;

    int status = status_from_pidfd(socket);
    if (status != UNKNOWN || !subject->rings)
        return MAX(status, 0); /* Arm NN leaves no word, however well it ends */

    status = ring_source_exit_status(subject->rings);
    return status >= 0 ? W_EXITCODE(status, 0) : UNKNOWN;
}

static char *describe(int status)
{
    if (status == UNKNOWN)
        return g_strdup("ended without calling exit(), perhaps killed");
    if (!WIFSIGNALED(status))
        return g_strdup_printf("exited with %d", WEXITSTATUS(status));

    const char *name = sigabbrev_np(WTERMSIG(status));
    return g_strdup_printf("was killed by signal %d (SIG%s)", WTERMSIG(status), name ? name : "RT");
}

void fate_note(process *subject, int socket)
{
    int status = process_is_recording(subject) ? wait_status_of(subject, socket) : 0;
    if (status == 0)
        return;

    g_autofree char *fate = describe(status);
    tl_process ended = *process_info(subject);
    ended.fate = fate;
    tl_catalog_put(subject->catalog->processes, 0, &ended);
}
