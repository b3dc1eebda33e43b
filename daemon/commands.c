#include "daemon/commands.h"

#include "common/clock.h"
#include "common/socket.h"
#include "daemon/loop.h"
#include "protocol/counters.h"
#include "protocol/handshake.h"

#include <errno.h>
#include <stdlib.h>

#define ECHO_TIMEOUT TL_SECOND
#define RETRY_INTERVAL (100 * TL_MS)

struct commands {
    int fd;
    tl_buffer out;
    timer *retry;

    bool timeline;
    uint32_t period_us;
    GArray *uids; /* sorted */

    bool has_told_timeline, has_told_selection;
    unsigned n_echoes_owed;
    int64_t echo_deadline;
};

/* False if the client has left so much unread that there is no room. */
static bool send_packet(commands *self)
{
    ssize_t sent = tl_socket_send(self->fd, self->out.data, self->out.size, -1);
    self->out.size = 0;
    return sent != -EAGAIN;
}

static void tell(void *context)
{
    commands *self = context;
    if (!self->has_told_timeline) {
        tl_packet_put_empty(&self->out, self->timeline ? TL_PACKET_ACTIVATE : TL_PACKET_DEACTIVATE);
        self->has_told_timeline = send_packet(self);
    }
    if (self->has_told_timeline && !self->has_told_selection) {
        tl_selection selection = {TL_PACKET_PERIODIC_SELECTION, self->period_us};
        tl_selection_encode(&self->out, &selection, (uint16_t *)self->uids->data, self->uids->len);
        self->has_told_selection = send_packet(self);
        self->n_echoes_owed += self->has_told_selection;
    }
    if (!self->has_told_selection)
        timer_set(self->retry, RETRY_INTERVAL);
}

commands *commands_new(int fd)
{
    commands *self = g_new(commands, 1);
    *self = (commands){fd, .retry = timer_new(tell, self),
                       .uids = g_array_new(false, false, sizeof(uint16_t))};
    return self;
}

void commands_free(commands *self)
{
    tl_buffer_clear(&self->out);
    timer_free(self->retry);
    g_array_unref(self->uids);
    g_free(self);
}

void commands_acknowledge(commands *self, bool big_endian, uint32_t features)
{
    self->out.big_endian = big_endian;
    tl_ack_encode(&self->out, features);
    send_packet(self);
}

void commands_request_directories(commands *self)
{
    tl_packet_put_empty(&self->out, TL_PACKET_REQUEST_DIRECTORY);
    send_packet(self);
}

void commands_set(commands *self, bool timeline, uint32_t period_us, const GArray *uids)
{
    self->has_told_timeline &= self->timeline == timeline;
    self->has_told_selection = false;
    self->echo_deadline = tl_now() + ECHO_TIMEOUT;

    self->timeline = timeline;
    g_array_set_size(self->uids, 0);
    if (uids)
        g_array_append_vals(self->uids, uids->data, uids->len);
    self->period_us = self->uids->len > 0 ? period_us : 0;
    tell(self);
}

static int compare_uids(const void *a, const void *b)
{
    return *(const uint16_t *)a - *(const uint16_t *)b;
}

bool commands_is_selected(const commands *self, uint16_t uid)
{
    return g_array_binary_search(self->uids, &uid, compare_uids, NULL);
}

void commands_note_echo(commands *self)
{
    self->n_echoes_owed -= self->n_echoes_owed > 0;
}

bool commands_are_confirmed(commands *self)
{
    return (self->has_told_selection && self->n_echoes_owed == 0) || tl_now() > self->echo_deadline;
}
