/* What /proc tells of a process. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t parent;
    bool is_ending;  /* or has ended, and has not been waited for */
    bool is_dead;    /* all its threads have ended */
    int wait_status; /* once it is ending; 0 also to a reader that may not trace it */
} kernel_view;

/* False if there is no such process. */
bool kernel_view_of(pid_t pid, kernel_view *ret);

bool pid_is_running(pid_t pid);
bool pid_is_or_descends_from(pid_t pid, pid_t ancestor);
