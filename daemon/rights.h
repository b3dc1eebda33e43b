/* Who is at the other end of a socket, as the kernel tells it, and what they may do. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    uid_t uid;
    bool is_admin; /* root, or in the tapline group */
} identity;

/* A daemon that serves everyone; any other serves its own user, and takes orders from root. */
void rights_init(bool serves_everyone);

bool identity_of_peer(int fd, identity *ret);
bool rights_accept_data(const identity *peer);
bool rights_accept_orders(const identity *peer);

static inline bool may_access(const identity *caller, uid_t owner)
{
    return caller->is_admin || caller->uid == owner;
}
