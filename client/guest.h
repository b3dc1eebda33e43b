/* The manners of a guest in someone else's process. */
#pragma once
#include <errno.h>
#include <stdbool.h>
#include <sys/types.h>

static inline void tl_restore_errno(const int *saved)
{
    errno = *saved;
}

/* Until the end of the block. */
#define TL_KEEP_ERRNO                                                                              \
    __attribute__((cleanup(tl_restore_errno), unused)) const int saved_errno = errno

/* A descriptor that the host may close behind our back, and whose number it may then reuse.
 * All zeros is none. */
typedef struct {
    int fd;
    dev_t device;
    ino_t inode;
} tl_guarded_fd;

/* Takes over `fd`, which may be a failure. */
bool tl_guarded_fd_adopt(tl_guarded_fd *guarded, int fd);

/* The number, or -1 if it no longer stands for our file. */
int tl_guarded_fd_get(const tl_guarded_fd *guarded);
void tl_guarded_fd_close(tl_guarded_fd *guarded);

/* Detached, and deaf to all signals. */
bool tl_start_thread(void *(*run)(void *));

/* Whether every other thread has exited, so that the caller alone keeps the process alive. */
bool tl_is_last_thread(void);
