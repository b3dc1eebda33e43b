/* A stand-in for gatord, on a socket in the sandbox that TAPLINE_SOCKET names. It reads only when
 * told to, and fails the test on anything for which gatord would hang up. */
#pragma once
#include "protocol/directory.h"
#include "protocol/handshake.h"
#include "tests/agent/observer.h"
#include "tests/agent/puppeteer.h"

enum {
    GATORD_MAX_UIDS = 64
};

typedef struct {
    int listener, fd;
    tl_framer framer;
    tl_packet packet; /* the latest */
    GBytes *directory_bytes;
    tl_directory directory;
    observer *timeline;

    uint32_t period_us; /* as last asked for, with `selected` */
    uint64_t selected;  /* a bit for each uid */
    int64_t sums[GATORD_MAX_UIDS], lasts[GATORD_MAX_UIDS];
} gatord;

gatord *gatord_listen(void);
void gatord_free(gatord *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gatord, gatord_free)

/* Leaves the metadata in `packet`. */
void gatord_accept(gatord *self);
void gatord_hang_up(gatord *self);

/* Starts a puppet, and greets it as gatord does when no capture is running. */
child *gatord_start_puppet(gatord *self);

void gatord_send(gatord *self, uint32_t header);
void gatord_send_bytes(gatord *self, const void *bytes, size_t size);

/* These take in all that comes before the packet they wait for. */
void gatord_await(gatord *self, uint32_t header);
void gatord_await_close(gatord *self);
void gatord_select(gatord *self, uint32_t period_us, uint64_t uid_bits); /* waits for the echo */

/* Repeats the selection: its echo comes behind all that has happened so far. */
void gatord_catch_up(gatord *self);
void gatord_set_timeline(gatord *self, bool on);

/* Fails the test if the next packet is of another kind. */
void gatord_expect(gatord *self, uint32_t header);
