#include "tests/faults/control_client.h"

#include "common/clock.h"
#include "common/socket.h"
#include "tests/support/check.h"

#include <unistd.h>

enum {
    READ_SIZE = 64 << 10
};

static int send_request(const Ctl__Request *request)
{
    tl_auto_buffer out = {0};
    int fd = tl_socket_connect("run/" TL_CONTROL_SOCKET, 0);
    tl_control_put(&out, &request->base);
    assert_equal(write(fd, out.data, out.size), out.size);
    return fd;
}

Ctl__Reply *control_finish(int fd)
{
    tl_auto_buffer in = {0};
    for (ssize_t size; (size = read(fd, tl_buffer_room(&in, READ_SIZE), READ_SIZE)) > 0;)
        in.size += (size_t)size;
    close(fd);

    Ctl__Reply *last = NULL;
    tl_problem problem;
    for (Ctl__Reply *reply;
         (reply = tl_control_take(&in, &ctl__reply__descriptor, TL_MAX_REPLY, &problem));
         last = reply)
        control_reply_free(last);
    cr_assert(last);
    return last;
}

void control_reply_free(Ctl__Reply *reply)
{
    ctl__reply__free_unpacked(reply, NULL);
}

static char *ask_for_capture(const Ctl__Request *request)
{
    g_autoptr(Ctl__Reply) reply = control_finish(send_request(request));
    assert_equal(reply->n_captures, 1);
    return g_strdup(reply->captures[0]->path);
}

static Ctl__Target *everything(void)
{
    static Ctl__Target target = CTL__TARGET__INIT;
    target.by_case = CTL__TARGET__BY_ALL;
    return &target;
}

int control_send_listing(Ctl__Request__WhatCase what)
{
    Ctl__Request request = CTL__REQUEST__INIT;
    request.what_case = what;
    request.list_processes = everything(); /* one union holds the target of each */
    return send_request(&request);
}

void control_switch_on(void)
{
    Ctl__Start start = CTL__START__INIT;
    Ctl__Request request = CTL__REQUEST__INIT;
    start.target = everything();
    start.in_store = true;
    start.period_ns = TL_SECOND;
    request.what_case = CTL__REQUEST__WHAT_START;
    request.start = &start;
    g_free(ask_for_capture(&request));
}

char *control_switch_off(void)
{
    Ctl__Request request = CTL__REQUEST__INIT;
    request.what_case = CTL__REQUEST__WHAT_TIMELINE_OFF;
    request.timeline_off = everything();
    return ask_for_capture(&request);
}
