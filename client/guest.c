#include "client/guest.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

bool tl_guarded_fd_adopt(tl_guarded_fd *guarded, int fd)
{
    /* A host whose standard streams are closed would print into our file. */
    if (fd >= 0 && fd <= STDERR_FILENO) {
        int higher = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(fd);
        fd = higher;
    }

    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return false;
    *guarded = (tl_guarded_fd){fd, status.st_dev, status.st_ino};
    return true;
}

int tl_guarded_fd_get(const tl_guarded_fd *guarded)
{
    struct stat status;
    bool is_ours = guarded->fd > 0 && fstat(guarded->fd, &status) == 0 &&
                   status.st_dev == guarded->device && status.st_ino == guarded->inode;
    return is_ours ? guarded->fd : -1;
}

void tl_guarded_fd_close(tl_guarded_fd *guarded)
{
    if (tl_guarded_fd_get(guarded) >= 0)
        close(guarded->fd);
    *guarded = (tl_guarded_fd){0};
}

bool tl_start_thread(void *(*run)(void *))
{
    sigset_t all, before;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

bool tl_is_last_thread(void)
{
    /* The folder has two links and one for each thread. A main thread that called pthread_exit()
     * stays among them, but no longer has an executable. */
    struct stat tasks;
    char target;
    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 4 &&
           readlink("/proc/self/exe", &target, 1) < 0 && errno == ENOENT;
}
