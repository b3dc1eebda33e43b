#include "daemon/rights.h"

#include "common/socket.h"

#include <glib.h>
#include <grp.h>
#include <unistd.h>

static bool is_shared;
static gid_t admin_group = (gid_t)-1;

void rights_init(bool serves_everyone)
{
    const struct group *group = serves_everyone ? getgrnam("tapline") : NULL;
    is_shared = serves_everyone;
    if (group)
        admin_group = group->gr_gid;
}

static bool is_in_admin_group(int fd)
{
    socklen_t size = 0;
    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size); /* fails, and tells the size */
    g_autofree gid_t *groups = g_malloc0(size);
    if (size == 0 || getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;

    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == admin_group)
            return true;
    return false;
}

bool identity_of_peer(int fd, identity *ret)
{
    struct ucred peer;
    if (tl_socket_peer(fd, &peer) < 0)
        return false;

    bool is_admin =
        peer.uid == 0 || (is_shared && (peer.gid == admin_group || is_in_admin_group(fd)));
    *ret = (identity){peer.pid, peer.uid, is_admin};
    return true;
}

bool rights_accept_data(const identity *peer)
{
    return is_shared || peer->uid == geteuid();
}

bool rights_accept_orders(const identity *peer)
{
    return rights_accept_data(peer) || peer->is_admin;
}
