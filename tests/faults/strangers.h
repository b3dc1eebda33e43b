/* Other users, who are only numbers: the machine's accounts are left as they are. */
#pragma once
#include "tests/support/recorder.h"

enum {
    OWNER = 64001,
    STRANGER,
    SERVICE,
};

#define AS(id, ...) AS_MEMBER(id, id, __VA_ARGS__)
#define AS_MEMBER(id, group, ...)                                                                  \
    ARGV("setpriv", "--reuid", DECIMAL(id), "--regid", DECIMAL(id), "--groups", DECIMAL(group),    \
         "--pdeathsig", "keep", __VA_ARGS__)

/* Both skip the test if it may not do so. After the second, it can mount unseen by the machine. */
void open_sandbox_to_others(void);
void isolate_mounts(void);

/* Sockets that the test connects, or listens on, from now on are that user's. 0 goes back. */
void act_as(uid_t user);
