#include "tests/faults/strangers.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

void open_sandbox_to_others(void)
{
    if (geteuid() != 0)
        cr_skip_test("only root can act as other users");
    g_autoptr(outcome) trial = run_to_end(AS(OWNER, TAPLINE, "--version"));
    if (trial->status != 0)
        cr_skip_test("other users cannot run the build: %s", trial->err);
    cr_assert(chmod(".", 01777) == 0);
}

void isolate_mounts(void)
{
    if (unshare(CLONE_NEWNS) < 0)
        cr_skip_test("it needs a mount namespace, and may not make one");
    cr_assert(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
}

void act_as(uid_t user)
{
    assert_equal(seteuid(user), 0);
}
